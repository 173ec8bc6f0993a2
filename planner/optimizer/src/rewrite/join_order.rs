//! Chooses the cheapest order of joins: among all orders for a few relations, and greedily for many.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use datafusion_common::JoinType;
use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_common::Result;
use skep_plan::logical::{HintKind, Node};

use super::join_graph::{JoinGraph, Set, Shape, is_reorderable, members};
use crate::estimate::{Estimate, Estimator, join_estimate, key_values, paired, selectivity};
use crate::feedback::{Lessons, Signature};
use crate::sources::Sources;
use crate::tree::{map_inputs, output_names, scans, select};

/// The search looks at 3^n pairs of sets.
const MAX_SEARCHED_RELATIONS: usize = 11;

/// What putting a row in a hash table costs, where looking one up or outputting one costs 1.
const BUILD_COST: f64 = 3.0;

/// A hint speaks of the joins as they were written.
pub(super) fn is_hinted(plan: &LogicalPlan) -> bool {
    scans(plan).flat_map(|scan| &scan.hints).any(|hint| hint.kind != HintKind::NoMapJoin)
}

pub(super) fn order_joins(plan: LogicalPlan, sources: &Sources) -> Result<LogicalPlan> {
    if matches!(Node::of(&plan), Some(Node::Finished(_))) {
        return Ok(plan);
    }
    let graph = (is_reorderable(&plan) && !is_hinted(&plan)).then(|| JoinGraph::of(&plan)).flatten();
    let Some(mut graph) = graph.filter(|graph| graph.relations.len() > 2) else {
        return map_inputs(plan, |input| order_joins(input, sources));
    };
    for relation in &mut graph.relations {
        relation.plan = order_joins(std::mem::take(&mut relation.plan), sources)?;
    }
    let mut search = Search::new(&graph, sources);
    let searched = (graph.relations.len() <= MAX_SEARCHED_RELATIONS).then(|| search.exhaustive()).flatten();
    let greediest = || {
        [Greed::Shrinking, Greed::FewestRows]
            .into_iter()
            .filter_map(|greed| search.greedy(greed))
            .min_by(|a, b| a.cost.total_cmp(&b.cost))
    };
    let Some(best) = searched.or_else(greediest) else { return Ok(plan) };
    let rows = search.estimates.iter().map(|estimate| estimate.rows).collect_vec();
    select(graph.build(&best.shape, &rows)?.0, output_names(&plan))
}

#[derive(Clone)]
struct Candidate {
    set: Set,
    shape: Shape,
    rows: f64,
    cost: f64,
}

/// Which join a greedy search makes next. Each is misled by some queries.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Greed {
    /// The one that shrinks its larger input most.
    Shrinking,
    FewestRows,
}

/// The equalities between two relations.
struct Edge {
    ends: [usize; 2],
    /// Each class, with its column at either end.
    keys: Vec<(usize, [String; 2])>,
}

