//! Column definitions and constraints.

use skep_common::{Error, HiveType, Result};

use super::Parser;
use super::expr::Precedence;
use crate::ast::{ColumnDefinition, Constraint, ConstraintKind, Ident};

const TABLE_CONSTRAINTS: [&str; 5] = ["constraint", "primary key", "foreign key", "unique (", "check ("];
const COLUMN_CONSTRAINTS: [&str; 7] =
    ["constraint", "not null", "default", "check", "primary key", "unique", "references"];

/// They say when and how a key is checked, and none ever is.
const KEY_OPTIONS: [&str; 10] = [
    "deferrable",
    "not deferrable",
    "initially deferred",
    "initially immediate",
    "match simple",
    "match full",
    "on delete no action",
    "on delete restrict",
    "on update no action",
    "on update restrict",
];

/// How Hive's own names for types begin.
const HIVE_TYPES: [&str; 23] = [
    "array",
    "bigint",
    "binary",
    "boolean",
    "char (",
    "date",
    "dec",
    "decimal",
    "double",
    "float",
    "int",
    "integer",
    "map",
    "numeric",
    "real",
    "smallint",
    "string",
    "struct",
    "timestamp",
    "timestamplocaltz",
    "tinyint",
    "uniontype",
    "varchar (",
];

impl Parser<'_> {
    /// The list in parentheses. Its constraints are added to `constraints`.
    pub(super) fn column_definitions(&mut self, constraints: &mut Vec<Constraint>) -> Result<Vec<ColumnDefinition>> {
        Ok(self.tuple(|parser| parser.column_or_constraint(constraints))?.into_iter().flatten().collect())
    }

    pub(super) fn column_or_constraint(
        &mut self,
        constraints: &mut Vec<Constraint>,
    ) -> Result<Option<ColumnDefinition>> {
        if self.at_table_constraint() {
            constraints.push(self.constraint(None)?);
            return Ok(None);
        }
        self.column_definition(constraints).map(Some)
    }

    pub(super) fn at_table_constraint(&self) -> bool {
        self.at_any(&TABLE_CONSTRAINTS)
    }

    pub(super) fn column_definition(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDefinition> {
        let (name, ty) = (self.name()?, self.stored_type()?);
        loop {
            if self.at("generated") {
                return Err(self.no_generated_values());
            } else if self.at_any(&COLUMN_CONSTRAINTS) {
                constraints.push(self.constraint(Some(&name))?);
            } else if !self.eat("null") {
                return Ok(ColumnDefinition { name, ty, comment: self.after("comment", Self::string)? });
            }
        }
    }

    /// A column's type, and any collation.
    pub(super) fn stored_type(&mut self) -> Result<HiveType> {
        if self.at_any(&["serial", "bigserial", "smallserial", "serial2", "serial4", "serial8"]) {
            return Err(self.no_generated_values());
        }
        let is_hives = self.at_any(&HIVE_TYPES)
            && !self.at_any(&["float (", "timestamp (", "timestamp without", "timestamp with time"]);
        let ty = self.column_type()?;
        self.has_postgres_type |= !is_hives || self.tokens[self.position - 1].is("]");
        if let Some(collation) = self.after("collate", Self::object_name)?
            && !["c", "posix", "default", "ucs_basic"].contains(&collation.name.name.as_str())
        {
            return Err(Error::unsupported(format_args!("the collation {collation}"))
                .at(collation.span())
                .with_detail("Text is compared by its bytes, as under \"C\"."));
        }
        Ok(ty)
    }

    fn no_generated_values(&self) -> Error {
        Error::unsupported("a serial, identity or generated column")
            .at(self.span())
            .with_hint("For keys, give a bigint column DEFAULT surrogate_key(). For computed values, use a view.")
    }

    /// A constraint on one column, or else on the table.
    pub(super) fn constraint(&mut self, column: Option<&Ident>) -> Result<Constraint> {
        let start = self.span();
        let name = self.after("constraint", Self::name)?;
        let mut columns = Vec::from_iter(column.cloned());
        let kind = if let Some(kind) =
            self.choose(&[("primary key", ConstraintKind::PrimaryKey), ("unique", ConstraintKind::Unique)])
        {
            if column.is_none() {
                columns = self.names()?;
            }
            kind
        } else if self.eat("check") {
            let is_enclosed = self.is_postgres();
            ConstraintKind::Check(
                self.stored(|parser| if is_enclosed { parser.parenthesized(Self::expr) } else { parser.expr() })?,
            )
        } else if column.is_some() && self.eat("not null") {
            ConstraintKind::NotNull
        } else if column.is_some() && self.eat("default") {
            ConstraintKind::Default(self.stored(|parser| parser.expr_above(Precedence::Comparison))?)
        } else {
            if column.is_none() {
                self.expect("foreign key")?;
                columns = self.names()?;
            }
            self.expect("references")?;
            ConstraintKind::ForeignKey { table: self.object_name()?, columns: self.optional_names()? }
        };
        self.eat("no inherit");
        while self.eat_any(&KEY_OPTIONS) {}
        if self.at_any(&["on delete", "on update"]) {
            return Err(Error::unsupported("a foreign key that changes rows")
                .at(self.span())
                .with_detail("Keys are only recorded."));
        }
        Ok(Constraint {
            enabled: self.choose(&[("enable", true), ("enforced", true), ("disable", false), ("not enforced", false)]),
            validate: self.choose(&[("validate", true), ("novalidate", false), ("not valid", false)]),
            rely: self.choose(&[("rely", true), ("norely", false)]),
            span: self.span_from(start),
            name,
            columns,
            kind,
        })
    }
}
