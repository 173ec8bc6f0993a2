//! Builds and takes apart logical plans. Every column's name is unique where it is visible, so names identify columns.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Schema};
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchema, DFSchemaRef, DataFusionError, JoinConstraint, JoinType, NullEquality};
use datafusion_expr::utils::{conjunction, split_conjunction_owned};
use datafusion_expr::{Aggregate, BinaryExpr, Expr, Filter, Join, LogicalPlan, Operator, Projection, Union, Window};
use skep_common::Result;
use skep_plan::ColumnIndex;
use skep_plan::logical::{Node, Scan};
use skep_runtime::Cancel;

pub(crate) type Names = HashSet<String, foldhash::fast::RandomState>;

/// A rewrite does not inline one expression into another beyond this depth, or a chain of steps would make each of them
/// as deep as the chain is long.
pub(crate) const DEEPEST_INLINING: usize = 24;

/// Fails if the statement has been stopped. Every pass over a plan comes by here for each node.
pub(crate) fn checkpoint() -> Result<()> {
    Cancel::current().planning_step()
}

pub(crate) fn column(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

/// The name of a bare column.
pub(crate) fn name_of(expr: &Expr) -> Option<&str> {
    expr.try_as_col().map(|column| column.name.as_str())
}

pub(crate) fn unaliased(expr: &Expr) -> &Expr {
    match expr {
        Expr::Alias(alias) => unaliased(&alias.expr),
        other => other,
    }
}

pub(crate) fn named(expr: Expr, name: &str) -> Expr {
    if name_of(&expr) == Some(name) { expr } else { expr.alias(name) }
}

pub(crate) fn output_names(plan: &LogicalPlan) -> impl Iterator<Item = &str> + Clone {
    plan.schema().fields().iter().map(|field| field.name().as_str())
}

pub(crate) fn name_set(plan: &LogicalPlan) -> Names {
    output_names(plan).map(String::from).collect()
}

/// The columns that the expressions read.
pub(crate) fn read_by<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Names {
    exprs.into_iter().flat_map(Expr::column_refs).map(|column| column.name.clone()).collect()
}

pub(crate) fn reads_only(expr: &Expr, names: &Names) -> bool {
    expr.column_refs().iter().all(|column| names.contains(&column.name))
}

pub(crate) fn conjuncts(predicate: Option<Expr>) -> Vec<Expr> {
    predicate.map_or_else(Vec::new, split_conjunction_owned)
}

pub(crate) fn as_binary(expr: &Expr) -> Option<(&Expr, Operator, &Expr)> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => Some((left, *op, right)),
        _ => None,
    }
}

/// The two names in `a = b`.
pub(crate) fn as_column_equality(expr: &Expr) -> Option<(&str, &str)> {
    let (left, Operator::Eq, right) = as_binary(expr)? else { return None };
    name_of(left).zip(name_of(right))
}

/// Replaces each column for which `replacement` gives an expression.
pub(crate) fn substitute(expr: Expr, replacement: impl Fn(&str) -> Option<Expr>) -> Result<Expr> {
    checkpoint()?;
    let replace =
        |expr: Expr| Ok(name_of(&expr).and_then(&replacement).map_or(Transformed::no(expr), Transformed::yes));
    Ok(expr.transform_up(replace)?.data)
}

/// Outer joins can make any column NULL, so no expression is typed against a schema that says otherwise.
pub(crate) fn nullable_schema<'a>(fields: impl IntoIterator<Item = &'a FieldRef>) -> Result<DFSchemaRef> {
    let nullable = |field: &FieldRef| {
        if field.is_nullable() { Arc::clone(field) } else { Arc::new(field.as_ref().clone().with_nullable(true)) }
    };
    Ok(Arc::new(DFSchema::try_from(Schema::new(fields.into_iter().map(nullable).collect::<Vec<_>>()))?))
}

/// The columns that a node's expressions may read.
pub(crate) fn input_schema(plan: &LogicalPlan) -> Result<DFSchemaRef> {
    nullable_schema(plan.inputs().into_iter().flat_map(|input| input.schema().fields()))
}

pub(crate) fn filter(input: LogicalPlan, predicates: Vec<Expr>) -> Result<LogicalPlan> {
    let Some(predicate) = conjunction(predicates) else { return Ok(input) };
    Ok(LogicalPlan::Filter(Filter::try_new(predicate, Arc::new(input))?))
}

pub(crate) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    checkpoint()?;
    let schema = nullable_schema(&ColumnIndex::new(input.schema().inner())?.fields_of(&exprs)?)?;
    Ok(LogicalPlan::Projection(Projection::try_new_with_schema(exprs, Arc::new(input), schema)?))
}

