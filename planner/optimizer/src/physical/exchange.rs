//! The steps that change which partition a row is in.

use datafusion_expr::{Expr, LogicalPlan};
use datafusion_physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_analyzer::nodes::Shared;
use skep_common::Result;
use skep_operators::{Fold, Gather, Routing, Shuffle, Spool};

use super::placement::Reach;
use super::{Planned, Planner, Request};
use crate::explain::{counted, list_text};
use crate::tree::{column, name_set};

impl Planned {
    /// At most `count` partitions.
    pub(super) fn fold(self, count: usize) -> Self {
        let schema = self.schema();
        if self.partitions() <= count { self } else { Self::new("Fold", Fold, vec![self], schema, count).hidden() }
    }

    pub(super) fn shuffle(self, routing: Routing, count: usize, how: &str) -> Self {
        let schema = self.schema();
        Self::new("Shuffle", Shuffle(routing), vec![self], schema, count)
            .described(format!("{how}, into {}", counted(count, "partition")))
    }
}

impl<'a> Planner<'a> {
    pub(super) fn gather(&self, input: Planned) -> Result<Planned> {
        let (schema, input) = (input.schema(), self.off_workers(input)?);
        Ok(if input.partitions() == 1 { input } else { Planned::new("Gather", Gather, vec![input], schema, 1) })
    }

    /// Whether a shuffle by these keys has only one place for all rows.
    pub(super) fn has_one_reducer(&self, keys: &[impl Sized]) -> bool {
        keys.is_empty() || self.settings().shuffle_partitions == 1
    }

    pub(super) fn shuffle_by(&self, input: Planned, keys: &[Expr]) -> Result<Planned> {
        if input.is_on_workers() && !self.has_one_reducer(keys) {
            return self.shuffle_to_workers_by(input, keys);
        }
        let routing = Routing::Hash(input.lower_all(keys)?);
        // With no key the other partitions are empty, and an aggregate would still give a row for each.
        let (how, hashed_on) = match keys {
            [] => ("with no key".into(), Vec::new()),
            _ => (format!("by {}", list_text(keys)), vec![keys.to_vec()]),
        };
        Ok(Planned { hashed_on, ..self.off_workers(input)?.shuffle(routing, self.shuffle_partitions, &how) })
    }

    pub(super) fn shuffle_to_workers_by(&self, input: Planned, keys: &[Expr]) -> Result<Planned> {
        let (lowered, how) = (input.lower_all(keys)?, format!("by {}", list_text(keys)));
        let routings = [Routing::WorkerHash(lowered.clone()), Routing::Hash(lowered)];
        Ok(Planned {
            hashed_on: vec![keys.to_vec()],
            ..self.shuffle_across(input, routings, self.shuffle_partitions, &how)?
        })
    }

    pub(super) fn spread(&self, input: Planned) -> Result<Planned> {
        match input.is_on_workers() {
            true => self.spread_to_workers(input),
            false => Ok(input.shuffle(Routing::Spread, self.shuffle_partitions, "at random")),
        }
    }

    pub(super) fn spread_to_workers(&self, input: Planned) -> Result<Planned> {
        self.shuffle_across(input, [Routing::Spread, Routing::Spread], self.shuffle_partitions, "at random")
    }

    /// Whether rows with equal keys are in one partition, and a shuffle would not add any.
    pub(super) fn needs_no_shuffle(&self, input: &Planned, keys: &[Expr]) -> bool {
        input.is_grouped_by(keys) || input.is_one_stream() && (keys.is_empty() || self.shuffle_partitions == 1)
    }

    /// Brings rows with equal keys into one partition.
    pub(super) fn bring_together(&self, input: Planned, keys: &[Expr]) -> Result<Planned> {
        match keys {
            _ if self.needs_no_shuffle(&input, keys) => Ok(input),
            [] => self.gather(input),
            _ => self.shuffle_by(input, keys),
        }
    }

    pub(super) fn plan_spool(&mut self, shared: &Shared) -> Result<Planned> {
        let plan = &self.sources.spooled[&shared.source.id];
        let rows = match self.placement.reach {
            Reach::Workers => self.plan(plan, Request::for_columns(name_set(plan)))?,
            Reach::Coordinator | Reach::Local => self.read_spool(shared, plan)?,
        };
        let sources = shared.columns.iter().map(|(from, _)| column(from)).collect_vec();
        rows.project(&shared.columns.iter().map(|(_, to)| to.name().as_str()).zip(&sources).collect_vec())
    }

    /// EXPLAIN shows a spool's plan under its first reader.
    fn read_spool(&mut self, shared: &Shared, plan: &'a LogicalPlan) -> Result<Planned> {
        let (id, mut children) = (shared.source.id, Vec::new());
        if !self.spools.contains_key(&id) {
            let source = self.plan(plan, Request::for_columns(name_set(plan)))?;
            let source = self.started_here(source)?;
            self.spools.insert(id, (Spool::new(source.step.clone()), source.step.schema()));
            children.push(source.explained);
        }
        let (spool, schema) = &self.spools[&id];
        let summary =
            format!("{}, computed {}", shared.source.name, if children.is_empty() { "above" } else { "once" });
        let mut reader =
            Planned::new("Spool", spool.reader(), Vec::new(), schema.clone(), self.threads).described(summary);
        reader.explained.children = children;
        Ok(reader)
    }
}
