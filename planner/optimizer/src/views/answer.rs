//! Answers one block of a query from the rows of one view.
//!
//! The answer is the same because:
//!
//! 1. Each of the view's tables is paired with one of the query's, and both read all of it.
//! 2. The query's conditions imply the view's, so the view has every row that the query needs, as often.
//! 3. Each condition of the query that the view's do not imply is applied to the view's columns. If the view has
//!    groups, those are its keys, so that a group passes or fails as each of its rows would.
//! 4. The view's groups are the query's, or each lies within one of those and its calls can be [rolled up](RollUp).

use std::collections::HashMap;

use datafusion_common::JoinType;
use datafusion_expr::{Expr, LogicalPlan, Operator};
use itertools::Itertools;
use skep_common::{Error, Result};
use skep_functions::{FunctionContext, can_fail};
use skep_plan::logical::{Expand, Node, Scan, ScanFiles};

use super::Declined;
use super::block::{Block, Grouping, Named};
use super::equivalence::Equivalence;
use super::implication::{as_comparison, implies};
use super::roll_up::RollUp;
use super::stored_values::StoredValues;
use crate::text::expr_text;
use crate::tree::{Names, aggregate, as_scan, column, filter, join, named, output_names, project, read_by, reads_only};

/// The ways of pairing tables that are tried, where a query joins one to itself.
const MOST_PAIRINGS: usize = 4096;

/// Whether each of the view's groups is one stored row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Groups {
    Whole,
    InParts,
}

/// A view's rows, in a plan with a column for each output of its block.
#[derive(Clone, Copy)]
pub(super) struct ViewRows<'a> {
    pub block: &'a Block,
    pub plan: &'a LogicalPlan,
    pub groups: Groups,
}

/// A plan that gives the query's outputs.
pub(super) fn answer(query: &Block, view: ViewRows, context: &FunctionContext) -> Result<LogicalPlan, Declined> {
    let own = view.block.relations.iter().filter_map(as_scan).collect_vec();
    let partners = |scan: &&Scan| {
        let same_table = |relation: &LogicalPlan| as_scan(relation).is_some_and(|other| is_same_table(scan, other));
        query.relations.iter().positions(same_table).collect_vec()
    };
    let pairings = own.iter().map(partners).multi_cartesian_product().take(MOST_PAIRINGS);
    let mut reason = None;
    for pairing in pairings.filter(|pairing| pairing.iter().all_unique()) {
        match answer_paired(query, view, &pairing, context) {
            Ok(plan) => return Ok(plan),
            Err(declined) => reason = reason.or(Some(declined)),
        }
    }
    Err(reason.unwrap_or(Declined::TablesDiffer))
}

fn is_same_table(a: &Scan, b: &Scan) -> bool {
    a.table.id == b.table.id && a.table.all_columns().eq(b.table.all_columns())
}

/// `pairing` has, for each of the view's relations, the position of the query's.
fn answer_paired(
    query: &Block,
    view: ViewRows,
    pairing: &[usize],
    context: &FunctionContext,
) -> Result<LogicalPlan, Declined> {
    let mut names = HashMap::new();
    for (own, &position) in view.block.relations.iter().zip(pairing) {
        match as_scan(&query.relations[position]) {
            Some(scan) if !scan.hints.is_empty() && view.groups == Groups::Whole => return Err(Declined::Hinted),
            Some(Scan { sample: None, files: ScanFiles::Present, .. }) => {}
            _ => return Err(Declined::PartOfTable),
        }
        names.extend(output_names(own).zip(output_names(&query.relations[position])));
    }
    let others = query.relations.iter().enumerate().filter(|(position, _)| !pairing.contains(position));
    let others = others.map(|(_, relation)| relation).collect_vec();
    let matched = Match {
        query,
        view: &view.block.renamed(&names)?,
        rows: view.plan,
        other_columns: others.iter().flat_map(|relation| output_names(relation)).map(String::from).collect(),
        others,
        equivalence: Equivalence::of(&query.equalities),
    };
    matched.plan(view.groups, context)
}

/// A query and a view whose columns have the same names.
struct Match<'a> {
    query: &'a Block,
    view: &'a Block,
    rows: &'a LogicalPlan,
    /// The query's relations that the view does not cover.
    others: Vec<&'a LogicalPlan>,
    other_columns: Names,
    /// The query's.
    equivalence: Equivalence,
}

