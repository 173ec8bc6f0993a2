//! The actions of ALTER TABLE in PostgreSQL's spelling.

use skep_common::{Error, Result};

use super::Parser;
use crate::ast::{Change, Constraint, ConstraintKind, Dependents, Reshape};

/// Hive's own changes that begin with the same words.
const HIVE_CHANGES: [&str; 5] = [
    "add columns (",
    "add partition (",
    "add if not exists partition (",
    "drop partition (",
    "drop if exists partition (",
];

/// They tune PostgreSQL's own storage, or turn off what skep lacks.
const WITHOUT_EFFECT: [&str; 5] =
    ["set logged", "set unlogged", "set without oids", "set without cluster", "disable row level security"];

impl Parser<'_> {
    pub(super) fn postgres_action(&mut self) -> Result<Option<Change>> {
        // Hive 4 has DROP COLUMN too, which rewrites nothing.
        if self.at_any(&HIVE_CHANGES) || self.at("drop column") && !self.is_postgres() {
            return Ok(None);
        }
        Ok(Some(if self.eat("add") {
            self.addition()?
        } else if self.eat("drop constraint") {
            let change = Change::DropConstraint { if_exists: self.eat("if exists"), name: self.name()? };
            self.dependents();
            change
        } else if self.eat_any(&["drop column", "drop"]) {
            let (if_exists, name) = (self.eat("if exists"), self.name()?);
            reshape(Reshape::DropColumn {
                name,
                if_exists,
                dependents: self.dependents().unwrap_or(Dependents::Restrict),
            })
        } else if let Some(is_constraint) =
            self.choose(&[("rename constraint", true), ("rename column", false), ("rename", false)])
        {
            let old = self.name()?;
            self.expect("to")?;
            let new = self.name()?;
            if is_constraint {
                Change::RenameConstraint { old, new }
            } else {
                reshape(Reshape::RenameColumn { old, new })
            }
        } else if self.eat_any(&["alter column", "alter"]) {
            self.column_action()?
        } else if self.eat("validate constraint") {
            reshape(Reshape::ValidateConstraint(self.name()?))
        } else if self.eat("set schema") {
            Change::SetSchema(self.name()?)
        } else if self.at_any(&["set (", "reset ("]) {
            self.storage_parameters(if self.at("set") { "set" } else { "reset" })?;
            Change::Touch
        } else if self.eat_any(&WITHOUT_EFFECT) {
            Change::Touch
        } else if self.at_any(&["enable row level", "force row level"]) {
            return Err(Error::unsupported("row-level security")
                .at(self.span())
                .with_hint("Grant a view of the rows."));
        } else {
            return Ok(None);
        }))
    }

    fn addition(&mut self) -> Result<Change> {
        if self.at_table_constraint() {
            let constraint = self.constraint(None)?;
            let checks_old_rows = self.is_postgres() && constraint.validate != Some(false);
            return Ok(if checks_old_rows {
                reshape(Reshape::AddConstraint(constraint))
            } else {
                Change::AddConstraint(constraint)
            });
        }
        self.eat("column");
        let (if_not_exists, mut constraints) = (self.eat("if not exists"), Vec::new());
        let column = self.column_definition(&mut constraints)?;
        // Partitions always get the column.
        self.eat("cascade");
        Ok(reshape(Reshape::AddColumn { column, constraints, if_not_exists }))
    }

    fn column_action(&mut self) -> Result<Change> {
        let (name, span) = (self.name()?, self.span());
        let columns = vec![name.clone()];
        let constraint =
            |kind| Constraint { name: None, columns, kind, enabled: None, validate: None, rely: None, span };
        Ok(if self.eat_any(&["type", "set data type"]) {
            reshape(Reshape::SetType { name, ty: self.stored_type()?, using: self.after("using", Self::expr)? })
        } else if self.eat("set default") {
            Change::AddConstraint(constraint(ConstraintKind::Default(self.stored(Self::expr)?)))
        } else if self.eat("set not null") {
            reshape(Reshape::AddConstraint(constraint(ConstraintKind::NotNull)))
        } else if self.eat("drop default") {
            Change::DropDefault(name)
        } else if self.eat("drop not null") {
            Change::DropNotNull(name)
        } else if self.at_any(&["add generated", "set statistics", "set storage", "set compression"]) {
            return Err(Error::unsupported("this change to a column").at(span));
        } else {
            return Err(self.expected("TYPE, SET DEFAULT, DROP DEFAULT, SET NOT NULL or DROP NOT NULL"));
        })
    }
}

fn reshape(change: Reshape) -> Change {
    Change::Reshape(Box::new(change))
}
