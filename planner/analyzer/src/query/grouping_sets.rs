//! Grouping sets, ROLLUP and CUBE. Each row is repeated once per set, with NULL for the keys that the set lacks.

use std::collections::{HashMap, HashSet};
use std::ops::BitOr;

use arrow::datatypes::FieldRef;
use datafusion_common::JoinType;
use datafusion_expr::{Expr, lit};
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::Typed;
use skep_plan::logical::{Expand, Node};
use skep_syntax::ast::{self, GroupingElement};

use super::plan_rows;
use crate::functions::Functions;
use crate::plan::{Plan, Slot, column, twin};
use crate::relation::Column;
use crate::scope::Scope;
use crate::subquery::or_value_on_no_rows;

/// GROUPING__ID has a bit for each.
const MAX_KEYS: usize = 64;
const MAX_CUBE_KEYS: usize = 12;
const MAX_SETS: usize = 1 << MAX_CUBE_KEYS;

/// The number of each key of a GROUP BY, by its place in the syntax tree.
pub type KeyNumbers = HashMap<*const ast::Expr, usize>;

/// The sets of key numbers, unless the clause is a plain list of keys.
pub fn grouping_sets(group_by: &ast::GroupBy, numbers: &KeyNumbers) -> Result<Option<Vec<Vec<usize>>>> {
    if group_by.elements.iter().all(|element| matches!(element, GroupingElement::Keys(_))) {
        return Ok(None);
    }
    if numbers.values().any(|number| *number >= MAX_KEYS) {
        return Err(too_many(format!("grouping sets take at most {MAX_KEYS} keys")));
    }
    let mut sets = vec![0];
    for element in &group_by.elements {
        let own = sets_of(element, numbers)?;
        check_count(sets.len() * own.len())?;
        sets = sets.into_iter().cartesian_product(own).map(|(earlier, own)| earlier | own).collect();
    }
    if group_by.distinct {
        sets = sets.into_iter().unique().collect();
    }
    Ok(Some(sets.into_iter().map(|set| (0..MAX_KEYS).filter(|key| set >> key & 1 == 1).collect()).collect()))
}

/// Each set has the bits of its keys' numbers.
fn sets_of(element: &GroupingElement, numbers: &KeyNumbers) -> Result<Vec<u64>> {
    let set = |keys: &Vec<ast::Expr>| keys.iter().fold(0, |set, key| set | 1 << numbers[&std::ptr::from_ref(key)]);
    let mut sets = vec![0];
    match element {
        GroupingElement::Keys(keys) => sets[0] = set(keys),
        GroupingElement::Rollup(members) => {
            for member in members {
                sets.push(sets[sets.len() - 1] | set(member));
            }
            sets.reverse();
        }
        GroupingElement::Cube(members) if members.len() > MAX_CUBE_KEYS => {
            return Err(too_many(format!("CUBE takes at most {MAX_CUBE_KEYS} keys")));
        }
        GroupingElement::Cube(members) => {
            sets = members.iter().map(set).powerset().map(|chosen| chosen.into_iter().fold(0, BitOr::bitor)).collect();
            sets.reverse();
        }
        GroupingElement::Sets(elements) => {
            sets.clear();
            for element in elements {
                sets.extend(sets_of(element, numbers)?);
                check_count(sets.len())?;
            }
        }
    }
    Ok(sets)
}

fn check_count(sets: usize) -> Result<()> {
    if sets > MAX_SETS { Err(too_many(format!("a GROUP BY takes at most {MAX_SETS} grouping sets"))) } else { Ok(()) }
}

fn too_many(message: String) -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message)
}

/// The first key has the highest bit, which is set if the key is not in the set.
fn grouping_id(set: &[usize], key_count: usize) -> i64 {
    (0..key_count).fold(0, |id, key| id << 1 | i64::from(!set.contains(&key)))
}