pub(crate) fn aggregate(input: LogicalPlan, keys: Vec<Expr>, calls: Vec<Expr>) -> Result<LogicalPlan> {
    let schema = nullable_schema(&ColumnIndex::new(input.schema().inner())?.fields_of(keys.iter().chain(&calls))?)?;
    Ok(LogicalPlan::Aggregate(Aggregate::try_new_with_schema(Arc::new(input), keys, calls, schema)?))
}

pub(crate) fn window(input: LogicalPlan, calls: Vec<Expr>) -> Result<LogicalPlan> {
    let results = ColumnIndex::new(input.schema().inner())?.fields_of(&calls)?;
    let schema = nullable_schema(input.schema().fields().iter().chain(&results))?;
    Ok(LogicalPlan::Window(Window::try_new_with_schema(calls, Arc::new(input), schema)?))
}

/// The plan with exactly these columns, in this order.
pub(crate) fn select<'a>(input: LogicalPlan, names: impl Iterator<Item = &'a str> + Clone) -> Result<LogicalPlan> {
    if output_names(&input).eq(names.clone()) { Ok(input) } else { project(input, names.map(column).collect()) }
}

pub(crate) fn join(kind: JoinType, left: LogicalPlan, right: LogicalPlan, condition: Vec<Expr>) -> Result<LogicalPlan> {
    checkpoint()?;
    let is_semi = matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti);
    let right_fields = if is_semi { &[][..] } else { right.schema().fields() };
    Ok(LogicalPlan::Join(Join {
        schema: nullable_schema(left.schema().fields().iter().chain(right_fields))?,
        left: Arc::new(left),
        right: Arc::new(right),
        on: Vec::new(),
        filter: conjunction(condition),
        join_type: kind,
        join_constraint: JoinConstraint::On,
        null_equality: NullEquality::NullEqualsNothing,
        null_aware: false,
    }))
}

/// Which input of a join has a column: 0 for the left, and 1 for the right. It searches only the narrower.
pub(crate) fn side_of(inputs: [&LogicalPlan; 2], name: &str) -> usize {
    let narrower = usize::from(inputs[1].schema().fields().len() < inputs[0].schema().fields().len());
    if output_names(inputs[narrower]).any(|it| it == name) { narrower } else { 1 - narrower }
}

/// The number of nodes in an expression.
pub(crate) fn size(expr: &Expr) -> usize {
    let mut nodes = 0;
    let counted = expr.apply(|_| {
        nodes += 1;
        Ok(TreeNodeRecursion::Continue)
    });
    counted.map_or(usize::MAX, |_| nodes)
}

/// The number of nodes on the longest way down an expression.
pub(crate) fn depth(expr: &Expr) -> usize {
    let mut below = 0;
    let visited = expr.apply_children(|child| {
        below = below.max(depth(child));
        Ok(TreeNodeRecursion::Continue)
    });
    visited.map_or(usize::MAX, |_| 1 + below)
}

/// The inputs' columns match `fields` by position.
pub(crate) fn union(inputs: Vec<LogicalPlan>, fields: &[FieldRef]) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Union(Union {
        inputs: inputs.into_iter().map(Arc::new).collect(),
        schema: nullable_schema(fields)?,
    }))
}

/// Rewrites each input into a plan with the same columns.
pub(crate) fn map_inputs(
    plan: LogicalPlan,
    mut rewrite: impl FnMut(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    checkpoint()?;
    let rewrite =
        |input| rewrite(input).map(Transformed::yes).map_err(|error| DataFusionError::External(error.boxed()));
    let plan = plan.map_children(rewrite)?.data;
    checkpoint()?;
    Ok(plan)
}

/// Every node of a plan, parents first.
pub(crate) fn nodes(plan: &LogicalPlan) -> impl Iterator<Item = &LogicalPlan> {
    let mut pending = vec![plan];
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.inputs().into_iter().rev())))
}

pub(crate) fn scans(plan: &LogicalPlan) -> impl Iterator<Item = &Scan> {
    nodes(plan).filter_map(as_scan)
}

pub(crate) fn as_scan(plan: &LogicalPlan) -> Option<&Scan> {
    match Node::of(plan) {
        Some(Node::Scan(scan)) => Some(scan),
        _ => None,
    }
}

/// The expression that a projection outputs under a name.
pub(crate) fn definition<'a>(projection: &'a Projection, name: &str) -> Option<&'a Expr> {
    let position = projection.schema.fields().iter().position(|field| field.name() == name)?;
    Some(unaliased(&projection.expr[position]))
}

/// A literal LIMIT or OFFSET.
pub(crate) fn row_count(count: &Option<Box<Expr>>) -> Option<usize> {
    match count.as_deref()?.as_literal()? {
        datafusion_common::ScalarValue::Int64(count) => usize::try_from((*count)?).ok(),
        _ => None,
    }
}
