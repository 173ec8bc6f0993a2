//! A planned node, with what is known of its output.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion_expr::{Expr, SortExpr};
use itertools::Itertools;
use skep_common::Result;
use skep_plan::ColumnIndex;
use skep_plan::physical::{Expression, Kind, Node, Notes, Operator, Routing};

use crate::text::{counted, list_text};
use crate::tree::{Names, column, name_of, read_by, substitute, unaliased};

pub(crate) struct Planned {
    pub node: Node,
    /// Lists of keys by which the rows are shuffled already. After a join, either side's keys may say so.
    pub hashed_on: Vec<Vec<Expr>>,
    /// The order of the rows in each partition, as far as a sort below has made it.
    pub sorted_on: Vec<SortExpr>,
    pub(super) site: Site,
}

/// Where a step's rows are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Site {
    /// In one process: a worker if a later stage reads them, and else the coordinator.
    Local,
    /// The same, but some came from the workers.
    Gathered,
    /// Each worker has the step's partitions, with a share of the rows.
    Workers,
}

pub(super) fn schema_of(fields: impl IntoIterator<Item = FieldRef>) -> SchemaRef {
    let nullable = |field: FieldRef| Field::new(field.name(), field.data_type().clone(), true);
    Arc::new(Schema::new(fields.into_iter().map(nullable).collect_vec()))
}

impl Planned {
    /// A step whose output is in no particular partitions.
    pub fn new(kind: Kind, operator: Operator, inputs: Vec<Planned>, schema: SchemaRef, partitions: usize) -> Self {
        let site = inputs.iter().map(|input| input.site).max().unwrap_or(Site::Local);
        let inputs = inputs.into_iter().map(|input| input.node).collect();
        Self {
            node: Node::new(kind, operator, inputs, schema, partitions),
            hashed_on: Vec::new(),
            sorted_on: Vec::new(),
            site,
        }
    }

    /// A step over this one that leaves each row in its partition.
    pub fn then(mut self, kind: Kind, operator: Operator, schema: SchemaRef) -> Self {
        let hashed_on = std::mem::take(&mut self.hashed_on);
        let partitions = self.partitions();
        Self { hashed_on, ..Self::new(kind, operator, vec![self], schema, partitions) }
    }

    /// A step over this one that also leaves the rows in their order.
    pub fn then_in_order(mut self, kind: Kind, operator: Operator, schema: SchemaRef) -> Self {
        let sorted_on = std::mem::take(&mut self.sorted_on);
        Self { sorted_on, ..self.then(kind, operator, schema) }
    }

    /// Those of the step that EXPLAIN shows for this one.
    pub fn notes(&mut self) -> &mut Notes {
        &mut self.node.shown_mut().notes
    }

    pub fn described(mut self, summary: impl Into<String>) -> Self {
        self.notes().summary = summary.into();
        self
    }

    /// Leaves the step out of EXPLAIN, which shows its input instead.
    pub fn hidden(mut self) -> Self {
        self.node.notes.is_hidden = true;
        self
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.node.schema)
    }

    pub fn partitions(&self) -> usize {
        self.node.partitions
    }

    pub fn is_on_workers(&self) -> bool {
        self.site == Site::Workers
    }

    /// Whether all its rows are in one partition of one process.
    pub fn is_one_stream(&self) -> bool {
        self.partitions() == 1 && !self.is_on_workers()
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        Ok(self.schema().index_of(name)?)
    }

    pub fn columns(&self) -> Result<ColumnIndex> {
        ColumnIndex::new(&self.node.schema)
    }

    /// Whether rows with equal values of these keys are in one partition.
    pub fn is_grouped_by(&self, keys: &[Expr]) -> bool {
        self.hashed_on.iter().any(|hashed| hashed.iter().all(|key| keys.contains(key)))
    }

    /// Computes the named columns. EXPLAIN shows only those that are more than a column or a constant.
    pub fn project(self, columns: &[(&str, &Expr)]) -> Result<Self> {
        let exprs = || columns.iter().map(|(_, expr)| *expr);
        let input = self.columns()?;
        let fields = columns.iter().map(|(name, expr)| input.type_of(expr).map(|ty| Field::new(*name, ty, true)));
        let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
        let mut planned = self.then_in_order(Kind::Select, Operator::Project(Expression::all(exprs())), schema);

        let renamed = columns.iter().rev().filter_map(|(new, expr)| Some((name_of(unaliased(expr))?, *new)));
        let renamed: HashMap<_, _> = renamed.collect();
        let new_name = |old: &str| renamed.get(old).map(|new| column(new));
        planned.hashed_on.retain(|keys| read_by(keys).iter().all(|name| new_name(name).is_some()));
        let is_kept = |key: &&SortExpr| read_by([&key.expr]).iter().all(|name| new_name(name).is_some());
        planned.sorted_on.truncate(planned.sorted_on.iter().take_while(is_kept).count());
        for key in planned.hashed_on.iter_mut().flatten().chain(planned.sorted_on.iter_mut().map(|key| &mut key.expr)) {
            *key = substitute(std::mem::take(key), new_name)?;
        }
        let computed = columns.iter().map(|(_, expr)| unaliased(expr));
        let computed = computed.filter(|expr| !matches!(expr, Expr::Column(_) | Expr::Literal(..))).collect_vec();
        Ok(if computed.is_empty() { planned.hidden() } else { planned.described(list_text(computed)) })
    }

    /// Exactly these columns, in this order.
    pub fn select(self, names: &[&str]) -> Result<Self> {
        if self.schema().fields().iter().map(|field| field.name()).eq(names) {
            return Ok(self);
        }
        let columns = names.iter().map(|name| column(name)).collect_vec();
        self.project(&names.iter().copied().zip(&columns).collect_vec())
    }

    /// The positions of those of its columns that are wanted.
    pub fn positions(&self, wanted: &Names) -> Vec<usize> {
        self.schema().fields().iter().positions(|field| wanted.contains(field.name())).collect()
    }

    pub fn limit(self, skip: usize, fetch: Option<usize>) -> Self {
        let schema = self.schema();
        let after = if skip > 0 { format!(" after the first {skip}") } else { String::new() };
        let count = fetch.map_or("all".into(), |fetch| fetch.to_string());
        self.then(Kind::Limit, Operator::Limit { skip, fetch }, schema).described(format!("{count}{after}"))
    }

    /// Gives each row once per projection.
    pub fn expand(self, projections: &[Vec<Expr>], schema: SchemaRef) -> Self {
        let expand = Operator::Expand(projections.iter().map(Expression::all).collect());
        let expanded =
            self.then(Kind::Expand, expand, schema).described(format!("each row {} times", projections.len()));
        Self { hashed_on: Vec::new(), ..expanded }
    }

    /// At most `count` partitions.
    pub fn fold(self, count: usize) -> Self {
        let schema = self.schema();
        if self.partitions() <= count {
            self
        } else {
            Self::new(Kind::Fold, Operator::Fold, vec![self], schema, count).hidden()
        }
    }

    pub fn shuffle(self, routing: Routing, count: usize, how: &str) -> Self {
        let schema = self.schema();
        Self::new(Kind::Shuffle, Operator::Shuffle(routing), vec![self], schema, count)
            .described(format!("{how}, into {}", counted(count, "partition")))
    }
}