impl Match<'_> {
    fn plan(&self, groups: Groups, context: &FunctionContext) -> Result<LogicalPlan, Declined> {
        self.require_all_rows()?;
        if self.view.grouping.is_some() && self.query.grouping.is_none() {
            return Err(Declined::NotGrouped);
        }
        let calls: Names = self.view.grouping.iter().flat_map(|it| &it.calls).map(|(name, _)| name.clone()).collect();
        let per_row = self.stored(|output| read_by([output]).is_disjoint(&calls))?;
        let values = StoredValues::new(&per_row, &self.other_columns, &self.equivalence)?;
        let conditions = self.remaining_conditions(&per_row, &values)?;
        let is_narrowed = !conditions.is_empty() || !self.others.is_empty();
        let joined = self
            .others
            .iter()
            .try_fold(self.rows.clone(), |rows, &other| join(JoinType::Inner, rows, other.clone(), Vec::new()));
        let rows = filter(joined?, conditions)?;
        let Some(grouping) = &self.query.grouping else { return outputs(rows, &self.query.outputs, &values) };
        let Some(stored) = &self.view.grouping else {
            let call = |(name, call): &Named| Ok((name.clone(), express_arguments(call, &values)?));
            let calls = grouping.calls.iter().map(call).collect::<Result<_, Declined>>()?;
            return self.grouped(rows, grouping, &values, calls, Vec::new());
        };
        // With no keys there is a group even of no rows.
        if stored.keys.is_empty() && (is_narrowed || !grouping.keys.is_empty()) {
            return Err(Declined::OtherGroups);
        }
        if groups == Groups::Whole && self.has_same_groups(grouping, stored)? {
            match self.as_stored(rows.clone(), grouping, stored, &values) {
                Err(_) if stored.having.is_empty() => {}
                outcome => return outcome,
            }
        }
        if !stored.having.is_empty() {
            return Err(Declined::OtherGroups);
        }
        let measures = self.stored(|output| output.try_as_col().is_some_and(|it| calls.contains(&it.name)))?;
        let keys = (!stored.keys.is_empty()).then_some(&values);
        let (calls, results) = RollUp::new(&measures, keys, &self.equivalence, context)?.of_all(&grouping.calls)?;
        self.grouped(rows, grouping, &values, calls, results)
    }

    /// Those of the view's columns whose outputs are wanted, each after what it holds.
    fn stored(&self, is_wanted: impl Fn(&Expr) -> bool) -> Result<Vec<(Expr, Expr)>> {
        let columns =
            self.view.outputs.iter().zip(output_names(self.rows)).filter(|((_, output), _)| is_wanted(output));
        columns.map(|((_, output), name)| Ok((self.view.spelled_out(output)?, column(name)))).collect()
    }

    /// What is known of each of a block's rows, in canonical form.
    fn premises(&self, block: &Block) -> Result<Vec<Expr>> {
        let not_null = block.equalities.iter().map(|(name, _)| column(name).is_not_null());
        block.filters.iter().cloned().chain(not_null).map(|premise| self.equivalence.canonical(&premise)).collect()
    }

    fn require_all_rows(&self) -> Result<(), Declined> {
        if let Some((left, right)) = self.view.equalities.iter().find(|(a, b)| !self.equivalence.equates(a, b)) {
            return Err(Declined::FewerRows(expr_text(&column(left).eq(column(right)))));
        }
        let premises = self.premises(self.query)?;
        for condition in &self.view.filters {
            if !implies(&premises, &self.equivalence.canonical(condition)?) {
                return Err(Declined::FewerRows(expr_text(condition)));
            }
        }
        Ok(())
    }

    /// The query's conditions that the view's rows have not passed already.
    fn remaining_conditions(&self, per_row: &[(Expr, Expr)], values: &StoredValues) -> Result<Vec<Expr>, Declined> {
        // The query's own equalities do not hold until these conditions have run.
        let in_view = Equivalence::of(&self.view.equalities);
        let unfiltered = StoredValues::new(per_row, &self.other_columns, &in_view)?;
        let mut conditions = Vec::new();
        for (left, right) in self.query.equalities.iter().filter(|(a, b)| !in_view.equates(a, b)) {
            conditions.push(unfiltered.express(&column(left))?.eq(unfiltered.express(&column(right))?));
        }
        let premises = self.premises(self.view)?;
        for condition in &self.query.filters {
            if reads_only(condition, &self.other_columns) {
                conditions.push(condition.clone());
            } else if !implies(&premises, &self.equivalence.canonical(condition)?) {
                let on_equal_columns = |lack| if can_fail(condition) { Err(lack) } else { values.express(condition) };
                conditions.push(unfiltered.express(condition).or_else(on_equal_columns)?);
            }
        }
        Ok(conditions)
    }

    /// Whether no two of the view's groups that pass the query's conditions fall in one of the query's.
    fn has_same_groups(&self, grouping: &Grouping, stored: &Grouping) -> Result<bool> {
        let canonical = |keys: &[Named]| -> Result<Vec<Expr>> {
            keys.iter().map(|(_, key)| self.equivalence.canonical(key)).collect()
        };
        let mut fixed = canonical(&grouping.keys)?;
        for premise in self.premises(self.query)? {
            fixed.extend(as_comparison(&premise).filter(|(_, op, _)| *op == Operator::Eq).map(|(key, ..)| key.clone()));
        }
        Ok(self.others.is_empty()
            && grouping.sets.is_empty()
            && grouping.keys.is_empty() == stored.keys.is_empty()
            && canonical(&stored.keys)?.iter().all(|key| fixed.contains(key)))
    }

    /// Takes each stored group as one of the query's.
    fn as_stored(
        &self,
        rows: LogicalPlan,
        grouping: &Grouping,
        stored: &Grouping,
        per_row: &StoredValues,
    ) -> Result<LogicalPlan, Declined> {
        let canonical = |block: &Block, expr: &Expr| self.equivalence.canonical_with_calls(&block.spelled_out(expr)?);
        // Nor may the query split one.
        let stored_keys: Vec<_> = stored.keys.iter().map(|(_, key)| self.equivalence.canonical(key)).try_collect()?;
        for (_, key) in &grouping.keys {
            if !stored_keys.contains(&self.equivalence.canonical(key)?) {
                per_row.express(key)?;
            }
        }
        let wanted: Vec<_> = grouping.having.iter().map(|it| canonical(self.query, it)).try_collect()?;
        let passed: Vec<_> = stored.having.iter().map(|it| canonical(self.view, it)).try_collect()?;
        if let Some(condition) = passed.iter().find(|condition| !implies(&wanted, condition)) {
            return Err(Declined::FewerRows(expr_text(condition)));
        }
        let values = StoredValues::new(&self.stored(|_| true)?, &self.other_columns, &self.equivalence)?;
        let remaining = wanted.iter().filter(|condition| !implies(&passed, condition));
        let rows = filter(rows, remaining.map(|condition| values.express(condition)).try_collect()?)?;
        let spelled_out = |(name, output): &Named| Ok((name.clone(), self.query.spelled_out(output)?));
        outputs(rows, &self.query.outputs.iter().map(spelled_out).collect::<Result<Vec<_>>>()?, &values)
    }

    /// Groups by the query's keys. `results` makes the query's calls out of `calls`, unless those are the same.
    fn grouped(
        &self,
        rows: LogicalPlan,
        grouping: &Grouping,
        values: &StoredValues,
        calls: Vec<Named>,
        results: Vec<Named>,
    ) -> Result<LogicalPlan, Declined> {
        let aliased = |parts: Vec<Named>| parts.into_iter().map(|(name, expr)| named(expr, &name));
        let keys = grouping
            .keys
            .iter()
            .map(|(name, key)| Ok::<_, Declined>((name.clone(), values.express(key)?)))
            .try_collect()?;
        let arguments = read_by(calls.iter().map(|(_, call)| call));
        let arguments = output_names(&rows).filter(|name| arguments.contains(*name)).map(column).collect_vec();
        let key_columns = grouping.keys.iter().map(|(name, _)| column(name)).collect_vec();
        let mut keyed = project(rows.clone(), aliased(keys).chain(arguments.clone()).collect())?;
        if !grouping.sets.is_empty() {
            let of_set = |keys: &Vec<Expr>| {
                keys.iter().map(|key| values.express(key)).chain(arguments.iter().cloned().map(Ok)).collect()
            };
            let projections = grouping.sets.iter().map(of_set).collect::<Result<_, Declined>>()?;
            let fields = keyed.schema().fields().to_vec();
            keyed = Node::Expand(Expand { projections, fields }).over(rows).map_err(Error::from)?;
        }
        let mut groups = aggregate(keyed, key_columns.clone(), aliased(calls).collect())?;
        if !results.is_empty() {
            groups = project(groups, key_columns.into_iter().chain(aliased(results)).collect())?;
        }
        Ok(project(filter(groups, grouping.having.clone())?, aliased(self.query.outputs.clone()).collect())?)
    }
}

fn outputs(rows: LogicalPlan, outputs: &[Named], values: &StoredValues) -> Result<LogicalPlan, Declined> {
    let exprs = outputs.iter().map(|(name, output)| values.express(output).map(|expr| named(expr, name)));
    Ok(project(rows, exprs.try_collect()?)?)
}

/// The same call over the view's columns.
pub(super) fn express_arguments(call: &Expr, values: &StoredValues) -> Result<Expr, Declined> {
    let Expr::AggregateFunction(mut call) = call.clone() else { return Err(Error::internal(call).into()) };
    for argument in call.params.args.iter_mut().chain(call.params.filter.as_deref_mut()) {
        *argument = values.express(argument)?;
    }
    Ok(Expr::AggregateFunction(call))
}
