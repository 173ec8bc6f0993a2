//! Finds, in the condition of a join that has no key, something to search the held side by.

use datafusion_expr::utils::{split_binary, split_conjunction};
use datafusion_expr::{Expr, ExprSchemable, Operator};
use itertools::Itertools;
use skep_plan::physical::{Role, Search, is_searchable};

use super::{EquiJoin, LEFT, RIGHT, Side, by_bits};
use crate::text::{counted, list_text};
use crate::tree::as_binary;

/// Each branch of an OR needs a hash table of its own.
const MOST_BRANCHES: usize = 16;

pub(super) struct PlannedSearch {
    pub search: Search,
    /// For each comparison, the operands of the left and the right side.
    pub operands: Vec<[Expr; 2]>,
    /// What EXPLAIN says of it.
    pub summary: String,
}

/// `left operator right`, where each operand reads only its own side.
struct Comparison {
    operands: [Expr; 2],
    operator: Operator,
}

impl Comparison {
    fn lesser_side(&self) -> Option<Side> {
        match self.operator {
            Operator::Lt | Operator::LtEq => Some(LEFT),
            Operator::Gt | Operator::GtEq => Some(RIGHT),
            _ => None,
        }
    }
}

pub(super) fn find_search(join: &EquiJoin, probe: Side) -> Option<PlannedSearch> {
    if !join.keys.is_empty() {
        return None;
    }
    join.residual.iter().find_map(|part| by_alternatives(join, part)).or_else(|| by_range(join, probe))
}

fn comparisons<'e>(join: &EquiJoin, parts: impl IntoIterator<Item = &'e Expr>) -> Vec<Comparison> {
    let between_sides = |part| {
        let (a, operator, b) = as_binary(part)?;
        let mut both_ways = [(a, operator, b), (b, operator.swap()?, a)].into_iter();
        let (left, operator, right) =
            both_ways.find(|(left, _, right)| join.is_from(left, LEFT) && join.is_from(right, RIGHT))?;
        Some(Comparison { operands: [left.clone(), right.clone()], operator })
    };
    parts.into_iter().filter_map(between_sides).collect()
}

/// Every branch must have an equality.
fn by_alternatives(join: &EquiJoin, condition: &Expr) -> Option<PlannedSearch> {
    let equalities = |branch| {
        let found = comparisons(join, split_conjunction(branch)).into_iter().filter(|it| it.operator == Operator::Eq);
        found.map(|it| [LEFT, RIGHT].map(|side| by_bits(&it.operands[side], join.inputs[side]))).collect_vec()
    };
    let branches = split_binary(condition, Operator::Or).into_iter().map(equalities).unique().collect_vec();
    (branches.len() <= MOST_BRANCHES && !branches.iter().any(Vec::is_empty)).then(|| PlannedSearch {
        search: Search::Alternatives(branches.iter().map(Vec::len).collect()),
        summary: format!("the branches of the OR, in {}", counted(branches.len(), "hash table")),
        operands: branches.concat(),
    })
}

/// Two comparisons are best, if they bound one value from both ends.
fn by_range(join: &EquiJoin, probe: Side) -> Option<PlannedSearch> {
    let mut found = comparisons(join, &join.residual);
    found.retain(|it| {
        it.lesser_side().is_some()
            && it.operands[LEFT].get_type(join.inputs[LEFT].schema()).is_ok_and(|ty| is_searchable(&ty))
    });
    let merit = |[a, b]: &[&Comparison; 2]| {
        (a.lesser_side() != b.lesser_side(), [LEFT, RIGHT].iter().any(|&side| a.operands[side] == b.operands[side]))
    };
    let mut chosen = match found.iter().array_combinations().max_by_key(merit) {
        Some(pair) => pair.to_vec(),
        None => vec![found.first()?],
    };
    chosen.sort_by_key(|it| it.lesser_side() == Some(probe));
    let role = |it: &&Comparison| if it.lesser_side() == Some(probe) { Role::Probe } else { Role::Build };
    let held = chosen.iter().map(|it| &it.operands[super::other(probe)]).unique();
    Some(PlannedSearch {
        search: Search::Range(chosen.iter().map(role).collect()),
        summary: format!("a range of the held side, sorted on {}", list_text(held)),
        operands: chosen.iter().map(|it| it.operands.clone()).collect(),
    })
}
