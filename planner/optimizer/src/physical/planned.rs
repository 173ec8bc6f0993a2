//! A planned operator, with what is known of its output.

use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion_common::DFSchema;
use datafusion_expr::{Expr, SortExpr};
use datafusion_physical_expr::{PhysicalSortExpr, create_physical_expr};
use datafusion_physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_common::Result;
use skep_operators::{Expression, Operator, Project, Step, Stock};

use crate::explain::{Explained, list_text};
use crate::tree::{column, name_of, read_by, substitute, unaliased};

pub(crate) struct Planned {
    pub step: Arc<Step>,
    /// Lists of keys by which the rows are shuffled already. After a join, either side's keys may say so.
    pub hashed_on: Vec<Vec<Expr>>,
    pub(super) site: Site,
    pub explained: Explained,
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

pub(crate) fn lower(expr: &Expr, schema: &DFSchema) -> Result<Expression> {
    Ok(create_physical_expr(unaliased(expr), schema, &Default::default(), &Default::default())?)
}

pub(super) fn schema_of(fields: impl IntoIterator<Item = FieldRef>) -> SchemaRef {
    let nullable = |field: FieldRef| Field::new(field.name(), field.data_type().clone(), true);
    Arc::new(Schema::new(fields.into_iter().map(nullable).collect_vec()))
}

impl Planned {
    /// A step whose output is in no particular partitions.
    pub fn new(
        name: &'static str,
        operator: impl Operator,
        inputs: Vec<Planned>,
        schema: SchemaRef,
        partitions: usize,
    ) -> Self {
        let site = inputs.iter().map(|input| input.site).max().unwrap_or(Site::Local);
        let (steps, children): (Vec<_>, _) = inputs.into_iter().map(|input| (input.step as _, input.explained)).unzip();
        let step = Step::new(name, Arc::new(operator), steps, schema, partitions);
        Self {
            explained: Explained::new(name, Arc::clone(step.measured()), children),
            step,
            hashed_on: Vec::new(),
            site,
        }
    }

    /// A step for a plan whose children are these inputs.
    pub fn stock(name: &'static str, plan: Arc<dyn ExecutionPlan>, inputs: Vec<Planned>) -> Self {
        let (schema, partitions) = (plan.schema(), plan.properties().partitioning.partition_count());
        Self::new(name, Stock(plan), inputs, schema, partitions)
    }

    /// A step over this one that leaves each row in its partition.
    pub fn then(mut self, name: &'static str, operator: impl Operator, schema: SchemaRef) -> Self {
        let (hashed_on, partitions) = (std::mem::take(&mut self.hashed_on), self.partitions());
        Self { hashed_on, ..Self::new(name, operator, vec![self], schema, partitions) }
    }

    pub fn described(mut self, summary: impl Into<String>) -> Self {
        self.explained.summary = summary.into();
        self
    }

    /// Leaves the step out of EXPLAIN, which shows its input instead.
    pub fn hidden(mut self) -> Self {
        self.explained = self.explained.children.remove(0);
        self
    }

    pub fn schema(&self) -> SchemaRef {
        self.step.schema()
    }

    pub fn partitions(&self) -> usize {
        self.step.partitions()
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

    pub fn lower(&self, expr: &Expr) -> Result<Expression> {
        lower(expr, &DFSchema::try_from(self.schema())?)
    }

    pub fn lower_all<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Expression>> {
        let schema = DFSchema::try_from(self.schema())?;
        exprs.into_iter().map(|expr| lower(expr, &schema)).collect()
    }

    pub fn lower_order(&self, order: &[SortExpr]) -> Result<Vec<PhysicalSortExpr>> {
        let keys = self.lower_all(order.iter().map(|key| &key.expr))?;
        let options =
            |key: &SortExpr| arrow::compute::SortOptions { descending: !key.asc, nulls_first: key.nulls_first };
        Ok(keys.into_iter().zip(order).map(|(expr, key)| PhysicalSortExpr::new(expr, options(key))).collect())
    }

    /// Whether rows with equal values of these keys are in one partition.
    pub fn is_grouped_by(&self, keys: &[Expr]) -> bool {
        self.hashed_on.iter().any(|hashed| hashed.iter().all(|key| keys.contains(key)))
    }

    /// Computes the named columns. EXPLAIN shows only those that are more than a column or a constant.
    pub fn project(self, columns: &[(&str, &Expr)]) -> Result<Self> {
        let exprs = self.lower_all(columns.iter().map(|(_, expr)| *expr))?;
        let input = self.schema();
        let field = |((name, _), expr): (&(&str, _), &Expression)| Ok(Field::new(*name, expr.data_type(&input)?, true));
        let fields = columns.iter().zip(&exprs).map(field).collect::<Result<Vec<_>>>()?;
        let mut planned = self.then("Select", Project(exprs), Arc::new(Schema::new(fields)));

        let new_name =
            |old: &str| columns.iter().find(|(_, expr)| name_of(unaliased(expr)) == Some(old)).map(|it| column(it.0));
        planned.hashed_on.retain(|keys| read_by(keys).iter().all(|name| new_name(name).is_some()));
        for key in planned.hashed_on.iter_mut().flatten() {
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
}