struct Search<'a> {
    graph: &'a JoinGraph,
    estimates: Vec<Rc<Estimate>>,
    /// What each relation multiplies the rows by, before equalities.
    factors: Vec<f64>,
    selectivities: Vec<f64>,
    edges: Vec<Edge>,
    /// For each relation, those that it shares a key with.
    neighbours: Vec<Set>,
    rows: HashMap<Set, f64>,
    /// The sets whose rows have been counted, largest first, each with the factor by which its estimate is wrong.
    corrections: Vec<(Set, f64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CrossProduct {
    Allowed,
    Refused,
}

impl<'a> Search<'a> {
    fn new(graph: &'a JoinGraph, sources: &Sources) -> Self {
        let estimator = Estimator::new(sources);
        let estimates = graph.relations.iter().map(|relation| estimator.estimate(&relation.plan)).collect_vec();
        let side_by_side = |set| Estimate::side_by_side(members(set).map(|index| estimates[index].as_ref()));
        let factors = graph.relations.iter().zip(&estimates).map(|(relation, estimate)| match &relation.attachment {
            None => estimate.rows,
            Some(attachment) => {
                let outer = side_by_side(attachment.needs);
                join_estimate(attachment.kind, &outer, estimate, &attachment.condition).rows / outer.rows
            }
        });
        let selectivities =
            graph.predicates.iter().map(|(predicate, set)| selectivity(predicate, &mut side_by_side(*set)));
        let (factors, selectivities) = (factors.collect(), selectivities.collect());
        let mut search = Self {
            graph,
            estimates,
            factors,
            selectivities,
            edges: Vec::new(),
            neighbours: Vec::new(),
            rows: HashMap::new(),
            corrections: Vec::new(),
        };
        search.connect();
        if !sources.lessons.is_empty() {
            let relations = graph.relations.iter().map(|relation| estimator.signatures.of(&relation.plan));
            search.correct(&relations.collect_vec(), &sources.lessons);
        }
        search
    }

    fn correct(&mut self, relations: &[Signature], lessons: &Lessons) {
        for (&step, count) in &lessons.steps {
            let parts = relations.iter().positions(|relation| relation.may_be_part_of(step));
            let set = parts.fold(0, |set: Set, index| set | 1 << index);
            let joined = members(set).map(|index| relations[index]).reduce(Signature::joined);
            if set.count_ones() > 1 && joined == Some(step) {
                let rows = self.uncorrected_rows_of(set);
                self.corrections.push((set, count.corrected(rows) / rows));
            }
        }
        self.corrections.sort_by_key(|&(set, _)| Reverse((set.count_ones(), set)));
    }

    fn connect(&mut self) {
        self.neighbours = vec![0; self.graph.relations.len()];
        let keys = self.graph.classes.iter().enumerate().flat_map(|(class, columns)| {
            let pairs = columns.iter().sorted().array_combinations().filter(|[a, b]| a.0 != b.0);
            pairs.map(move |[a, b]| ([a.0, b.0], (class, [a.1.clone(), b.1.clone()])))
        });
        let mut edges = keys.into_group_map().into_iter().map(|(ends, keys)| Edge { ends, keys }).collect_vec();
        // Compound keys come first, so that their columns are not counted as independent.
        edges
            .sort_by_cached_key(|edge| (usize::MAX - edge.keys.len(), self.values(edge, &edge.keys) as u64, edge.ends));
        for &Edge { ends: [a, b], .. } in &edges {
            self.neighbours[a] |= 1 << b;
            self.neighbours[b] |= 1 << a;
        }
        self.edges = edges;
    }

    fn values<'k>(&self, edge: &Edge, keys: impl IntoIterator<Item = &'k (usize, [String; 2])>) -> f64 {
        let [left, right] = edge.ends.map(|end| &self.estimates[end]);
        let key = |(_, names): &(usize, [String; 2])| {
            paired((left.column(&names[0]), left.rows), (right.column(&names[1]), right.rows))
        };
        key_values(&keys.into_iter().map(key).collect_vec())
    }

    /// The rows of a set's join, which do not depend on its order.
    fn rows_of(&mut self, set: Set) -> f64 {
        if let Some(&rows) = self.rows.get(&set) {
            return rows;
        }
        let (mut rows, mut uncorrected) = (self.uncorrected_rows_of(set), set);
        for &(part, factor) in &self.corrections {
            if part & !uncorrected == 0 {
                (rows, uncorrected) = ((rows * factor).max(1.0), uncorrected & !part);
            }
        }
        self.rows.insert(set, rows);
        rows
    }

    fn uncorrected_rows_of(&self, set: Set) -> f64 {
        let mut rows: f64 = members(set).map(|index| self.factors[index]).product();
        // For each class and relation, those that it is already equated with: a second path between two says nothing new.
        let mut equated: HashMap<(usize, usize), Set> = HashMap::new();
        for edge in self.edges.iter().filter(|edge| edge.ends.iter().all(|end| set >> end & 1 == 1)) {
            let is_new = |&&(class, _): &&(usize, [String; 2])| {
                let [a, b] = edge.ends.map(|end| equated.get(&(class, end)).copied().unwrap_or(1 << end));
                if a != b {
                    equated.extend(members(a | b).map(|member| ((class, member), a | b)));
                }
                a != b
            };
            let new_keys = edge.keys.iter().filter(is_new).collect_vec();
            rows /= self.values(edge, new_keys);
        }
        let applied = self.graph.predicates.iter().zip(&self.selectivities).filter(|((_, reads), _)| reads & !set == 0);
        (rows * applied.map(|(_, share)| share).product::<f64>()).max(1.0)
    }

    fn relation(&self, index: usize) -> Candidate {
        Candidate { set: 1 << index, shape: Shape::Relation(index), rows: self.estimates[index].rows, cost: 0.0 }
    }

    /// The join of two disjoint sets, if it is allowed.
    fn join(&mut self, left: &Candidate, right: &Candidate, cross: CrossProduct) -> Option<Candidate> {
        let set = left.set | right.set;
        let (left, right) = match (self.graph.attachment(left.set), self.graph.attachment(right.set)) {
            (Some(_), Some(_)) => return None,
            (Some(_), None) => (right, left),
            (None, None) if right.set.trailing_zeros() < left.set.trailing_zeros() => (right, left),
            _ => (left, right),
        };
        let (keyed, passes_on) = match self.graph.attachment(right.set) {
            Some(attachment) if attachment.needs & !left.set != 0 => return None,
            Some(attachment) => (true, attachment.kind == JoinType::Left),
            None => (members(left.set).any(|index| self.neighbours[index] & right.set != 0), true),
        };
        let related = |(_, reads): &(_, Set)| reads & !set == 0 && reads & left.set != 0 && reads & right.set != 0;
        if !keyed && cross == CrossProduct::Refused && !self.graph.predicates.iter().any(related) {
            return None;
        }
        let rows = self.rows_of(set);
        let (small, large) = (left.rows.min(right.rows), left.rows.max(right.rows));
        let work = if keyed { BUILD_COST * small + large } else { small * large };
        let cost = left.cost + right.cost + work + if passes_on { rows } else { rows / 2.0 };
        Some(Candidate { set, shape: Shape::Join(Arc::new((left.shape.clone(), right.shape.clone()))), rows, cost })
    }

    /// `None` if every order has a cross product.
    fn exhaustive(&mut self) -> Option<Candidate> {
        let mut best: Vec<Option<Candidate>> = vec![None; 1 << self.graph.relations.len()];
        for set in 1..best.len() {
            let mut cheapest = set.is_power_of_two().then(|| self.relation(set.trailing_zeros() as usize));
            let subsets = std::iter::successors(Some((set - 1) & set), |subset| Some(subset.wrapping_sub(1) & set));
            for left in subsets.take_while(|&left| left > set ^ left) {
                if let (Some(left), Some(right)) = (&best[left], &best[set ^ left])
                    && let Some(joined) = self.join(left, right, CrossProduct::Refused)
                    && cheapest.as_ref().is_none_or(|cheapest| joined.cost < cheapest.cost)
                {
                    cheapest = Some(joined);
                }
            }
            best[set] = cheapest;
        }
        best.pop().flatten()
    }

    fn greedy(&mut self, greed: Greed) -> Option<Candidate> {
        let mut parts = (0..self.graph.relations.len()).map(|index| self.relation(index)).collect_vec();
        while parts.len() > 1 {
            let (_, next) = [CrossProduct::Refused, CrossProduct::Allowed].into_iter().find_map(|cross| {
                let joins = parts.iter().array_combinations().filter_map(|[left, right]| {
                    let joined = self.join(left, right, cross)?;
                    let before = if greed == Greed::Shrinking { left.rows.max(right.rows) } else { 0.0 };
                    Some((joined.rows - before, joined))
                });
                joins.min_by(|a, b| a.0.total_cmp(&b.0))
            })?;
            parts.retain(|part| part.set & next.set == 0);
            parts.push(next);
        }
        parts.pop()
    }
}
