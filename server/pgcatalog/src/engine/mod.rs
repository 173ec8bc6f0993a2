//! Compiles a PostgreSQL query into closures, and runs them.

mod aggregates;
mod builtins;
mod calls;
mod casts;
mod expr;
mod from;
mod join;
mod json;
mod operators;
mod query;
mod scope;
mod select;
mod with;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use skep_common::{Error, Result, SqlState};
use sqlparser::ast::{Ident, ObjectName, Query};

use self::casts::cast_value;
use self::scope::Scope;
use self::with::NamedQuery;
use super::contents::{Cells, SystemRelation, World};
use super::value::Value;
use crate::types::{Base, PgType};

/// The most rows that any step of a query may hold.
const MOST_ROWS: usize = 2_000_000;

pub type Row = Rc<[Value]>;

/// The names and types of a record's fields.
type Fields = Rc<[(Rc<str>, PgType)]>;

/// A column of a relation.
#[derive(Clone)]
pub struct Attribute {
    pub name: Rc<str>,
    pub ty: PgType,
    fields: Fields,
    slot: Slot,
    /// Left out of `*`.
    pub is_hidden: bool,
}

#[derive(Clone)]
enum Slot {
    At(usize),
    /// A column of a system relation, whose rows hold only their own numbers.
    Cell(Rc<Source>, usize),
    /// The same in every row, so rows do not hold it.
    Constant(Value),
}

/// A system relation, which is read once however often a query names it.
struct Source {
    relation: &'static SystemRelation,
    cells: OnceCell<Cells>,
}

impl Source {
    fn cells(&self, world: &World) -> &Cells {
        self.cells.get_or_init(|| (self.relation.read)(world))
    }
}

impl Attribute {
    pub fn new(name: impl Into<Rc<str>>, ty: PgType, position: usize) -> Self {
        Self { name: name.into(), ty, fields: Fields::default(), slot: Slot::At(position), is_hidden: false }
    }
}

type Produce = Rc<dyn Fn(&Frame) -> Result<Rc<[Row]>>>;

#[derive(Clone)]
pub struct Relation {
    pub columns: Vec<Attribute>,
    produce: Produce,
}

impl Relation {
    fn new(columns: Vec<Attribute>, produce: impl Fn(&Frame) -> Result<Rc<[Row]>> + 'static) -> Self {
        Self { columns, produce: Rc::new(produce) }
    }

    /// Computes the rows only once. They must not depend on an outer query.
    fn cached(self) -> Self {
        let rows = OnceCell::new();
        Self::new(self.columns, move |frame| once(&rows, || (self.produce)(frame)).cloned())
    }

    pub fn evaluate(&self, world: &World) -> Result<Rc<[Row]>> {
        (self.produce)(&Frame { world, depth: 0, row: &[], outer: None })
    }
}

fn once<T>(cell: &OnceCell<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}

/// A row of a FROM clause: a row of each of its items, or `None` where an outer join found none.
type Joined = Vec<Option<Row>>;

/// The current row of a query, and of each query around it.
#[derive(Clone, Copy)]
struct Frame<'a> {
    world: &'a World<'a>,
    depth: usize,
    row: &'a [Option<Row>],
    outer: Option<&'a Frame<'a>>,
}

impl<'a> Frame<'a> {
    fn on<'b>(&self, row: &'b [Option<Row>]) -> Frame<'b>
    where
        'a: 'b,
    {
        Frame { row, ..*self }
    }

    /// Stops a query that was canceled or has grown too large.
    fn check(&self, rows: usize) -> Result<()> {
        if rows > MOST_ROWS {
            return Err(Error::new(
                SqlState::PROGRAM_LIMIT_EXCEEDED,
                format!("a catalog query can hold at most {MOST_ROWS} rows"),
            ));
        }
        self.world.session.activity().interruption().map_or(Ok(()), |reason| Err(reason.error()))
    }
}

type Evaluate = Rc<dyn Fn(&Frame) -> Result<Value>>;

#[derive(Clone)]
struct Expr {
    ty: PgType,
    fields: Fields,
    evaluate: Evaluate,
    constant: Option<Value>,
    /// A parameter whose type is still open.
    parameter: Option<usize>,
}

impl Expr {
    fn new(ty: impl Into<PgType>, evaluate: impl Fn(&Frame) -> Result<Value> + 'static) -> Self {
        Self { ty: ty.into(), fields: Fields::default(), evaluate: Rc::new(evaluate), constant: None, parameter: None }
    }

    fn constant(ty: impl Into<PgType>, value: Value) -> Self {
        Self { constant: Some(value.clone()), ..Self::new(ty, move |_| Ok(value.clone())) }
    }

    fn map(self, ty: impl Into<PgType>, function: impl Fn(Value) -> Value + 'static) -> Self {
        Self::new(ty, move |frame| self.value(frame).map(&function))
    }

    fn value(&self, frame: &Frame) -> Result<Value> {
        (self.evaluate)(frame)
    }

    fn holds(&self, frame: &Frame) -> Result<bool> {
        Ok(self.value(frame)?.truth() == Some(true))
    }
}

fn values<'a>(exprs: impl IntoIterator<Item = &'a Expr>, frame: &Frame) -> Result<Vec<Value>> {
    exprs.into_iter().map(|expr| expr.value(frame)).collect()
}

pub struct Compiler<'a> {
    world: &'a World<'a>,
    /// Each with its type, once that is known.
    parameters: RefCell<Vec<(Option<PgType>, Value)>>,
    /// The WITH queries in reach, innermost last.
    named_queries: RefCell<Vec<NamedQuery>>,
    /// By oid.
    system_relations: RefCell<HashMap<i64, Relation>>,
    nesting: Cell<usize>,
}

impl<'a> Compiler<'a> {
    pub fn new(world: &'a World<'a>, parameters: Vec<(Option<PgType>, Value)>) -> Self {
        Self {
            world,
            parameters: parameters.into(),
            named_queries: RefCell::default(),
            system_relations: RefCell::default(),
            nesting: Cell::new(0),
        }
    }

    pub fn statement(&self, query: &Query) -> Result<Relation> {
        let relation = self.query(query, &Scope::default())?;
        if relation.columns.is_empty() { Err(unsupported("a result with no columns")) } else { Ok(relation) }
    }

    pub fn parameter_types(&self) -> Vec<PgType> {
        self.parameters.borrow().iter().map(|(ty, _)| ty.unwrap_or(Base::Text.into())).collect()
    }

    /// Bounds the depth of recursion, here and when the closures run.
    fn nested<T>(&self, compile: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.nesting.replace(self.nesting.get() + 1) > skep_syntax::MAX_DEPTH {
            return Err(Error::new(SqlState::STATEMENT_TOO_COMPLEX, "the catalog query is nested too deeply"));
        }
        compile().inspect(|_| self.nesting.set(self.nesting.get() - 1))
    }
}

fn name_of(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_lowercase() }
}

/// The schema, if one is named, and the name.
fn split_name(name: &ObjectName) -> (Option<String>, String) {
    let mut parts = name.0.iter().rev().filter_map(|part| part.as_ident()).map(name_of);
    let last = parts.next().unwrap_or_default();
    (parts.next(), last)
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("{:.80} in a catalog query", what.to_string()))
}
