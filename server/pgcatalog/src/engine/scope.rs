//! The columns that an expression can name, and a record of which it did.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use skep_common::{Error, Result, SqlState, nearest_name_hint};

use super::aggregates::{Aggregate, Window};
use super::{Attribute, Expr, Frame, Slot, values};
use crate::types::Base;
use crate::value::Value;

/// A set of a FROM clause's items, a bit for each.
pub type Items = u64;

#[derive(Clone)]
pub struct Visible {
    pub table: String,
    pub name: Rc<str>,
    pub expr: Expr,
    /// The items that `expr` reads.
    pub items: Items,
    /// Left out of `*`.
    pub is_hidden: bool,
    /// A USING column of one side, whose bare name means that of the join.
    pub is_merged: bool,
}

/// What an expression reads.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub items: Items,
    pub outer_query: bool,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub outer: Option<&'a Scope<'a>>,
    pub depth: usize,
    pub columns: RefCell<Vec<Visible>>,
    pub item_count: Cell<usize>,
    pub uses: Cell<Uses>,
    /// Aggregates, windows and set-returning functions. The results of each kind are an extra item of the row.
    pub aggregates: RefCell<Vec<Aggregate>>,
    pub windows: RefCell<Vec<Window>>,
    pub sets: RefCell<Vec<Expr>>,
}

impl<'a> Scope<'a> {
    pub fn inside(outer: &'a Scope<'a>) -> Self {
        Self { outer: Some(outer), depth: outer.depth + 1, ..Self::default() }
    }

    /// Compiles something, and finds out what it reads.
    pub fn track<T>(&self, compile: impl FnOnce() -> Result<T>) -> Result<(T, Uses)> {
        let before = self.uses.take();
        let compiled = compile()?;
        let uses = self.uses.get();
        self.uses.set(Uses { items: before.items | uses.items, outer_query: before.outer_query || uses.outer_query });
        Ok((compiled, uses))
    }

    pub fn column(&self, table: Option<&str>, name: &str) -> Result<Expr> {
        let full_name = || table.map_or(name.to_owned(), |table| format!("{table}.{name}"));
        let scopes = || std::iter::successors(Some(self), |scope| scope.outer);
        for scope in scopes() {
            let columns = scope.columns.borrow();
            let is_in_table = |visible: &&Visible| table.map_or(!visible.is_merged, |table| table == visible.table);
            let mut found = columns.iter().filter(|visible| *visible.name == *name).filter(is_in_table);
            match (found.next(), found.next()) {
                (None, _) => scope.uses.set(Uses { outer_query: true, ..scope.uses.get() }),
                (Some(only), None) => return Ok(scope.read(only)),
                _ => {
                    return Err(Error::new(
                        SqlState::AMBIGUOUS_COLUMN,
                        format!("column reference \"{}\" is ambiguous", full_name()),
                    ));
                }
            }
        }
        let names: Vec<_> =
            scopes().flat_map(|scope| scope.columns.borrow().clone()).map(|visible| visible.name).collect();
        Err(Error::new(SqlState::UNDEFINED_COLUMN, format!("column \"{}\" does not exist", full_name()))
            .with_optional_hint(nearest_name_hint(name, names)))
    }

    /// The whole row of a FROM clause's item, as a record.
    pub fn row(&self, table: &str) -> Option<Expr> {
        for scope in std::iter::successors(Some(self), |scope| scope.outer) {
            let columns = scope.columns.borrow();
            let own: Vec<_> = columns.iter().filter(|visible| visible.table == table && !visible.is_hidden).collect();
            if own.is_empty() {
                scope.uses.set(Uses { outer_query: true, ..scope.uses.get() });
                continue;
            }
            let fields = own.iter().map(|visible| (Rc::clone(&visible.name), visible.expr.ty)).collect();
            let cells: Vec<_> = own.iter().map(|visible| scope.read(visible)).collect();
            let record = Expr::new(Base::Record, move |frame| Ok(Value::from_iter(values(&cells, frame)?)));
            return Some(Expr { fields, ..record });
        }
        None
    }

    /// Keeps the queries deeper than this from reusing what they have computed.
    pub fn vary_within(&self, depth: usize) {
        for scope in std::iter::successors(Some(self), |scope| scope.outer).take_while(|scope| scope.depth > depth) {
            scope.uses.set(Uses { outer_query: true, ..scope.uses.get() });
        }
    }

    pub fn read(&self, visible: &Visible) -> Expr {
        self.uses.set(Uses { items: self.uses.get().items | visible.items, ..self.uses.get() });
        visible.expr.clone()
    }

    pub fn read_item(&self, item: usize, column: &Attribute) -> Expr {
        let depth = self.depth;
        let slot = column.slot.clone();
        let read = move |frame: &Frame| {
            let owner = std::iter::successors(Some(frame), |frame| frame.outer).find(|frame| frame.depth == depth);
            Ok(match (owner.and_then(|frame| frame.row.get(item)?.as_ref()), &slot) {
                (Some(row), Slot::At(position)) => row[*position].clone(),
                (Some(row), Slot::Cell(source, column)) => {
                    let number = row[0].integer().unwrap_or_default() as usize;
                    source.cells(frame.world).get(frame.world, number, *column)
                }
                (Some(_), Slot::Constant(value)) => value.clone(),
                (None, _) => Value::Null,
            })
        };
        Expr { fields: column.fields.clone(), ..Expr::new(column.ty, read) }
    }
}

pub fn missing_table(name: &str) -> Error {
    Error::new(SqlState::UNDEFINED_TABLE, format!("missing FROM-clause entry for table \"{name}\""))
}
