//! Finds the blocks of a statement that views can answer, and takes the cheapest answer to each.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_common::ScalarValue;
use datafusion_expr::{LogicalPlan, lit};
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::ScanFiles;
use skep_tables::estimate_statistics;

use super::answer::{Groups, ViewRows, answer};
use super::block::{Block, is_inner_node};
use super::walk::{all_nodes, is_barrier, map_shared};
use super::{Declined, Definition};
use crate::Environment;
use crate::rewrite::{narrow, narrow_all};
use crate::sources::Sources;
use crate::tree::{Names, as_scan, column, map_inputs, name_set, named, project, read_by, scans};

/// Listing a file takes about as long as reading this many rows.
const ROWS_PER_FILE: f64 = 500.0;

/// An answer that costs less than this is taken without finding out what the tables would cost.
const LOW_COST: f64 = 200_000.0;

/// What became of a view.
pub type Verdict = Result<(), Declined>;

/// Rewrites plans to read views, and gives a verdict for each view. `None` if no view is used.
///
/// `is_fresh` is asked only of a view that would be used, and once.
pub fn rewrite(
    plans: Vec<LogicalPlan>,
    views: &[Arc<Definition>],
    is_fresh: &dyn Fn(&Arc<Definition>) -> Verdict,
    environment: &Environment,
) -> Result<(Option<Vec<LogicalPlan>>, Vec<Verdict>)> {
    let has_barrier = all_nodes(&plans, |_| false).any(is_barrier);
    let candidates =
        views.iter().map(|definition| Candidate { definition, freshness: None, verdict: Err(Declined::TablesDiffer) });
    let mut rewriter = Rewriter { candidates: candidates.collect(), in_use: Vec::new(), is_fresh, environment };
    let (plans, spooled) = narrow_all(plans)?;
    let plans: Vec<_> = plans.into_iter().map(|plan| rewriter.whole(plan)).try_collect()?;
    // A spool may be part of a view that hides its rows.
    let rewrite = |(id, plan)| Ok((id, if has_barrier { plan } else { rewriter.whole(plan)? }));
    let spooled = spooled.into_iter().map(rewrite).collect::<Result<HashMap<_, _>>>()?;
    let verdicts = rewriter.candidates.into_iter().map(|candidate| candidate.verdict).collect_vec();
    if verdicts.iter().all(Result::is_err) {
        return Ok((None, verdicts));
    }
    let mut done = HashMap::new();
    let link =
        |plan| map_shared(plan, &mut done, &mut |shared| Ok(spooled.get(&shared.id).unwrap_or(&shared.plan).clone()));
    Ok((Some(plans.into_iter().map(link).try_collect()?), verdicts))
}

struct Candidate<'a> {
    definition: &'a Arc<Definition>,
    freshness: Option<Verdict>,
    verdict: Verdict,
}

struct Rewriter<'a> {
    candidates: Vec<Candidate<'a>>,
    /// The candidates whose answers are themselves being rewritten.
    in_use: Vec<usize>,
    is_fresh: &'a dyn Fn(&Arc<Definition>) -> Verdict,
    environment: &'a Environment<'a>,
}

