//! `matchpath`, which finds runs of rows: `matchpath(ON t ... arg1('a.b+'), arg2('a'), arg3(x > 1), ..., argN('items'))`.

use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{AggregateOptions, PathStep, Typed, aggregate, match_path};
use skep_syntax::ast::{self, QueryBody};
use skep_syntax::parse_query;

use super::RowOrder;
use super::generate::{Generator, Numbering, OnEmpty, generate};
use super::select::plan_select;
use crate::analysis::Analysis;
use crate::expr::bind_condition;
use crate::plan::Slot;
use crate::relation::{Relation, Visibility};
use crate::scope::{Outer, Scope};

/// Each row is gathered as a struct of its number, its columns, and whether it is each symbol.
const ROW_FIELD: usize = 1;
const FIRST_SYMBOL_FIELD: usize = 2;

/// `keys` partition the source, and `number` orders the rows of each partition.
pub fn plan_match_path(
    analysis: &mut Analysis,
    function: &ast::PartitionedFunction,
    Relation { mut plan, columns }: Relation,
    (keys, number): (Vec<Slot>, Slot),
    outer: Outer,
) -> Result<Relation> {
    let (pattern, symbols, items) = match &function.args[..] {
        [pattern, symbols @ .., items] if !symbols.is_empty() && symbols.len() % 2 == 0 => (pattern, symbols, items),
        _ => {
            let message = "matchpath takes a pattern, a name and a condition for each symbol, and a select list";
            return Err(Error::new(SqlState::UNDEFINED_FUNCTION, message).at(function.name.span));
        }
    };
    let visible = columns.iter().filter(|column| column.visibility == Visibility::Always);
    let row = analysis
        .functions
        .call("named_struct", visible.flat_map(|column| [column.name.as_str().into(), column.slot.typed()]))?;
    let mut names = Vec::new();
    let mut fields = vec![number.typed(), row];
    for (name, test) in symbols.iter().tuples() {
        names.push(text_of(name)?);
        let condition = bind_condition(analysis, test, Scope::new(&columns, outer), &mut plan)?;
        fields.push(Typed::new(condition, HiveType::Boolean));
    }
    let steps = steps_of(&text_of(pattern)?, &names).map_err(|error| error.at(pattern.span))?;

    let gathered = plan.slot("row", analysis.functions.call("struct", fields)?)?;
    let rows = aggregate("collect_list", vec![gathered.typed()], AggregateOptions::default(), analysis.context())?;
    let partition = Slot::new("rows", rows.ty);
    plan.aggregate(keys.iter().map(|key| &key.field), vec![(rows.expr, partition.field.clone())])?;
    let ordered = analysis.functions.call("sort_array_by", [partition.typed(), "col1".into()])?;
    let matches = match_path(ordered, ROW_FIELD, steps, analysis.context())?;
    let columns = generate(vec![Generator::of(matches)?], Numbering::None, OnEmpty::DropRow, &mut plan)?;
    plan_select_list(analysis, &text_of(items)?, Relation { plan, columns })
        .map_err(|error| error.moved_to(Some(items.span)))
}

fn plan_select_list(analysis: &mut Analysis, items: &str, source: Relation) -> Result<Relation> {
    let has_keyword = items.split_whitespace().next().is_some_and(|first| first.eq_ignore_ascii_case("select"));
    let query =
        parse_query(&format!("{}{items}", if has_keyword { "" } else { "SELECT " }), skep_common::Dialect::Hive)?;
    match &query.body {
        QueryBody::Select(select) if select.from.is_none() => {
            plan_select(analysis, select, source, &query.order_and_limit, Outer::default(), RowOrder::Unseen)
        }
        _ => Err(Error::new(SqlState::SYNTAX_ERROR, "the last argument of matchpath must be a select list")),
    }
}

fn text_of(argument: &ast::Expr) -> Result<String> {
    let needs_text =
        || Error::new(SqlState::DATATYPE_MISMATCH, "matchpath needs a constant string here").at(argument.span);
    argument.literal_text().ok_or_else(needs_text)
}

/// Reads symbols with dots between them, each perhaps followed by `*` or `+`.
fn steps_of(pattern: &str, names: &[String]) -> Result<Vec<PathStep>> {
    let step = |part: &str| {
        let name = part.strip_suffix(['*', '+']).unwrap_or(part);
        let position = names.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::new(SqlState::UNDEFINED_OBJECT, format!("the pattern's symbol \"{name}\" is not defined"))
        })?;
        Ok(PathStep { symbol: FIRST_SYMBOL_FIELD + position, is_optional: part.ends_with('*'), repeats: name != part })
    };
    pattern.split('.').map(str::trim).map(step).collect()
}
