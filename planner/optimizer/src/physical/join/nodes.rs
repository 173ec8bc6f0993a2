//! Makes the nodes for a chosen join strategy.

use arrow::datatypes::SchemaRef;
use datafusion_common::JoinType;
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Expr, Join, LogicalPlan};
use itertools::Itertools;
use skep_common::Result;
use skep_plan::physical::{
    self, Clue, Expression, JoinInput, JoinMethod, JoinNotes, JoinStrategy, Keeping, Kind, Operator, Role,
};

use super::across_workers::{filters_across_workers, join_across_workers};
use super::choose::{Choice, Strategy, conditional_limit};
use super::key_filters::plant_key_filters;
use super::no_key::pairing_of;
use super::skew::skew_of;
use super::{Declined, EquiJoin, Key, LEFT, Side, other};
use crate::feedback::JoinShape;
use crate::physical::Request;
use crate::physical::buckets::{BucketOrder, BucketRequest};
use crate::physical::checkpoints::{checked, checked_if_shuffled};
use crate::physical::exchange::{shuffle_at_random, shuffle_by, shuffle_to_workers_by};
use crate::physical::network::{broadcast, off_workers};
use crate::physical::parallelism::Parallelism;
use crate::physical::planned::{Planned, schema_of};
use crate::physical::planner::Planner;
use crate::tree::{Names, output_names, read_by, scans};

/// Joins with fewer probe rows than this are not worth dealing those rows to more threads.
const FEW_PAIRS: f64 = 1e6;

/// The planned inputs of a join, probe side first, as its operators take them.
pub(super) struct Inputs<'c, 'a> {
    pub choice: &'c Choice<'a>,
    pub planned: [Planned; 2],
    wanted: Names,
}

impl Inputs<'_, '_> {
    pub fn sides(&self) -> [Side; 2] {
        [self.choice.probe, other(self.choice.probe)]
    }

    /// The columns with these names, and where each comes from.
    fn locate(&self, names: &Names, roles: &[Role]) -> (SchemaRef, Vec<(Role, usize)>) {
        let inputs = [Role::Probe, Role::Build].into_iter().zip(&self.planned).filter(|(role, _)| roles.contains(role));
        let columns = inputs.flat_map(|(role, input)| {
            let fields = input.schema().fields().to_vec().into_iter().enumerate();
            fields.filter(|(_, field)| names.contains(field.name())).map(move |(index, field)| (field, (role, index)))
        });
        let (fields, places): (Vec<_>, _) = columns.unzip();
        (schema_of(fields), places)
    }

    fn spec(&self, keys: &[Key], residual: Vec<Expr>) -> (Box<physical::Join>, SchemaRef) {
        let join = &self.choice.join;
        let both = [Role::Probe, Role::Build];
        let input = |side: Side| JoinInput {
            keys: Expression::all(keys.iter().map(|key| &key.sides[side])),
            sought: Expression::all(self.choice.search.iter().flat_map(|it| &it.operands).map(|pair| &pair[side])),
            preserved: join.preserved(side),
        };
        let residual = conjunction(residual).map(|predicate| {
            let (_, columns) = self.locate(&read_by([&predicate]), &both);
            (predicate.into(), columns)
        });
        let left = [if self.choice.probe == LEFT { Role::Probe } else { Role::Build }];
        let (schema, output) = self.locate(&self.wanted, if join.outputs_pairs() { &both } else { &left });
        let null_safe = keys.iter().map(|key| key.null_safe).collect();
        let spec = physical::Join {
            inputs: self.sides().map(input),
            null_safe,
            residual,
            search: self.choice.search.as_ref().map(|it| it.search.clone()),
            pairs: join.outputs_pairs(),
            output,
        };
        (Box::new(spec), schema)
    }

    /// Joins on all keys.
    pub fn join(self, strategy: JoinStrategy, method: JoinMethod, partitions: usize) -> Planned {
        let join = &self.choice.join;
        let (spec, schema) =
            match (join.keys.is_empty() && self.choice.search.is_none()).then(|| join.passing_key()).flatten() {
                Some((key, residual)) => self.spec(&[key], residual),
                None => self.spec(&join.keys, join.residual.clone()),
            };
        Planned::new(Kind::Join(strategy), Operator::Join(spec, method), self.planned.into(), schema, partitions)
    }

    /// Merges on the sorted keys. Any others are checked for each pair.
    fn merge(self, on: &[(usize, bool)]) -> Planned {
        let join = &self.choice.join;
        let unsorted = join.keys.iter().enumerate().filter(|(position, _)| on.iter().all(|(key, _)| key != position));
        let residual = unsorted.map(|(_, key)| key.as_predicate()).chain(join.residual.clone()).collect();
        let (spec, schema) = self.spec(&on.iter().map(|&(key, _)| join.keys[key].clone()).collect_vec(), residual);
        let method = JoinMethod::Merge { descending: on.iter().map(|&(_, descending)| descending).collect() };
        let kind = Kind::Join(JoinStrategy::SortMergeBucket);
        let partitions = self.planned[0].partitions();
        Planned::new(kind, Operator::Join(spec, method), self.planned.into(), schema, partitions)
    }

