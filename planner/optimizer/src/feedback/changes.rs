//! Says how a new plan differs from the running one, in the ways that are worth a new start.

use skep_plan::physical::JoinStrategy;

use super::Signature;

/// The other side is worth holding instead only if it has this many times fewer rows.
const CLEARLY_SMALLER: f64 = 2.0;

/// What was decided for one join. Pairs have the probe side first.
pub(crate) struct JoinShape {
    pub sides: [Signature; 2],
    pub rows: [f64; 2],
    pub names: [String; 2],
    pub strategy: JoinStrategy,
    pub run_time_filters: usize,
}

/// Each list has a join after those below it.
pub(super) fn join_changes(old: &[JoinShape], new: &[JoinShape]) -> Vec<String> {
    let (mut changes, mut is_reordered) = (Vec::new(), false);
    for join in new {
        let ([probe, build], [streamed, held]) = (join.sides, &join.names);
        if let Some(same) = old.iter().find(|old| old.sides == join.sides) {
            changes.extend(join.change_of_method(same));
        } else if old.iter().any(|old| old.sides == [build, probe]) {
            if join.rows[0] > CLEARLY_SMALLER * join.rows[1] {
                changes.push(format!("{held} is held instead of {streamed}"));
            }
        } else if !is_reordered {
            changes.push(format!("the joins take a new order, in which {streamed} meets {held}"));
            is_reordered = true;
        }
    }
    changes
}

impl JoinShape {
    fn change_of_method(&self, old: &Self) -> Option<String> {
        let [streamed, held] = &self.names;
        // A conditional join holds a small side by itself.
        let adapts = old.strategy == JoinStrategy::Conditional && self.strategy == JoinStrategy::Map;
        if old.strategy != self.strategy && !adapts {
            return Some(format!("{streamed} meets {held} in a {} instead of a {}", self.strategy, old.strategy));
        }
        (self.run_time_filters > old.run_time_filters).then(|| format!("the keys of {held} filter {streamed}"))
    }
}