impl Rewriter<'_> {
    fn whole(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let needed = name_set(&plan);
        self.block(plan, &needed)
    }

    /// A plan with the same columns, of which those that are not `needed` may be NULL.
    fn block(&mut self, plan: LogicalPlan, needed: &Names) -> Result<LogicalPlan> {
        let is_block = is_inner_node(&plan) || plan.inputs().is_empty();
        let Some((chosen, answer)) = is_block.then(|| self.best_answer(&plan, needed)).transpose()?.flatten() else {
            return self.inputs(plan, needed);
        };
        // Another view may answer for the tables that this one does not cover.
        self.in_use.push(chosen);
        let answer = self.whole(answer)?;
        self.in_use.pop();
        let outputs = plan.schema().fields().iter().map(|field| {
            let value = if needed.contains(field.name()) {
                column(field.name())
            } else {
                lit(ScalarValue::try_from(field.data_type())?)
            };
            Ok(named(value, field.name()))
        });
        project(answer, outputs.collect::<Result<_>>()?)
    }

    fn inputs(&mut self, plan: LogicalPlan, needed: &Names) -> Result<LogicalPlan> {
        let read = read_by(&plan.expressions());
        let needed = match &plan {
            _ if is_barrier(&plan) => return Ok(plan),
            LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) => read,
            // These take their inputs' columns by position.
            _ if plan.inputs().len() > 1 && !matches!(plan, LogicalPlan::Join(_))
                || matches!(plan, LogicalPlan::Union(_)) =>
            {
                return map_inputs(plan, |input| self.whole(input));
            }
            _ => needed | &read,
        };
        map_inputs(plan, |input| self.block(input, &needed))
    }

    fn best_answer(&mut self, plan: &LogicalPlan, needed: &Names) -> Result<Option<(usize, LogicalPlan)>> {
        let tables = scans(plan).map(|scan| scan.table.id).collect_vec();
        let is_possible = |&index: &usize| {
            !self.in_use.contains(&index)
                && self.candidates[index].definition.tables.iter().all(|table| tables.contains(&table.id))
        };
        let possible = (0..self.candidates.len()).filter(is_possible).collect_vec();
        let Some(mut block) = (!possible.is_empty()).then(|| Block::of(plan)).transpose()?.flatten() else {
            return Ok(None);
        };
        block.outputs.retain(|(name, _)| needed.contains(name));
        let mut answers = Vec::new();
        for index in possible {
            match self.costed_answer(&block, self.candidates[index].definition) {
                Ok((cost, answer)) => answers.push((cost, index, answer)),
                Err(reason) => self.decline(index, reason),
            }
        }
        answers.sort_by(|(a, ..), (b, ..)| a.total_cmp(b));
        let (mut chosen, mut cost_of_tables) = (None::<(usize, LogicalPlan)>, None);
        for (cost, index, answer) in answers {
            if cost > LOW_COST && chosen.is_none() && cost_of_tables.is_none() {
                cost_of_tables = Some(self.cost(plan)?);
            }
            let verdict = match &chosen {
                Some((other, _)) => {
                    Err(Declined::AnotherIsCheaper(self.candidates[*other].definition.view.name.clone()))
                }
                None if cost_of_tables.is_some_and(|of_tables| of_tables < cost) => Err(Declined::CostsMore),
                None => self.freshness(index),
            };
            match verdict {
                Ok(()) => (self.candidates[index].verdict, chosen) = (Ok(()), Some((index, answer))),
                Err(reason) => self.decline(index, reason),
            }
        }
        Ok(chosen)
    }

    fn costed_answer(&self, query: &Block, definition: &Definition) -> Result<(f64, LogicalPlan), Declined> {
        let block = &definition.block.as_ref().ok_or(Declined::TablesDiffer)?.block;
        let rows = ViewRows { block, plan: &definition.scan(ScanFiles::Present)?, groups: Groups::Whole };
        let answer = narrow(answer(query, rows, self.environment.context)?)?;
        // To know that it is fresh, every file of its tables must be listed.
        let inputs = definition.view.build().and_then(|build| build.inputs.as_ref());
        let files: usize = inputs.iter().flat_map(|inputs| &inputs.tables).map(|table| table.files.len()).sum();
        Ok((self.cost(&answer)? + files as f64 * ROWS_PER_FILE, answer))
    }

    /// The rows in the files that the plan reads, counted again for each join that they may pass through.
    fn cost(&self, plan: &LogicalPlan) -> Result<f64> {
        // No verdict may tell of the size of what a view hides.
        let is_closed = |node: &LogicalPlan| is_barrier(node) || node.inputs().is_empty();
        let scans = all_nodes([plan], is_closed).filter(|node| as_scan(node).is_some()).collect_vec();
        let mut sources = Sources::default();
        sources.open_scans(scans.iter().copied(), self.environment)?;
        let (mut rows, mut files) = (0, 0);
        for snapshot in sources.snapshots().iter() {
            rows += estimate_statistics(snapshot, &[])?.rows;
            files += snapshot.files.len();
        }
        Ok(rows as f64 * scans.len() as f64 + files as f64 * ROWS_PER_FILE)
    }

    fn freshness(&mut self, index: usize) -> Verdict {
        let candidate = &mut self.candidates[index];
        candidate.freshness.get_or_insert_with(|| (self.is_fresh)(candidate.definition)).clone()
    }

    /// The reason that stays is that of the outermost block which has the view's tables and, like the view, groups.
    fn decline(&mut self, index: usize, reason: Declined) {
        let verdict = &mut self.candidates[index].verdict;
        match (&verdict, &reason) {
            (Err(Declined::NotGrouped), Declined::TablesDiffer) => {}
            (Err(Declined::TablesDiffer | Declined::NotGrouped), _) => *verdict = Err(reason),
            _ => {}
        }
    }
}