/// Aggregates once for each set of key numbers, and gives the columns of the keys and of GROUPING__ID.
pub fn aggregate_sets(
    functions: Functions,
    keys: &[Slot],
    sets: &[Vec<usize>],
    aggregates: Vec<(Expr, FieldRef)>,
    input: &mut Plan,
) -> Result<(Vec<Slot>, Slot)> {
    let (slots, id) = aggregate_distinct_sets(functions, keys, sets, aggregates, input)?;
    let ids = sets.iter().map(|set| grouping_id(set, keys.len())).collect_vec();
    // A set that comes twice gives its rows twice.
    if !ids.iter().all_unique() {
        let listed = id.twin();
        let rows = ids.into_iter().map(|id| (vec![id.into()], Plan::one_row())).collect();
        let rows = plan_rows(functions, rows, [Column::new("grouping__id", listed.clone())].into_iter().collect())?;
        input.join(rows.plan, JoinType::Inner, vec![id.expr().eq(listed.expr())])?;
    }
    Ok((slots, id))
}

fn aggregate_distinct_sets(
    functions: Functions,
    keys: &[Slot],
    sets: &[Vec<usize>],
    aggregates: Vec<(Expr, FieldRef)>,
    input: &mut Plan,
) -> Result<(Vec<Slot>, Slot)> {
    let slots = keys.iter().map(Slot::twin).collect_vec();
    let id = Slot::new("grouping__id", HiveType::BigInt);
    let used: HashSet<_> =
        aggregates.iter().flat_map(|(call, _)| call.column_refs()).map(|column| &column.name).collect();
    let arguments = input.fields().iter().filter(|field| used.contains(field.name())).cloned().collect_vec();
    let projection = |set: &Vec<usize>| {
        let key = |(index, key): (usize, &Slot)| {
            if set.contains(&index) { key.expr() } else { Typed::null(key.ty.clone()).expr }
        };
        keys.iter()
            .enumerate()
            .map(key)
            .chain([lit(grouping_id(set, keys.len()))])
            .chain(arguments.iter().map(column))
            .collect()
    };
    let projections = sets.iter().unique_by(|set| grouping_id(set, keys.len())).map(projection).collect();
    let key_fields = slots.iter().chain([&id]).map(|slot| slot.field.clone()).collect_vec();
    input.push(Node::Expand(Expand { projections, fields: [&key_fields[..], &arguments].concat() }))?;
    if !sets.iter().any(Vec::is_empty) {
        input.aggregate(&key_fields, aggregates)?;
        return Ok((slots, id));
    }

    // The grand total has a row even if the input has none.
    let found = aggregates.iter().map(|(call, field)| (call.clone(), twin(field))).collect_vec();
    input.aggregate(&key_fields, found.clone())?;
    let mut total = Plan::one_row();
    let total_id = total.slot("grouping__id", grouping_id(&[], keys.len()).into())?;
    input.join(total, JoinType::Full, vec![id.expr().eq(total_id.expr())])?;
    let filled =
        found.iter().zip(aggregates).map(|((call, found), (_, field))| Ok((or_value_on_no_rows(call, found)?, field)));
    input.extend(filled.collect::<Result<_>>()?)?;
    Ok((slots, input.slot("grouping__id", functions.call("coalesce", [id.typed(), total_id.typed()])?)?))
}

/// `grouping(a, b)`: the bits of GROUPING__ID for these keys.
pub fn grouping_call(functions: Functions, call: &ast::Call, scope: &Scope) -> Result<Typed> {
    let misuse = |message| Error::new(SqlState::GROUPING_ERROR, message);
    let grouping = scope.grouping.ok_or_else(|| misuse("grouping can be used only after GROUP BY"))?;
    if call.args.is_empty() || call.args.len() > MAX_KEYS || !call.is_plain() {
        return Err(misuse("grouping takes from 1 to 64 keys of the GROUP BY"));
    }
    let bits = call.args.iter().try_fold(Typed::from(0i64), |bits, arg| {
        let aliased = || arg.as_name().and_then(|name| scope.aliased(name));
        let index = grouping.keys.find(arg, scope).or_else(|| grouping.keys.find(aliased()?, scope));
        let index =
            index.ok_or_else(|| misuse("an argument of grouping must be a key of the GROUP BY").at(arg.span))?;
        let shifted =
            functions.call("shiftright", [grouping.id(), ((grouping.keys.len() - 1 - index) as i32).into()])?;
        let bit = functions.call("&", [shifted, 1i64.into()])?;
        if bits.constant_integer() == Some(0) {
            Ok(bit)
        } else {
            functions.call("+", [functions.call("*", [bits, 2i64.into()])?, bit])
        }
    })?;
    if functions.is_postgres() && call.args.len() < 32 { functions.cast(bits, &HiveType::Int) } else { Ok(bits) }
}