    /// The positions of the keys by which an input is shuffled already.
    pub fn shuffled_keys(&self) -> Option<Vec<usize>> {
        let keys = &self.choice.join.keys;
        self.planned.iter().zip(self.sides()).find_map(|(input, side)| {
            let positions = |hashed: &Vec<Expr>| {
                hashed.iter().map(|it| keys.iter().position(|key| key.sides[side] == *it)).collect()
            };
            input.hashed_on.iter().filter(|hashed| !hashed.is_empty()).find_map(positions)
        })
    }
}

pub(crate) fn plan_join<'a>(
    planner: &mut Planner<'a>,
    plan: &'a LogicalPlan,
    node: &'a Join,
    request: Request,
) -> Result<Planned> {
    let choice = planner.joins.of(plan);
    let (join, probe) = (&choice.join, choice.probe);
    let filters = match choice.strategy {
        Strategy::Map | Strategy::Conditional => plant_key_filters(planner, join, probe),
        Strategy::Shuffled if filters_across_workers(planner, &choice)? => plant_key_filters(planner, join, probe),
        _ => Vec::new(),
    };
    let run_time_filters = filters.len();
    let mut inputs = plan_inputs(planner, &choice, node, request)?;
    let mut declined = choice.declined.clone();
    let mut why = choice.why.clone();
    let partitions = inputs.planned[0].partitions();
    let shuffled = planner.parallelism().shuffle_partitions;
    let mut planned = match &choice.strategy {
        Strategy::Merge { on, .. } => inputs.merge(on),
        Strategy::BucketMap { .. } => inputs.join(JoinStrategy::BucketMap, JoinMethod::Partitioned, partitions),
        Strategy::Map => {
            let [probe, build] = inputs.planned;
            let build = if probe.is_on_workers() {
                broadcast(planner.parallelism(), build)
            } else {
                off_workers(planner.parallelism(), build)
            };
            inputs.planned = [probe, build];
            let hashed_on = std::mem::take(&mut inputs.planned[0].hashed_on);
            Planned { hashed_on, ..inputs.join(JoinStrategy::Map, JoinMethod::Map { filters }, partitions) }
        }
        Strategy::Conditional => {
            let skew = skew_of(&planner.facts, join, probe)?;
            let broadcast_bytes = Some(conditional_limit(&planner.facts));
            inputs.join(JoinStrategy::Conditional, JoinMethod::Adaptive { broadcast_bytes, filters, skew }, shuffled)
        }
        Strategy::Shuffled if inputs.planned.iter().any(Planned::is_on_workers) => {
            join_across_workers(&planner.facts, inputs, filters, &mut why, &mut declined)?
        }
        Strategy::Shuffled => match (skew_of(&planner.facts, join, probe)?, inputs.shuffled_keys()) {
            (skew, None) if !skew.keys.is_empty() => {
                let source =
                    if skew.declared.is_empty() { "any that turn out hot" } else { "those that SKEWED BY declares" };
                why = format!("the join must shuffle, so of its keys {source} are spread");
                inputs.join(JoinStrategy::Skew, JoinMethod::Adaptive { broadcast_bytes: None, filters, skew }, shuffled)
            }
            (skew, shuffled_keys) => {
                let no_skew = if join.keys.is_empty() { Declined::NoKeys } else { Declined::NoHotKeys };
                declined
                    .push((JoinStrategy::Skew, if skew.keys.is_empty() { no_skew } else { Declined::AlreadyShuffled }));
                common_join(planner.parallelism(), inputs, shuffled_keys)
            }
        },
    };
    if let Kind::Join(strategy) = planned.node.kind
        && planner.has_checkpoints
    {
        let sides = [probe, other(probe)];
        planner.trail.joins.push(JoinShape {
            sides: sides.map(|side| planner.facts.estimator.signatures.of(join.inputs[side])),
            rows: sides.map(|side| planner.facts.estimator.rows(join.inputs[side])),
            names: sides.map(|side| join.name(side)),
            strategy,
            run_time_filters,
        });
    }
    let notes = planned.notes();
    notes.summary = summary(join);
    notes.clue = join.keys.is_empty().then(|| Box::new(Clue::NoKey(pairing_of(&choice))));
    notes.why = Some(why);
    notes.facts.extend(choice.search.as_ref().map(|it| ("searches", it.summary.clone())));
    notes.join = Some(Box::new(JoinNotes {
        kind: join.kind,
        declined: declined.iter().map(|(strategy, reason)| (*strategy, reason.to_string())).collect(),
        probe: scans(join.inputs[probe]).map(|scan| scan.table.name.clone()).unique().collect(),
        table_keys: [probe, other(probe)].map(|side| join.table_keys(side)),
    }));
    Ok(planned)
}

