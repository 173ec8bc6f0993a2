//! Functions in FROM. A scalar one gives one row.

use skep_common::{HiveType, Result};
use skep_functions::FunctionKind;
use skep_syntax::ast::{self, ExprKind, Ident};

use super::column_name::default_name;
use super::generate::{Generator, Numbering, OnEmpty, bind_generator, generate, is_set_returning};
use super::items::fields_of;
use crate::analysis::Analysis;
use crate::expr::bind_expr;
use crate::functions::Functions;
use crate::plan::Plan;
use crate::relation::{Column, Columns, Relation, Visibility};
use crate::scope::{Outer, Scope};

pub fn plan_function_source(
    analysis: &mut Analysis,
    source: &ast::FunctionSource,
    alias: Option<&Ident>,
    outer: Outer,
) -> Result<Relation> {
    let (mut plan, no_columns) = (Plan::one_row(), Columns::default());
    let mut generators = Vec::new();
    for call in &source.calls {
        generators.extend(bind_generators(analysis, call, Scope::new(&no_columns, outer), &mut plan)?);
    }
    let own_name = Ident::new(&default_name(&source.calls[0]), source.calls[0].span);
    let table = alias.unwrap_or(&own_name);
    let is_one_value = matches!(&generators[..], [only] if only.columns.len() == 1);
    let numbering = if source.with_ordinality { Numbering::Ordinality } else { Numbering::None };
    let mut columns = generate(generators, numbering, OnEmpty::DropRow, &mut plan)?;

    // A column that has no name but its function's takes the alias.
    if is_one_value && columns[0].name == own_name.name {
        columns = columns.renamed(std::slice::from_ref(table))?;
    }
    let mut members = Vec::new();
    for column in columns {
        match &column.slot.ty {
            HiveType::Struct(_) if !source.calls.iter().any(|call| is_hives(analysis.functions, call)) => {
                members.extend(fields_of(analysis.functions, column.slot.typed(), &mut plan)?);
            }
            _ => members.push(column),
        }
    }
    // The table's name then stands for the value, and not for a row of it.
    if let [only] = &members[..] {
        members.push(Column { visibility: Visibility::Virtual, ..only.clone().renamed(table) });
    }
    Ok(Relation { plan, columns: Columns::from_iter(members).aliased(Some(table)) })
}

fn as_table_function<'e>(functions: Functions, expr: &'e ast::Expr) -> Option<&'e ast::Call> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    (functions.kind_of(call) == Some(FunctionKind::Table)).then_some(call)
}

fn is_hives(functions: Functions, expr: &ast::Expr) -> bool {
    as_table_function(functions, expr).is_some_and(|call| !is_set_returning(functions, call))
}

fn bind_generators(
    analysis: &mut Analysis,
    expr: &ast::Expr,
    scope: Scope,
    input: &mut Plan,
) -> Result<Vec<Generator>> {
    match as_table_function(analysis.functions, expr) {
        Some(call) if call.name.name.name == "unnest" && call.args.len() > 1 => {
            call.args.chunks(1).map(|array| bind_generator(analysis, call, array, scope, input)).collect()
        }
        Some(call) => Ok(vec![bind_generator(analysis, call, &call.args, scope, input)?]),
        None => {
            let value = bind_expr(analysis, expr, scope, input)?;
            let row = analysis.functions.call("named_struct", [default_name(expr).as_str().into(), value])?;
            Ok(vec![Generator::of(analysis.functions.call("array", [row])?)?])
        }
    }
}
