//! The columns of tables, views and indexes.

use skep_catalog::{Constraint, ConstraintKind, Table};
use skep_common::Column;

use super::class::Class;
use super::definitions::written_expression;
use super::ty::{self, Modified};
use super::{World, oids};
use crate::types::type_modifier;

#[derive(Clone)]
pub struct Attribute {
    pub class: Class,
    /// From 1.
    pub number: usize,
}

impl Attribute {
    pub fn all_of(class: Class) -> impl Iterator<Item = Self> {
        (1..=class.width()).map(move |number| Self { class: class.clone(), number })
    }

    pub fn numbered(class: Class, number: i64) -> Option<Self> {
        let number = usize::try_from(number).ok().filter(|number| (1..=class.width()).contains(number))?;
        Some(Self { class, number })
    }

    fn column(&self) -> Option<&Column> {
        match &self.class {
            Class::System(_) => None,
            Class::Table(table) => table.all_columns().nth(self.number - 1),
            Class::Index(key) => key.table.all_columns().nth(key.column_numbers().get(self.number - 1)? - 1),
        }
    }

    pub fn name(&self) -> &str {
        match &self.class {
            Class::System(relation) => relation.columns[self.number - 1].0,
            _ => self.column().map_or("", |column| &column.name),
        }
    }

    pub fn ty(&self, world: &World) -> Modified {
        match (&self.class, self.column()) {
            (Class::System(relation), _) => relation.columns[self.number - 1].1.into(),
            (_, Some(column)) => {
                Modified { ty: world.arrays.type_of(&column.ty), modifier: type_modifier(&column.ty).into() }
            }
            (_, None) => ty::TEXT.into(),
        }
    }

    pub fn comment(&self) -> Option<&str> {
        self.class.table().and(self.column()?.comment.as_deref())
    }

    /// The first constraint on it that writes obey and that passes the test, with its place among the table's.
    fn constraint(&self, test: fn(&ConstraintKind) -> bool) -> Option<(&Table, usize, &Constraint)> {
        let (table, column) = (self.class.table()?, self.column()?);
        let applies = |it: &Constraint| it.enabled && test(&it.kind) && it.columns.contains(&column.name);
        let position = table.constraints.iter().position(applies)?;
        Some((table, position, &table.constraints[position]))
    }

    pub fn is_required(&self) -> bool {
        self.constraint(|kind| *kind == ConstraintKind::NotNull).is_some()
    }

    fn default(&self) -> Option<(&Table, usize, &Constraint)> {
        self.constraint(|kind| matches!(kind, ConstraintKind::Default(_)))
    }

    pub fn default_oid(&self) -> Option<i64> {
        self.default().map(|(table, position, _)| oids::of_constraint(table, position))
    }

    pub fn written_default(&self) -> Option<&str> {
        self.default().and_then(|(.., constraint)| written_expression(constraint))
    }

    pub fn default_text(&self, world: &World) -> Option<String> {
        self.default().and_then(|(table, _, constraint)| world.expression_of(table, constraint))
    }
}

impl World {
    /// Those of the relations whose `relkind` is one of these letters.
    pub(super) fn attributes_of(&self, kinds: &'static str) -> impl Iterator<Item = Attribute> {
        self.classes_of(kinds).flat_map(Attribute::all_of)
    }

    pub(super) fn attributes_with_defaults(&self) -> impl Iterator<Item = Attribute> {
        let tables = self.tables().values().filter(|table| !table.constraints.is_empty());
        tables.cloned().map(Class::Table).flat_map(Attribute::all_of).filter(|it| it.default().is_some())
    }
}
