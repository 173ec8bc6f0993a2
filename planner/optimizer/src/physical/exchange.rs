//! The steps that change which partition a row is in.

use datafusion_expr::Expr;
use datafusion_physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_analyzer::nodes::Shared;
use skep_common::Result;
use skep_operators::{Fold, Gather, Routing, Shuffle, Spool};

use super::{Planned, Planner, Request};
use crate::explain::list_text;
use crate::tree::{column, name_set};

impl Planned {
    pub(super) fn gather(self) -> Self {
        let schema = self.schema();
        if self.partitions() == 1 { self } else { Self::new("Gather", Gather, vec![self], schema, 1) }
    }

    /// At most `count` partitions.
    pub(super) fn fold(self, count: usize) -> Self {
        let schema = self.schema();
        if self.partitions() <= count { self } else { Self::new("Fold", Fold, vec![self], schema, count).hidden() }
    }

    pub(super) fn shuffle(self, routing: Routing, count: usize, how: &str) -> Self {
        let (schema, plural) = (self.schema(), if count == 1 { "" } else { "s" });
        Self::new("Shuffle", Shuffle(routing), vec![self], schema, count)
            .described(format!("{how}, into {count} partition{plural}"))
    }
}

impl<'a> Planner<'a> {
    pub(super) fn shuffle_by(&self, input: Planned, keys: &[Expr]) -> Result<Planned> {
        let routing = Routing::Hash(input.lower_all(keys)?);
        let how = if keys.is_empty() { "with no key".into() } else { format!("by {}", list_text(keys)) };
        Ok(Planned { hashed_on: vec![keys.to_vec()], ..input.shuffle(routing, self.shuffle_partitions, &how) })
    }

    pub(super) fn spread(&self, input: Planned) -> Planned {
        input.shuffle(Routing::Spread, self.shuffle_partitions, "at random")
    }

    /// Whether rows with equal keys are in one partition, and a shuffle would not add any.
    pub(super) fn needs_no_shuffle(&self, input: &Planned, keys: &[Expr]) -> bool {
        input.is_grouped_by(keys) || input.partitions() == 1 && (keys.is_empty() || self.shuffle_partitions == 1)
    }

    /// Brings rows with equal keys into one partition.
    pub(super) fn bring_together(&self, input: Planned, keys: &[Expr]) -> Result<Planned> {
        match keys {
            _ if self.needs_no_shuffle(&input, keys) => Ok(input),
            [] => Ok(input.gather()),
            _ => self.shuffle_by(input, keys),
        }
    }

    /// EXPLAIN shows a spool's plan under its first reader.
    pub(super) fn plan_spool(&mut self, shared: &Shared) -> Result<Planned> {
        let (id, mut children) = (shared.source.id, Vec::new());
        if !self.spools.contains_key(&id) {
            let plan = &self.sources.spooled[&id];
            let source = self.plan(plan, Request::for_columns(name_set(plan)))?;
            self.spools.insert(id, (Spool::new(source.step.clone()), source.step.schema()));
            children.push(source.explained);
        }
        let (spool, schema) = &self.spools[&id];
        let summary =
            format!("{}, computed {}", shared.source.name, if children.is_empty() { "above" } else { "once" });
        let mut reader =
            Planned::new("Spool", spool.reader(), Vec::new(), schema.clone(), self.threads).described(summary);
        reader.explained.children = children;
        let sources = shared.columns.iter().map(|(from, _)| column(from)).collect_vec();
        reader.project(&shared.columns.iter().map(|(_, to)| to.name().as_str()).zip(&sources).collect_vec())
    }
}
