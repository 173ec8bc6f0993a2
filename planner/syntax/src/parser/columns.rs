//! Column definitions and constraints.

use skep_common::Result;

use super::Parser;
use super::expr::Precedence;
use crate::ast::{ColumnDefinition, Constraint, ConstraintKind, Ident};

const TABLE_CONSTRAINTS: [&str; 5] = ["constraint", "primary key", "foreign key", "unique (", "check ("];
const COLUMN_CONSTRAINTS: [&str; 7] =
    ["constraint", "not null", "default", "check", "primary key", "unique", "references"];

impl Parser<'_> {
    /// The list in parentheses. Its constraints are added to `constraints`.
    pub(super) fn column_definitions(&mut self, constraints: &mut Vec<Constraint>) -> Result<Vec<ColumnDefinition>> {
        let columns = self.tuple(|parser| {
            if parser.at_any(&TABLE_CONSTRAINTS) {
                constraints.push(parser.constraint(None)?);
                return Ok(None);
            }
            parser.column_definition(constraints).map(Some)
        })?;
        Ok(columns.into_iter().flatten().collect())
    }

    pub(super) fn column_definition(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDefinition> {
        let (name, ty) = (self.name()?, self.column_type()?);
        self.eat("null");
        while self.at_any(&COLUMN_CONSTRAINTS) {
            constraints.push(self.constraint(Some(&name))?);
        }
        Ok(ColumnDefinition { name, ty, comment: self.after("comment", Self::string)? })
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
            ConstraintKind::Check(self.stored(Self::expr)?)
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
            ConstraintKind::ForeignKey { table: self.object_name()?, columns: self.names()? }
        };
        Ok(Constraint {
            enabled: self.choose(&[("enable", true), ("enforced", true), ("disable", false), ("not enforced", false)]),
            validate: self.choose(&[("validate", true), ("novalidate", false)]),
            rely: self.choose(&[("rely", true), ("norely", false)]),
            span: self.span_from(start),
            name,
            columns,
            kind,
        })
    }
}