fn plan_inputs<'a, 'c>(
    planner: &mut Planner<'a>,
    choice: &'c Choice<'a>,
    node: &'a Join,
    request: Request,
) -> Result<Inputs<'c, 'a>> {
    let paired = |count, order| Some(BucketRequest { count: request.buckets.map_or(count, |it| it.count), order });
    let wanted_buckets = match choice.strategy {
        Strategy::Merge { count, .. } => [paired(count, BucketOrder::Sorted); 2],
        Strategy::BucketMap { count } => [paired(count, BucketOrder::Any); 2],
        Strategy::Map => [request.buckets, None],
        Strategy::Conditional | Strategy::Shuffled => [None; 2],
    };
    let columns = request.also_reading(&node.filter).columns;
    let [probe, build] = [choice.probe, other(choice.probe)].map(|side| choice.join.inputs[side]);
    let own = |input| output_names(input).filter(|name| columns.contains(*name)).map(String::from).collect();
    let request_of = |input, buckets| Request { buckets, ..Request::for_columns(own(input)) };
    let mut planned = [
        planner.plan(probe, request_of(probe, wanted_buckets[0]))?,
        planner.plan(build, request_of(build, wanted_buckets[1]))?,
    ];

    // A join of buckets holds one at a time.
    if wanted_buckets[1].is_none() {
        let [probe_rows, build_rows] = planned;
        planned =
            [checked_if_shuffled(planner, probe, probe_rows), checked(planner, build, build_rows, Keeping::InPassing)];
    }

    // A small table is read by one thread, which must not then be left to form a great many pairs alone.
    let pairs = planner.facts.estimator.estimate(probe).rows * planner.facts.estimator.estimate(build).rows;
    let explodes =
        choice.join.keys.is_empty() && pairs > FEW_PAIRS && planner.facts.estimator.estimate(build).rows > 1.0;
    let is_narrow = planned[0].partitions() < planner.parallelism().threads || planned[0].is_on_workers();
    if explodes && is_narrow && wanted_buckets[0].is_none() {
        let [probe, build] = planned;
        planned = [shuffle_at_random(planner.parallelism(), probe), build];
    }
    if matches!(choice.strategy, Strategy::Shuffled) && planned.iter().any(Planned::is_on_workers) {
        if planner.parallelism().has_one_reducer(&choice.join.keys) {
            let [probe, build] = planned;
            planned = [off_workers(planner.parallelism(), probe), off_workers(planner.parallelism(), build)];
        } else {
            // A shuffle within one process is of no use among workers.
            for side in planned.iter_mut().filter(|side| !side.is_on_workers()) {
                side.hashed_on.clear();
            }
        }
    }
    Ok(Inputs { choice, planned, wanted: request.columns })
}

/// A side that is shuffled by some of the keys already stays where it is.
pub(crate) fn common_join(parallelism: Parallelism, mut inputs: Inputs, shuffled_keys: Option<Vec<usize>>) -> Planned {
    let join = &inputs.choice.join;
    let positions = shuffled_keys.unwrap_or_else(|| (0..join.keys.len()).collect());
    let keys_of = |side: Side| positions.iter().map(|&position| join.keys[position].sides[side].clone()).collect_vec();
    let is_on_workers = inputs.planned.iter().any(Planned::is_on_workers);
    let shuffle = |input: Planned, keys: Vec<Expr>| {
        if input.hashed_on.contains(&keys) {
            input
        } else if is_on_workers {
            shuffle_to_workers_by(parallelism, input, &keys)
        } else {
            shuffle_by(parallelism, input, &keys)
        }
    };
    let (sides, [probe, build]) = (inputs.sides(), inputs.planned);
    inputs.planned = [shuffle(probe, keys_of(sides[0])), shuffle(build, keys_of(sides[1]))];
    let kept = inputs.planned.iter().zip(sides).filter(|(_, side)| join.outputs_keys_of(*side));
    let hashed_on = kept.flat_map(|(input, _)| input.hashed_on.clone()).collect();
    Planned { hashed_on, ..inputs.join(JoinStrategy::Common, JoinMethod::Partitioned, parallelism.shuffle_partitions) }
}

fn summary(join: &EquiJoin) -> String {
    let condition = join.keys.iter().map(Key::as_predicate).chain(join.residual.clone());
    let kind = match join.kind {
        JoinType::Left => "left outer",
        JoinType::Right => "right outer",
        JoinType::Full => "full outer",
        JoinType::LeftSemi => "left semi",
        JoinType::LeftAnti => "anti",
        _ if join.keys.is_empty() && join.residual.is_empty() => "cross",
        _ => "inner",
    };
    conjunction(condition).map_or(kind.into(), |condition| format!("{kind} on {}", join.text_of(&condition)))
}
