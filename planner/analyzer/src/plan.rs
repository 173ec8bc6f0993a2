//! Builds logical plans. Types are known before a node is made, so no expression is looked up in a schema.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Fields, Schema};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{Column, DFSchema, DFSchemaRef, JoinConstraint, JoinType, NullEquality};
use datafusion_expr::{
    Aggregate, Case, EmptyRelation, Expr, Filter, Join, Limit, LogicalPlan, Operator, Projection, Sort, SortExpr,
    Union, Window, binary_expr, lit,
};
use itertools::Itertools;
use skep_common::{HiveType, Result};
use skep_functions::Typed;
use skep_plan::logical::{Node, Shared, SharedPlan, fresh_id};

/// A column of a plan, with its Hive type.
#[derive(Clone, Debug)]
pub struct Slot {
    pub field: FieldRef,
    pub ty: HiveType,
}

impl Slot {
    pub fn new(label: &str, ty: HiveType) -> Self {
        Self { field: ty.field(format!("{label}#{}", fresh_id())), ty }
    }

    pub fn name(&self) -> &str {
        self.field.name()
    }

    pub fn expr(&self) -> Expr {
        column(&self.field)
    }

    pub fn typed(&self) -> Typed {
        Typed::new(self.expr(), self.ty.clone())
    }

    /// Another column with the same label and type.
    pub fn twin(&self) -> Self {
        Self { field: twin(&self.field), ty: self.ty.clone() }
    }
}

pub fn column(field: &FieldRef) -> Expr {
    Expr::Column(Column::new_unqualified(field.name()))
}

pub fn twin(field: &FieldRef) -> FieldRef {
    let label = field.name().rsplit_once('#').map_or(field.name().as_str(), |(label, _)| label);
    Arc::new(Field::new(format!("{label}#{}", fresh_id()), field.data_type().clone(), true))
}

/// The conditions ANDed in a balanced tree.
pub fn all_of(mut conditions: Vec<Expr>) -> Option<Expr> {
    if conditions.len() <= 1 {
        return conditions.pop();
    }
    let second_half = conditions.split_off(conditions.len() / 2);
    Some(all_of(conditions)?.and(all_of(second_half)?))
}

/// The value where the condition holds, and NULL elsewhere.
pub fn only_if(condition: Expr, value: Expr) -> Expr {
    Expr::Case(Case::new(None, vec![(Box::new(condition), Box::new(value))], None))
}

/// Equality under which NULL equals NULL.
pub fn same_value(left: Expr, right: Expr) -> Expr {
    binary_expr(left, Operator::IsNotDistinctFrom, right)
}

/// Puts expressions in the place of the columns that `replacements` names.
pub fn substitute(expr: Expr, replacements: &HashMap<String, Expr>) -> Result<Expr> {
    let replaced = expr.transform_up(|expr| {
        Ok(match expr.try_as_col().and_then(|column| replacements.get(&column.name)) {
            Some(replacement) => Transformed::yes(replacement.clone()),
            None => Transformed::no(expr),
        })
    });
    Ok(replaced?.data)
}

/// A plan under construction. Most methods put a node on top of it.
#[derive(Clone, Debug)]
pub struct Plan(Arc<LogicalPlan>);

impl From<LogicalPlan> for Plan {
    fn from(plan: LogicalPlan) -> Self {
        Self(Arc::new(plan))
    }
}

