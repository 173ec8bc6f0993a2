//! What decides the rows of a view's plan, besides the contents of its tables.

use std::collections::HashMap;
use std::mem::discriminant;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use skep_catalog::{Hashed, Obstacle};
use skep_common::{HiveType, Result};
use skep_functions::{Binder, ScalarRecipe, members_of, unqualified};
use skep_plan::logical::{Node, Scan, ScanFiles, has_volatile_call};
use skep_tables::ColumnOrigin;

use super::walk::all_nodes;
use crate::tree::{as_scan, column, name_of, read_by, unaliased};

/// Unless they take or give an instant, these ask the session for nothing but its version of Hive.
const PLAIN_FUNCTIONS: &str = "+ - * / % abs ceil coalesce concat date_add date_sub datediff day floor length lower \
    month nvl quarter round substr substring to_date trim upper year";

const TIME_FIELDS: [&str; 5] = ["datediff", "day", "month", "quarter", "year"];

/// Why the plan might give other rows from the same files.
pub(super) fn unrepeatable(plan: &LogicalPlan) -> Option<Obstacle> {
    all_nodes([plan], |_| false).find_map(|node| match Node::of(node) {
        Some(Node::Scan(scan)) if scan.sample.is_some() || !matches!(scan.files, ScanFiles::Present) => {
            Some(Obstacle::PartOfTable)
        }
        Some(Node::Script(_)) => Some(Obstacle::Volatile),
        Some(Node::Rows(_) | Node::Recursion(_)) => Some(Obstacle::Shape),
        _ => has_volatile_call(node).then_some(Obstacle::Volatile),
    })
}

/// Whether a narrowed scan's rows depend on the names of its files, or on places in them.
pub(super) fn reads_virtual_column(scan: &Scan) -> bool {
    let filtered = read_by(&scan.filters);
    scan.columns.iter().enumerate().any(|(index, column)| {
        !matches!(column.source, ColumnOrigin::Data(_) | ColumnOrigin::Partition(_))
            && (scan.projection.contains(&index) || filtered.contains(column.field.name()))
    })
}

/// The same for each analysis of a query that means the same. Constants have been folded, so it covers what
/// `current_user()` and its like gave.
pub(super) fn digest(plan: &LogicalPlan) -> Result<u64> {
    let mut hashed = Hashed::default().with(env!("CARGO_PKG_VERSION"));
    // The numbers in the names of columns differ from one analysis to the next.
    let mut numbers = HashMap::new();
    let mut numbered = |name: &str| {
        let next = numbers.len();
        *numbers.entry(name.to_owned()).or_insert(next)
    };
    for node in all_nodes([plan], |_| false) {
        hashed.add((discriminant(node), node.inputs().len(), Node::of(node).map(discriminant)));
        hashed
            .add(node.schema().fields().iter().map(|field| (numbered(field.name()), field.data_type())).collect_vec());
        for expr in node.expressions() {
            let renamed = unaliased(&expr).clone().transform_up(|part| {
                Ok(name_of(&part)
                    .map(&mut numbered)
                    .map_or(Transformed::no(part), |it| Transformed::yes(column(&it.to_string()))))
            });
            hashed.add(renamed?.data);
        }
        match (node, Node::of(node)) {
            (LogicalPlan::Join(join), _) => hashed.add(join.join_type),
            (LogicalPlan::Sort(sort), _) => sort.expr.iter().for_each(|key| hashed.add((key.asc, key.nulls_first))),
            (LogicalPlan::Limit(limit), _) => hashed.add(limit.skip.is_some()),
            (LogicalPlan::EmptyRelation(empty), _) => hashed.add(empty.produce_one_row),
            (_, Some(Node::Shared(used))) => used.columns.iter().for_each(|(name, _)| hashed.add(numbered(name))),
            (_, Some(Node::Generate(generate))) => {
                hashed.add((generate.outer, generate.sources.iter().map(|source| source.series).collect_vec()))
            }
            _ => hashed.add(as_scan(node).map(|scan| scan.table.id)),
        }
    }
    Ok(hashed.finish_short())
}

/// Whether a function in it might go by the session's time zone, its date patterns or the like.
pub(super) fn consults_session(plan: &LogicalPlan) -> bool {
    let consults = |part: &Expr| {
        let Expr::ScalarFunction(call) = part else { return false };
        let Some(ScalarRecipe::Kernel { origin, identity }) = ScalarRecipe::of(&call.func) else { return true };
        let is_plain = match &origin.binder {
            Binder::Registry(name) => PLAIN_FUNCTIONS.split(' ').any(|plain| plain == unqualified(name)),
            Binder::Cast(_) | Binder::PostgresCast(_) | Binder::Field(_) | Binder::NormalizedKey => true,
            Binder::ExactKey(_) => true,
            _ => false,
        };
        // Text may name a zone, from which it is converted.
        let is_of_time = identity.ty.is_datetime() || TIME_FIELDS.contains(&unqualified(&identity.name));
        let parses_time = is_of_time && identity.arguments.iter().any(|argument| argument.ty.is_text());
        !is_plain || parses_time || identity.arguments.iter().map(|it| &it.ty).chain([&identity.ty]).any(has_instant)
    };
    let mut exprs = all_nodes([plan], |_| false).flat_map(LogicalPlan::expressions);
    exprs.any(|expr| expr.exists(|part| Ok(consults(part))).unwrap_or(true))
}

fn has_instant(ty: &HiveType) -> bool {
    *ty == HiveType::TimestampLocalTz || members_of(ty).into_iter().any(has_instant)
}
