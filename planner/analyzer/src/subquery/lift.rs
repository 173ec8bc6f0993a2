//! Moves a subquery's mentions of the outer query up through its plan, until they are conditions on its rows.
//!
//! A condition passes a filter, a projection or an inner join as it is. It passes a GROUP BY, a window or a LIMIT if it
//! is an equality, whose inner side then becomes a key. Everywhere else the plan is joined with the [`Domain`].

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef};
use datafusion_common::JoinType;
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{
    Aggregate, BinaryExpr, Expr, ExprSchemable, Join, Limit, LogicalPlan, Operator, Projection, SortExpr, Window,
    binary_expr, lit, when,
};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_functions::normalize_operand;
use skep_plan::logical::{Expand, Generate, Node, Recursion, Shared, SharedPlan, fresh_id};

use super::domain::{Domain, Localized};
use super::{number_rows, or_value_on_no_rows};
use crate::functions::Functions;
use crate::plan::{Plan, column, substitute, twin};

/// For each outer row, the subquery gives the rows of `plan` that satisfy `conditions`. Only these mention that row.
#[derive(Clone)]
pub struct Lifted {
    pub plan: Plan,
    pub conditions: Vec<Expr>,
}

impl Lifted {
    pub fn uncorrelated(plan: Plan) -> Self {
        Self { plan, conditions: Vec::new() }
    }
}

/// `outer` keeps its rows and columns, but may become a use of a shared plan.
pub fn decorrelate(functions: Functions, subquery: Plan, outer: &mut Plan) -> Result<Lifted> {
    Lifter::new(functions, subquery.logical(), outer).lift(subquery.logical())
}

pub struct Lifter<'l> {
    functions: Functions<'l>,
    domain: Domain<'l>,
    /// Each shared plan that mentions the outer query, lifted, with its conditions.
    shared: HashMap<u64, (Arc<SharedPlan>, Vec<Expr>)>,
}

impl<'l> Lifter<'l> {
    pub fn new(functions: Functions<'l>, subquery: &'l LogicalPlan, outer: &'l mut Plan) -> Self {
        Self { functions, domain: Domain::new(subquery, outer), shared: HashMap::new() }
    }

    fn lift(&mut self, plan: &LogicalPlan) -> Result<Lifted> {
        if !self.domain.is_correlated(plan) {
            return Ok(Lifted::uncorrelated(plan.clone().into()));
        }
        match plan {
            LogicalPlan::Filter(filter) => {
                let mut lifted = self.lift(&filter.input)?;
                let local = self.take_correlated(Some(&filter.predicate), &mut lifted.conditions);
                lifted.plan.filter(local);
                Ok(lifted)
            }
            LogicalPlan::Projection(projection) => self.projection(projection),
            LogicalPlan::Join(join) => self.join(join),
            LogicalPlan::Aggregate(aggregate) => self.aggregate(aggregate),
            LogicalPlan::Window(window) => self.window(window),
            LogicalPlan::Limit(limit) => self.limit(limit),
            LogicalPlan::Sort(sort) => self.lift(&sort.input),
            LogicalPlan::Union(_) => self.union(plan.inputs()),
            _ => match (Node::of(plan), plan.inputs().first()) {
                (Some(Node::Shared(shared)), _) => self.shared(shared),
                (Some(Node::Distribute(_)), Some(input)) => self.lift(input),
                (Some(Node::Generate(generate)), Some(input)) => self.generate(generate, input),
                (Some(Node::Expand(expand)), Some(input)) => self.expand(expand, input),
                (Some(Node::Recursion(recursion)), _) => self.recursion(recursion, plan.inputs()),
                (Some(Node::LastRound(round)), _) => self.domain.last_round(round).map(Lifted::from),
                _ => Err(Error::unsupported("TRANSFORM in a correlated subquery")),
            },
        }
    }

    /// Adds the conjuncts that mention the outer query to `conditions`, and gives the rest.
    fn take_correlated(&self, predicate: Option<&Expr>, conditions: &mut Vec<Expr>) -> Vec<Expr> {
        let conjuncts = predicate.into_iter().cloned().flat_map(split_conjunction_owned).flat_map(common_conjuncts);
        let (correlated, local): (Vec<_>, Vec<_>) =
            conjuncts.partition(|conjunct| self.domain.is_mentioned_in(conjunct));
        conditions.extend(correlated);
        local
    }

    fn localize(&mut self, plan: &LogicalPlan) -> Result<Localized> {
        let lifted = self.lift(plan)?;
        self.domain.localize(lifted)
    }