impl Plan {
    pub fn one_row() -> Self {
        LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema: Arc::new(DFSchema::empty()) }).into()
    }

    /// UNION ALL. The inputs match by position, and the first names the columns.
    pub fn union(mut inputs: Vec<Plan>) -> Self {
        if inputs.len() == 1 {
            return inputs.remove(0);
        }
        let schema = Arc::clone(inputs[0].0.schema());
        LogicalPlan::Union(Union { inputs: inputs.into_iter().map(|input| input.0).collect(), schema }).into()
    }

    /// A use of a shared plan. `columns` has each field after the name of the source's column that fills it.
    pub fn read(source: &Arc<SharedPlan>, columns: Vec<(String, FieldRef)>) -> Result<Self> {
        Ok(Node::Shared(Shared { source: Arc::clone(source), columns }).leaf()?.into())
    }

    pub fn logical(&self) -> &LogicalPlan {
        &self.0
    }

    pub fn into_logical(self) -> LogicalPlan {
        Arc::unwrap_or_clone(self.0)
    }

    pub fn fields(&self) -> &Fields {
        self.0.schema().fields()
    }

    pub fn names(&self) -> HashSet<&str> {
        self.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// The columns that the projections at the top of the plan fill with a constant.
    pub fn constants(&self) -> HashMap<&str, &Expr> {
        let (mut constants, mut plan) = (HashMap::new(), self.logical());
        while let LogicalPlan::Projection(projection) = plan {
            constants.extend(projection.expr.iter().filter_map(|expr| match expr {
                Expr::Alias(alias) if alias.expr.as_literal().is_some() => Some((alias.name.as_str(), &*alias.expr)),
                _ => None,
            }));
            plan = &projection.input;
        }
        constants
    }

    fn input(&self) -> Arc<LogicalPlan> {
        Arc::clone(&self.0)
    }

    pub fn push(&mut self, node: Node) -> Result<()> {
        *self = node.over(self.logical().clone())?.into();
        Ok(())
    }

    pub fn filter(&mut self, conditions: Vec<Expr>) {
        if let Some(predicate) = all_of(conditions) {
            *self = LogicalPlan::Filter(Filter::new(predicate, self.input())).into();
        }
    }

    pub fn project(&mut self, columns: impl IntoIterator<Item = (Expr, FieldRef)>) -> Result<()> {
        let (exprs, fields): (Vec<_>, Vec<_>) = named(columns).unzip();
        *self =
            LogicalPlan::Projection(Projection::try_new_with_schema(exprs, self.input(), schema_of(fields)?)?).into();
        Ok(())
    }

    /// Keeps only these columns, each once.
    pub fn keep<'f>(&mut self, fields: impl IntoIterator<Item = &'f FieldRef>) -> Result<()> {
        let fields = fields.into_iter().unique_by(|field| field.name()).collect_vec();
        if fields.iter().copied().eq(self.fields()) {
            return Ok(());
        }
        self.project(fields.into_iter().map(|field| (column(field), Arc::clone(field))))
    }

    /// Adds columns to those that there are.
    pub fn extend(&mut self, columns: Vec<(Expr, FieldRef)>) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let kept = self.fields().iter().map(|field| (column(field), Arc::clone(field))).collect_vec();
        self.project(kept.into_iter().chain(columns))
    }

    /// A column for each labelled value: the plan's own if the value is nothing more, or else a new one.
    pub fn slots<'l>(&mut self, values: impl IntoIterator<Item = (&'l str, Typed)>) -> Result<Vec<Slot>> {
        let present: HashMap<&String, &FieldRef> = self.fields().iter().map(|field| (field.name(), field)).collect();
        let mut added = Vec::new();
        let slot = |(label, value): (&str, Typed)| match value
            .expr
            .try_as_col()
            .and_then(|column| present.get(&column.name))
        {
            Some(&field) => Slot { field: Arc::clone(field), ty: value.ty },
            None => {
                let slot = Slot::new(label, value.ty);
                added.push((value.expr, Arc::clone(&slot.field)));
                slot
            }
        };
        let slots = values.into_iter().map(slot).collect();
        self.extend(added)?;
        Ok(slots)
    }

    pub fn slot(&mut self, label: &str, value: Typed) -> Result<Slot> {
        Ok(self.slots([(label, value)])?.remove(0))
    }

    /// [`Self::slots`] for values to group, sort or partition by.
    pub fn key_slots(&mut self, keys: impl IntoIterator<Item = Typed>) -> Result<Vec<Slot>> {
        self.slots(keys.into_iter().map(|key| ("key", skep_functions::comparison_key(key))))
    }

    pub fn join(&mut self, right: Plan, join_type: JoinType, conditions: Vec<Expr>) -> Result<()> {
        let right_fields =
            if matches!(join_type, JoinType::LeftSemi | JoinType::LeftAnti) { &[][..] } else { right.fields() };
        let join = Join {
            schema: schema_of([self.fields(), right_fields].concat())?,
            left: self.input(),
            right: right.0,
            on: Vec::new(),
            filter: all_of(conditions),
            join_type,
            join_constraint: JoinConstraint::On,
            null_equality: NullEquality::NullEqualsNothing,
            null_aware: false,
        };
        *self = LogicalPlan::Join(join).into();
        Ok(())
    }

    pub fn aggregate<'f>(
        &mut self,
        keys: impl IntoIterator<Item = &'f FieldRef>,
        aggregates: Vec<(Expr, FieldRef)>,
    ) -> Result<()> {
        let keys = keys.into_iter().unique_by(|field| field.name()).cloned().collect_vec();
        if keys.is_empty() && aggregates.is_empty() {
            *self = Self::one_row();
            return Ok(());
        }
        let (calls, fields): (Vec<_>, Vec<_>) = named(aggregates).unzip();
        let group_by = keys.iter().map(column).collect();
        let schema = schema_of([keys, fields].concat())?;
        *self = LogicalPlan::Aggregate(Aggregate::try_new_with_schema(self.input(), group_by, calls, schema)?).into();
        Ok(())
    }

    /// Adds a column for each window function. They must share their partitioning and order.
    pub fn window(&mut self, functions: Vec<(Expr, FieldRef)>) -> Result<()> {
        let (calls, fields): (Vec<_>, Vec<_>) = named(functions).unzip();
        let schema = schema_of([&self.fields()[..], &fields].concat())?;
        *self = LogicalPlan::Window(Window::try_new_with_schema(calls, self.input(), schema)?).into();
        Ok(())
    }

    pub fn sort(&mut self, keys: Vec<SortExpr>) {
        if !keys.is_empty() {
            *self = LogicalPlan::Sort(Sort { expr: keys, input: self.input(), fetch: None }).into();
        }
    }

    pub fn limit(&mut self, skip: Option<i64>, fetch: Option<i64>) {
        if skip.is_some() || fetch.is_some() {
            let [skip, fetch] = [skip, fetch].map(|count| count.map(|count| Box::new(lit(count))));
            *self = LogicalPlan::Limit(Limit { skip, fetch, input: self.input() }).into();
        }
    }
}

fn named(columns: impl IntoIterator<Item = (Expr, FieldRef)>) -> impl Iterator<Item = (Expr, FieldRef)> {
    columns.into_iter().map(|(expr, field)| match expr.try_as_col() {
        Some(column) if column.name == *field.name() => (expr, field),
        _ => (expr.alias(field.name()), field),
    })
}

fn schema_of(fields: Vec<FieldRef>) -> Result<DFSchemaRef> {
    Ok(Arc::new(DFSchema::try_from(Schema::new(fields))?))
}
