//! What the names in an expression can mean.

use std::collections::HashMap;

use skep_common::Result;
use skep_functions::Typed;
use skep_syntax::ast::{self, Ident};

use crate::query::{CteFrame, Grouping};
use crate::relation::{Column, Columns};

/// The values of the aggregate, window or set-returning calls that a lower node computes, by each call's place in the syntax tree.
pub type Computed = HashMap<*const ast::Call, Typed>;

/// What a query sees of the queries around it.
#[derive(Clone, Copy, Default)]
pub struct Outer<'s> {
    pub scope: Option<&'s Scope<'s>>,
    pub ctes: Option<&'s CteFrame<'s>>,
}

#[derive(Clone, Copy)]
pub struct Scope<'s> {
    /// The columns of the FROM clause.
    pub columns: &'s Columns,
    /// Once rows are grouped, a column has a value only as a key.
    pub grouping: Option<&'s Grouping<'s>>,
    /// The window functions, and the set-returning ones once they have run.
    pub windows: Option<&'s Computed>,
    /// The query's own output, whose names come first in ORDER BY.
    pub outputs: Option<&'s Columns>,
    /// Select items whose aliases serve where no column does.
    pub aliases: &'s [ast::SelectItem],
    /// The values of a macro's parameters.
    pub arguments: &'s [(&'s str, Typed)],
    pub outer: Outer<'s>,
    pub purpose: Purpose,
}

/// What an expression is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Value,
    /// It chooses rows, as in WHERE and ON.
    Condition,
}

impl<'s> Scope<'s> {
    pub fn new(columns: &'s Columns, outer: Outer<'s>) -> Self {
        Self {
            columns,
            grouping: None,
            windows: None,
            outputs: None,
            aliases: &[],
            arguments: &[],
            outer,
            purpose: Purpose::Value,
        }
    }

    /// What a subquery in this scope sees.
    pub fn for_subquery(&'s self) -> Outer<'s> {
        Outer { scope: Some(self), ctes: self.outer.ctes }
    }

    /// This scope, then each one around it.
    pub fn outwards(&self) -> impl Iterator<Item = &Scope<'s>> {
        std::iter::successors(Some(self), |scope| scope.outer.scope)
    }

    /// The column of the FROM clause that dotted names start with, and the fields that follow it.
    pub fn column<'p>(&self, path: &'p [Ident]) -> Result<Option<(&'s Column, &'p [Ident])>> {
        // PostgreSQL's database, which is always `default`, may come before the schema.
        if let [catalog, database, table, name, fields @ ..] = path
            && catalog.name == "default"
            && let Some(column) = self.columns.find_in(Some(database), table, name)?
        {
            return Ok(Some((column, fields)));
        }
        if let [database, table, name, fields @ ..] = path
            && let Some(column) = self.columns.find_in(Some(database), table, name)?
        {
            return Ok(Some((column, fields)));
        }
        if let [table, name, fields @ ..] = path
            && let Some(column) = self.columns.find_in(None, table, name)?
        {
            return Ok(Some((column, fields)));
        }
        // Once rows are grouped, a name that two tables have is not ambiguous if only one of them is a key.
        let only_key = || {
            self.columns.find_among(&path[0], |column| {
                self.grouping.is_some_and(|grouping| grouping.column_key(column).is_some())
            })
        };
        let column = self.columns.find(&path[0]).or_else(|ambiguity| only_key()?.map(Some).ok_or(ambiguity))?;
        Ok(column.map(|column| (column, &path[1..])))
    }

    pub fn aliased(&self, name: &Ident) -> Option<&'s ast::Expr> {
        let with_alias = |fits: &dyn Fn(&Ident) -> bool| self.aliases.iter().find(|item| item.aliases.iter().any(fits));
        let item =
            with_alias(&|alias| alias.label() == name.label()).or_else(|| with_alias(&|alias| alias.name == name.name));
        item.map(|item| &item.expr)
    }
}
