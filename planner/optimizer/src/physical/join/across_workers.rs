//! Makes the operators for a join that must shuffle among workers.

use itertools::Itertools;
use skep_cluster::Destination;
use skep_common::Result;
use skep_operators::join::{AdaptiveJoin, KeyFilter, OwnShare, Role, Skew, SkewShuffle};
use skep_operators::{Receive, Routing};

use super::build::Inputs;
use super::choose::SKEW;
use super::{Choice, Declined, Side, other};
use crate::explain::list_text;
use crate::physical::placement::Reach;
use crate::physical::{Planned, Planner};

impl<'a> Planner<'a> {
    /// Whether the held side is small enough to filter the other, though it cannot be joined on every worker.
    pub(super) fn filters_across_workers(&self, Choice { join, streamed, .. }: &Choice<'a>) -> Result<bool> {
        Ok(self.placement.reach == Reach::Workers
            && !self.has_one_reducer(&join.keys)
            && self.is_worth_broadcasting(join, other(*streamed), self.workers())
            && self.skew_across_workers(join, *streamed)?.declared.is_empty())
    }

    pub(super) fn join_across_workers(
        &self,
        inputs: Inputs,
        filters: Vec<KeyFilter>,
        why: &mut String,
        declined: &mut Vec<(&'static str, Declined)>,
    ) -> Result<Planned> {
        let skew = self.skew_across_workers(&inputs.choice.join, inputs.choice.streamed)?;
        let shuffled_keys = inputs.shuffled_keys();
        if skew.declared.is_empty() {
            declined.push((SKEW, Declined::NoHotKeysKnown));
        } else if shuffled_keys.is_some() {
            declined.push((SKEW, Declined::AlreadyShuffled));
        } else {
            *why = "the join must shuffle, so the keys that are declared or sampled as hot are spread".into();
            return self.skew_join_across_workers(inputs, skew);
        }
        let positions = shuffled_keys.unwrap_or_else(|| (0..inputs.choice.join.keys.len()).collect());
        let inputs = if filters.is_empty() { inputs } else { self.filtered_by_held(inputs, filters, &positions)? };
        self.common_join(inputs, Some(positions))
    }

    /// Leaves the held side as a shuffle by the keys in these positions would.
    fn filtered_by_held<'c, 'p>(
        &self,
        mut inputs: Inputs<'c, 'p>,
        filters: Vec<KeyFilter>,
        positions: &[usize],
    ) -> Result<Inputs<'c, 'p>> {
        let side = other(inputs.choice.streamed);
        let keys = inputs.choice.join.keys.iter().map(|key| key.sides[side].clone()).collect_vec();
        let dealt_keys = positions.iter().map(|&position| keys[position].clone()).collect_vec();
        let [streamed, held] = inputs.planned;
        let (schema, dealt_by, workers) = (held.schema(), held.lower_all(&dealt_keys)?, self.workers());
        let share = OwnShare { keys: held.lower_all(&keys)?, filters, dealt_by: dealt_by.clone(), worker: 0, workers };
        let share = self.broadcast(held)?.then("Own Share", share, schema);
        let share = share.described("of the rows, once all their keys filter the other side");
        let held =
            share.shuffle(Routing::Hash(dealt_by), self.shuffle_partitions, &format!("by {}", list_text(&dealt_keys)));
        inputs.planned = [streamed, Planned { hashed_on: vec![dealt_keys], ..held }];
        Ok(inputs)
    }

    /// Each worker then has a whole join of its own, and spreads the same keys over its threads.
    fn skew_join_across_workers(&self, mut inputs: Inputs, skew: Skew) -> Result<Planned> {
        let (keys, sides, [streamed, held]) = (&inputs.choice.join.keys, inputs.sides(), inputs.planned);
        let deal = |input: Planned, side: Side, role| {
            let keys = keys.iter().map(|key| &key.sides[side]).collect_vec();
            let head = SkewShuffle { keys: input.lower_all(keys.iter().copied())?, side: role, skew: skew.clone() };
            let dealt = self.send(input, head, Destination::Workers)?.read_by("Shuffle", Receive, 1);
            Result::<_>::Ok(dealt.described(format!("by {}, but for the hot keys", list_text(keys))))
        };
        inputs.planned = [deal(streamed, sides[0], Role::Streamed)?, deal(held, sides[1], Role::Held)?];
        inputs.join(SKEW, self.shuffle_partitions, |spec| AdaptiveJoin {
            spec,
            broadcast_bytes: None,
            filters: Vec::new(),
            skew,
        })
    }
}
