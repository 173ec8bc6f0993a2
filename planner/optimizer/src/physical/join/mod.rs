//! Joins: `choose` picks a strategy and keeps its reasons, and `nodes` makes the nodes for it.

mod across_workers;
mod bucket_columns;
mod choices;
mod choose;
mod declined;
mod hints;
mod key_filters;
mod no_key;
mod nodes;
mod pairing;
mod search;
mod skew;

use datafusion_common::JoinType;
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Case, Expr, ExprSchemable, LogicalPlan, Operator, lit};
use itertools::Itertools;
use skep_functions::{can_fail, normalize_operand};
use skep_plan::physical::{Preserved, TableKeys};

pub(crate) use bucket_columns::choose_bucket_columns;
pub(super) use choices::JoinChoices;
pub(super) use declined::Declined;
pub(super) use nodes::plan_join;
pub(super) use pairing::buckets_after_join;

use super::clues::table_keys;
use crate::text::expr_text;
use crate::tree::{as_binary, column, conjuncts, name_of, scans, side_of, substitute};

use datafusion_expr as logical;

/// Indexes the pairs of things that a join has one of for each input.
type Side = usize;
const LEFT: Side = 0;
const RIGHT: Side = 1;

fn other(side: Side) -> Side {
    1 - side
}

#[derive(Clone)]
struct Key {
    sides: [Expr; 2],
    null_safe: bool,
}

impl Key {
    fn as_predicate(&self) -> Expr {
        let [left, right] = self.sides.clone();
        logical::binary_expr(left, if self.null_safe { Operator::IsNotDistinctFrom } else { Operator::Eq }, right)
    }
}

/// Keys are hashed and compared by their bits, in which -0.0 differs from the 0.0 that it equals.
fn by_bits(key: &Expr, input: &LogicalPlan) -> Expr {
    key.get_type(input.schema()).map_or_else(|_| key.clone(), |ty| normalize_operand(key.clone(), &ty))
}

/// A join whose condition is split into keys and the rest.
struct EquiJoin<'a> {
    kind: JoinType,
    inputs: [&'a LogicalPlan; 2],
    keys: Vec<Key>,
    residual: Vec<Expr>,
}

impl<'a> EquiJoin<'a> {
    fn of(node: &'a logical::Join) -> Self {
        let mut join =
            Self { kind: node.join_type, inputs: [&node.left, &node.right], keys: Vec::new(), residual: Vec::new() };
        for predicate in conjuncts(node.filter.clone()) {
            let key = as_binary(&predicate).and_then(|(a, operator, b)| {
                let null_safe = operator == Operator::IsNotDistinctFrom;
                let sides = [[a, b], [b, a]]
                    .into_iter()
                    .find(|[left, right]| join.is_from(left, LEFT) && join.is_from(right, RIGHT))?;
                (null_safe || operator == Operator::Eq).then(|| Key {
                    sides: [LEFT, RIGHT].map(|side| by_bits(sides[side], join.inputs[side])),
                    null_safe,
                })
            });
            match key {
                Some(key) => join.keys.push(key),
                None => join.residual.push(predicate),
            }
        }
        join
    }

    /// Whether a part of the condition has one value for each row of a side.
    fn is_from(&self, expr: &Expr, side: Side) -> bool {
        let columns = expr.column_refs();
        !columns.is_empty() && columns.iter().all(|it| side_of(self.inputs, &it.name) == side) && !expr.is_volatile()
    }

    /// For a join with no key: one that only the rows which pass their own side's conditions have, and the other
    /// conditions. An outer join could not drop those rows beforehand, and would try each with every other row.
    fn passing_key(&self) -> Option<(Key, Vec<Expr>)> {
        let mut residual = self.residual.clone();
        let mut own_conditions = |side: Side| {
            let is_own = |it: &Expr| self.is_from(it, side) || !it.any_column_refs() && !it.is_volatile();
            conjunction(residual.extract_if(.., |it| is_own(it) && !can_fail(it)))
        };
        let conditions = [own_conditions(LEFT), own_conditions(RIGHT)];
        let passing = |condition| Expr::Case(Case::new(None, vec![(Box::new(condition), Box::new(lit(1)))], None));
        let is_useful = conditions.iter().any(Option::is_some);
        is_useful.then(|| (Key { sides: conditions.map(|it| it.map_or(lit(1), passing)), null_safe: false }, residual))
    }

    fn preserved(&self, side: Side) -> Preserved {
        match (self.kind, side) {
            (JoinType::Full, _) | (JoinType::Left | JoinType::LeftAnti, LEFT) | (JoinType::Right, RIGHT) => {
                Preserved::Unmatched
            }
            (JoinType::LeftSemi, LEFT) => Preserved::Matched,
            _ => Preserved::None,
        }
    }

    fn outputs_pairs(&self) -> bool {
        !matches!(self.kind, JoinType::LeftSemi | JoinType::LeftAnti)
    }

    /// Whether every output row has this side's real keys, rather than NULLs or nothing.
    fn outputs_keys_of(&self, side: Side) -> bool {
        self.preserved(other(side)) == Preserved::None
    }

    fn key_names(&self, side: Side) -> Vec<Option<&str>> {
        self.keys.iter().map(|key| name_of(&key.sides[side])).collect()
    }

    /// The column of one side that a column of the other is joined to.
    fn partner_of(&self, name: &str, side: Side) -> Option<&str> {
        self.keys
            .iter()
            .find(|key| name_of(&key.sides[other(side)]) == Some(name))
            .and_then(|key| name_of(&key.sides[side]))
    }

    /// The aliases of a side's tables.
    fn name(&self, side: Side) -> String {
        let aliases = scans(self.inputs[side]).map(|scan| &scan.alias).unique().collect_vec();
        match aliases.len() {
            0 => ["the left side", "the right side"][side].into(),
            1 => aliases[0].clone(),
            _ => format!("({})", aliases.iter().join(", ")),
        }
    }

    fn table_keys(&self, side: Side) -> Option<TableKeys> {
        table_keys(self.inputs[side], self.keys.iter().map(|key| &key.sides[side]))
    }

    /// With each column after its table's alias, since the two sides often have columns of the same name.
    fn text_of(&self, expr: &Expr) -> String {
        let qualified = |name: &str| {
            let scan = self.inputs.iter().flat_map(|input| scans(input)).find(|scan| scan.column(name).is_some())?;
            Some(column(&format!("{}.{name}", scan.alias)))
        };
        expr_text(substitute(expr.clone(), qualified).as_ref().unwrap_or(expr))
    }
}