    /// Lifts a node's input, and restates the node's expressions so that they do not mention the outer query.
    fn lift_for(&mut self, input: &LogicalPlan, exprs: Vec<Expr>) -> Result<(Lifted, Vec<Expr>)> {
        if !exprs.iter().any(|expr| self.domain.is_mentioned_in(expr)) {
            return Ok((self.lift(input)?, exprs));
        }
        let localized = self.localize(input)?;
        let exprs = exprs.into_iter().map(|expr| localized.restate(expr)).try_collect()?;
        Ok((localized.into(), exprs))
    }

    /// Makes each condition compare the outer row with one of the returned columns, or with none of the plan's.
    /// All the rows with equal values in those columns then pass or fail together.
    fn keyed(&mut self, mut lifted: Lifted) -> Result<(Lifted, Vec<FieldRef>)> {
        let inner = lifted.plan.names();
        let is_inner = |column: &&datafusion_common::Column| inner.contains(column.name.as_str());
        let is_outer = |expr: &Expr| !expr.column_refs().iter().any(is_inner);
        let (mut keys, mut conditions) = (Vec::new(), Vec::new());
        for condition in &lifted.conditions {
            let (outer_side, op, inner_side) = match condition {
                _ if is_outer(condition) => {
                    conditions.push(condition.clone());
                    continue;
                }
                Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Eq | Operator::IsNotDistinctFrom), right }) => {
                    if is_outer(left) {
                        (left, *op, right)
                    } else {
                        (right, *op, left)
                    }
                }
                _ => break,
            };
            if !is_outer(outer_side) || !inner_side.column_refs().iter().all(is_inner) {
                break;
            }
            let ty = inner_side.get_type(lifted.plan.logical().schema().as_ref())?;
            let inner_side = normalize_operand(Expr::clone(inner_side), &ty);
            let name =
                inner_side.try_as_col().map_or_else(|| format!("key#{}", fresh_id()), |column| column.name.clone());
            let key = Arc::new(Field::new(name, ty, true));
            conditions.push(binary_expr(Expr::clone(outer_side), op, column(&key)));
            keys.push((inner_side, key));
        }
        if conditions.len() < lifted.conditions.len() {
            let localized = self.domain.localize(lifted)?;
            let keys = localized.columns.clone();
            return Ok((localized.into(), keys));
        }
        let fields = keys.iter().map(|(_, key)| Arc::clone(key)).unique().collect();
        lifted.plan.extend(keys.into_iter().filter(|(expr, _)| expr.try_as_col().is_none()).collect())?;
        Ok((Lifted { plan: lifted.plan, conditions }, fields))
    }

    fn projection(&mut self, projection: &Projection) -> Result<Lifted> {
        let (mut lifted, exprs) = self.lift_for(&projection.input, unaliased(&projection.expr))?;
        let fields = projection.schema.fields();
        // A sort is lifted away, so a LIMIT further up needs its keys.
        let order = order_of(&projection.input);
        let sorted_by: HashSet<_> = order.iter().flat_map(|key| key.expr.column_refs()).map(|it| &it.name).collect();
        let keys = lifted.plan.fields().iter().filter(|field| sorted_by.contains(field.name())).cloned();
        let carried = needed_fields(&lifted).into_iter().chain(keys).unique();
        let carried = carried.filter(|field| fields.find(field.name()).is_none()).collect_vec();
        let carried = carried.into_iter().map(|field| (column(&field), field));
        lifted.plan.project(exprs.into_iter().zip(fields.iter().cloned()).chain(carried))?;
        Ok(lifted)
    }

    fn join(&mut self, join: &Join) -> Result<Lifted> {
        let (kept, other, join_type) = match join.join_type {
            JoinType::Full => return self.full_join(join),
            JoinType::Right => (&join.right, &join.left, JoinType::Left),
            join_type => (&join.left, &join.right, join_type),
        };
        let (mut kept, Lifted { plan: other, conditions: mut correlated }) = (self.lift(kept)?, self.lift(other)?);
        let mut conditions = self.take_correlated(join.filter.as_ref(), &mut correlated);
        if join_type == JoinType::Inner {
            kept.conditions.append(&mut correlated);
        } else if !correlated.is_empty() {
            let localized = self.domain.localize(kept)?;
            conditions.extend(
                correlated.into_iter().map(|condition| localized.restate(condition)).collect::<Result<Vec<_>>>()?,
            );
            kept = localized.into();
        }
        kept.plan.join(other, join_type, conditions)?;
        Ok(kept)
    }

    fn full_join(&mut self, join: &Join) -> Result<Lifted> {
        let (mut left, right) = (self.localize(&join.left)?, self.localize(&join.right)?);
        let mut conditions = left.same_outer_values(&right);
        conditions.extend(join.filter.clone().map(|filter| left.restate(filter)).transpose()?);
        left.plan.join(right.plan, JoinType::Full, conditions)?;
        let either =
            |(left, right)| Ok((when(column(left).is_null(), column(right)).otherwise(column(left))?, twin(left)));
        let merged = left.columns.iter().zip(&right.columns).map(either).collect::<Result<Vec<_>>>()?;
        left.columns = merged.iter().map(|(_, field)| Arc::clone(field)).collect();
        left.plan.extend(merged)?;
        Ok(left.into())
    }

    /// Aggregates for each outer row. An outer row for which there is no input gets no group, even with no `keys`.
    pub fn group(&mut self, input: &LogicalPlan, keys: &[FieldRef], calls: Vec<(Expr, FieldRef)>) -> Result<Lifted> {
        let (calls, fields): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let (lifted, calls) = self.lift_for(input, calls)?;
        let (mut lifted, more_keys) = self.keyed(lifted)?;
        // The sort was lifted away, and `array_agg` and its kin show the order of their rows.
        if calls.iter().any(|call| matches!(call, Expr::AggregateFunction(call) if call.func.name() == "collect_list"))
        {
            lifted.plan.sort(order_of(input));
        }
        lifted.plan.aggregate(keys.iter().chain(&more_keys), calls.into_iter().zip(fields).collect())?;
        Ok(lifted)
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> Result<Lifted> {
        let (keys, fields) = aggregate.schema.fields().split_at(aggregate.group_expr.len());
        let calls = unaliased(&aggregate.aggr_expr);
        if !keys.is_empty() {
            return self.group(&aggregate.input, keys, calls.into_iter().zip(fields.iter().cloned()).collect());
        }
        let found = fields.iter().map(twin).collect_vec();
        let groups = self.group(&aggregate.input, &[], calls.iter().cloned().zip(found.iter().cloned()).collect())?;
        let mut all = self.domain.read()?;
        let conditions = groups.conditions.into_iter().map(|condition| all.restate(condition)).try_collect()?;
        all.plan.join(groups.plan, JoinType::Left, conditions)?;
        let values: Vec<Expr> =
            calls.iter().zip(&found).map(|(call, found)| or_value_on_no_rows(call, found)).try_collect()?;
        all.plan.extend(values.into_iter().zip(fields.iter().cloned()).collect())?;
        Ok(all.into())
    }

    fn window(&mut self, window: &Window) -> Result<Lifted> {
        let (lifted, mut calls) = self.lift_for(&window.input, unaliased(&window.window_expr))?;
        let (mut lifted, keys) = self.keyed(lifted)?;
        for call in &mut calls {
            if let Expr::WindowFunction(function) = call {
                let partition_by = &mut function.params.partition_by;
                *partition_by = keys.iter().map(column).chain(partition_by.drain(..)).unique().collect();
            }
        }
        let fields = &window.schema.fields()[window.input.schema().fields().len()..];
        lifted.plan.window(calls.into_iter().zip(fields.iter().cloned()).collect())?;
        Ok(lifted)
    }

    fn limit(&mut self, limit: &Limit) -> Result<Lifted> {
        let order = order_of(&limit.input);
        let lifted = self.lift(&limit.input)?;
        let (mut lifted, keys) = self.keyed(lifted)?;
        let number = number_rows(self.functions.context, keys.iter().map(column).collect(), order, &mut lifted.plan)?;
        let count = |count: &Option<Box<Expr>>| i64::try_from(count.as_ref()?.as_literal()?.clone()).ok();
        let as_int = |count: i64| lit(i32::try_from(count).unwrap_or(i32::MAX));
        let skip = count(&limit.skip).unwrap_or(0);
        let last = count(&limit.fetch).map(|fetch| number.expr().lt_eq(as_int(skip.saturating_add(fetch))));
        lifted.plan.filter(last.into_iter().chain((skip > 0).then(|| number.expr().gt(as_int(skip)))).collect());
        Ok(lifted)
    }

    /// Each input with exactly its own columns, and then the outer values.
    fn branches<'p>(&mut self, inputs: impl IntoIterator<Item = &'p LogicalPlan>) -> Result<Vec<Localized>> {
        let branch = |input: &LogicalPlan| {
            let mut branch = self.localize(input)?;
            branch.plan.keep(input.schema().fields().iter().chain(&branch.columns))?;
            Ok(branch)
        };
        inputs.into_iter().map(branch).collect()
    }

    fn union(&mut self, inputs: Vec<&LogicalPlan>) -> Result<Lifted> {
        let mut branches = self.branches(inputs)?;
        let plan = Plan::union(branches.iter().map(|branch| branch.plan.clone()).collect());
        Ok(Localized { plan, ..branches.swap_remove(0) }.into())
    }

    /// One recursion serves all the outer rows, and each of its rows carries the outer values that it is for.
    fn recursion(&mut self, recursion: &Recursion, inputs: Vec<&LogicalPlan>) -> Result<Lifted> {
        if self.domain.changes_by_round() {
            return Err(Error::unsupported("a recursive query that names a column in the step of another"));
        }
        let mut branches = self.branches(inputs)?;
        let columns = branches[0].columns.iter().map(twin).collect_vec();
        let recursion = Recursion { fields: [&recursion.fields[..], &columns].concat(), ..recursion.clone() };
        let plan =
            Node::Recursion(recursion).over_all(branches.iter().map(|it| it.plan.logical().clone()).collect())?;
        Ok(Localized { plan: plan.into(), columns, ..branches.swap_remove(0) }.into())
    }

    fn generate(&mut self, generate: &Generate, input: &LogicalPlan) -> Result<Lifted> {
        let (mut lifted, values) =
            self.lift_for(input, generate.sources.iter().map(|it| it.value.clone()).collect())?;
        let sources = generate.sources.iter().zip(values).map(|(source, value)| source.with_value(value)).collect();
        lifted.plan.push(Node::Generate(Generate { sources, ..generate.clone() }))?;
        Ok(lifted)
    }

    fn expand(&mut self, expand: &Expand, input: &LogicalPlan) -> Result<Lifted> {
        let mut lifted = self.lift(input)?;
        let carried = needed_fields(&lifted).into_iter().filter(|field| !expand.fields.contains(field)).collect_vec();
        let extended = |projection: &Vec<Expr>| projection.iter().cloned().chain(carried.iter().map(column)).collect();
        let projections = expand.projections.iter().map(extended).collect();
        lifted.plan.push(Node::Expand(Expand { projections, fields: [&expand.fields[..], &carried].concat() }))?;
        Ok(lifted)
    }

    fn shared(&mut self, Shared { source, columns }: &Shared) -> Result<Lifted> {
        if !self.shared.contains_key(&source.id) {
            let Lifted { plan, conditions } = self.lift(&source.plan)?;
            self.shared
                .insert(source.id, (SharedPlan::new(&source.name, plan.into_logical(), source.sharing), conditions));
        }
        let (source, conditions) = self.shared[&source.id].clone();
        let needed = needed_fields(&Lifted { plan: source.plan.clone().into(), conditions: conditions.clone() });
        let carried = needed.iter().filter(|field| columns.iter().all(|(name, _)| name != field.name()));
        let columns =
            columns.iter().cloned().chain(carried.map(|field| (field.name().clone(), twin(field)))).collect_vec();
        let renamed = columns.iter().map(|(name, field)| (name.clone(), column(field))).collect();
        let conditions = conditions.into_iter().map(|condition| substitute(condition, &renamed)).try_collect()?;
        Ok(Lifted { plan: Plan::read(&source, columns)?, conditions })
    }
}

/// The keys by which a plan's rows are sorted.
fn order_of(plan: &LogicalPlan) -> Vec<SortExpr> {
    match plan {
        LogicalPlan::Sort(sort) => sort.expr.clone(),
        LogicalPlan::Limit(_) | LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => order_of(plan.inputs()[0]),
        _ => Vec::new(),
    }
}

fn unaliased(exprs: &[Expr]) -> Vec<Expr> {
    exprs.iter().map(|expr| expr.clone().unalias()).collect()
}

/// The plan's own columns that its conditions mention.
fn needed_fields(lifted: &Lifted) -> Vec<FieldRef> {
    let mentioned: HashSet<_> =
        lifted.conditions.iter().flat_map(Expr::column_refs).map(|column| &column.name).collect();
    lifted.plan.fields().iter().filter(|field| mentioned.contains(field.name())).cloned().collect()
}

/// Turns `(k AND a) OR (k AND b)` into the conjuncts `k` and `a OR b`, so that `k` can be a join's key.
fn common_conjuncts(condition: Expr) -> Vec<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) = &condition else { return vec![condition] };
    let conjuncts =
        |side: &Expr| split_conjunction_owned(side.clone()).into_iter().flat_map(common_conjuncts).collect_vec();
    let (left, right) = (conjuncts(left), conjuncts(right));
    let mut common =
        left.iter().filter(|conjunct| right.contains(conjunct) && !conjunct.is_volatile()).cloned().collect_vec();
    if common.is_empty() {
        return vec![condition];
    }
    let rest =
        |side: Vec<Expr>| crate::plan::all_of(side.into_iter().filter(|conjunct| !common.contains(conjunct)).collect());
    if let (Some(left), Some(right)) = (rest(left), rest(right)) {
        common.push(left.or(right));
    }
    common
}
