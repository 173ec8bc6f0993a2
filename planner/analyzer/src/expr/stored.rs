//! Parameters on their way into a column. Hive's conversion would wrap, cut or drop a value, so these are exact.
//!
//! Some drivers write their parameters into the statement's text. So under standard quoting a literal, too, is refused
//! if it does not fit, though its fraction may be rounded.

use std::collections::HashSet;

use arrow::array::ArrayRef;
use datafusion_expr::{Expr, LogicalPlan};
use skep_common::{Column, Dialect, Error, HiveType, Result, SqlState};
use skep_functions::Typed;
use skep_plan::logical::Node;
use skep_syntax::ast::{self, ExprKind};
use skep_values::cast_array;
use skep_values::exact::{self, Rounding};

use super::{Parameters, bind_constant, bind_expr};
use crate::analysis::Analysis;
use crate::functions::Functions;
use crate::plan::Plan;
use crate::scope::Scope;

/// Binds a value for a column. Unless it is a parameter, it is still to be cast to the column's type.
pub fn bind_to_store(
    analysis: &mut Analysis,
    expr: &ast::Expr,
    column: &Column,
    scope: Scope,
    input: &mut Plan,
) -> Result<Typed> {
    if let Some(value) = parameter_to_store(analysis.functions, &mut analysis.parameters, expr, column)? {
        return Ok(value);
    }
    let value = bind_expr(analysis, expr, scope, input)?;
    check_bound_values(analysis.functions, &analysis.parameters, &value, column, input)
        .map_err(|error| error.at(expr.span))?;
    Ok(value)
}

/// The same for an expression that names no column.
pub fn bind_constant_to_store(analysis: &mut Analysis, expr: &ast::Expr, column: &Column) -> Result<Typed> {
    if let Some(value) = parameter_to_store(analysis.functions, &mut analysis.parameters, expr, column)? {
        return Ok(value);
    }
    let value = bind_constant(analysis, expr)?;
    check_bound_values(analysis.functions, &analysis.parameters, &value, column, &Plan::one_row())
        .map_err(|error| error.at(expr.span))?;
    Ok(value)
}

/// Refuses the constants that a query passes on to a column, if they may be a driver's and the cast would change
/// them. By then a parameter cannot be told from a literal.
pub fn check_bound_values(
    functions: Functions,
    parameters: &Parameters,
    value: &Typed,
    column: &Column,
    rows: &Plan,
) -> Result<()> {
    // PostgreSQL's own conversion refuses what does not fit.
    if functions.is_postgres() || value.ty == column.ty || parameters.values.is_empty() && !parameters.may_be_literals {
        return Ok(());
    }
    let is_written_out = parameters.values.is_empty() || value.constant().is_some();
    let rounding = if is_written_out { Rounding::Allowed } else { Rounding::Refused };
    let from = &value.ty;
    let to = &column.ty;
    let zone = functions.context.zone;
    for constants in constants_behind(&value.expr, rows.logical())? {
        // Types that do not convert at all are reported when the value is cast.
        let Ok(cast) = cast_array(&constants, from, to, zone) else { return Ok(()) };
        let kept = exact::convert(&constants, from, to, rounding, zone).map_err(|error| for_column(error, column))?;
        let is_changed = match rounding {
            Rounding::Allowed if to.is_numeric() => kept.logical_null_count() != cast.logical_null_count(),
            _ => kept.to_data() != cast.to_data(),
        };
        if is_changed {
            let error = Error::new(SqlState::DATA_EXCEPTION, format!("a {from} would change on its way to {to}"));
            return Err(for_column(error, column).with_hint(format!("Bind it as {to}, or cast it.")));
        }
    }
    Ok(())
}

fn parameter_to_store(
    functions: Functions,
    parameters: &mut Parameters,
    expr: &ast::Expr,
    column: &Column,
) -> Result<Option<Typed>> {
    let store = |value| {
        if functions.is_postgres() {
            functions.assign(value, &column.ty)
        } else {
            exactly(functions, value, &column.ty, Rounding::Refused)
        }
    };
    let stored = cast_parameter(functions, parameters, expr, &column.ty).and_then(|value| value.map(store).transpose());
    stored.map_err(|error| for_column(error, column).at(expr.span))
}

/// The value of a parameter under any number of casts, which drivers add unasked. `None` for other expressions.
pub fn cast_parameter(
    functions: Functions,
    parameters: &mut Parameters,
    expr: &ast::Expr,
    suggested: &HiveType,
) -> Result<Option<Typed>> {
    match &expr.kind {
        ExprKind::Parameter(index) => parameters.bind(*index, suggested).map(Some),
        ExprKind::Cast(cast) if cast.format.is_none() => {
            let Some(value) = cast_parameter(functions, parameters, &cast.value, &cast.target)? else {
                return Ok(None);
            };
            // PostgreSQL's cast refuses what does not fit, unless it is a text.
            let is_checked =
                cast.dialect == Dialect::Postgres && !matches!(cast.target, HiveType::Varchar(_) | HiveType::Char(_));
            let value = if is_checked { value } else { exactly(functions, value, &cast.target, Rounding::Allowed)? };
            functions.cast_as_written(value, &cast.target, cast.dialect).map(Some)
        }
        _ => Ok(None),
    }
}

/// A value whose type does not convert at all is left for the cast to report.
pub fn exactly(functions: Functions, value: Typed, ty: &HiveType, rounding: Rounding) -> Result<Typed> {
    match value.constant() {
        Some(constant) if value.ty != *ty && functions.cast(Typed::null(value.ty.clone()), ty).is_ok() => {
            let converted = exact::convert(&constant.to_array()?, &value.ty, ty, rounding, functions.context.zone)?;
            Typed::first_of(&converted, ty.clone())
        }
        _ => Ok(value),
    }
}

fn for_column(error: Error, column: &Column) -> Error {
    error.with_detail(format!("It is the value for column \"{}\".", column.name))
}

/// The constants that can be the value of an expression over a plan's rows, with nothing computed from them.
fn constants_behind(expr: &Expr, plan: &LogicalPlan) -> Result<Vec<ArrayRef>> {
    let (mut found, mut pending, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    follow(expr, plan, &mut found, &mut pending)?;
    while let Some((plan, name)) = pending.pop() {
        let Some((position, _)) = plan.schema().fields().find(name) else { continue };
        match (plan, Node::of(plan)) {
            (LogicalPlan::Projection(node), _) => follow(&node.expr[position], &node.input, &mut found, &mut pending)?,
            (LogicalPlan::Union(node), _) => {
                pending
                    .extend(node.inputs.iter().map(|input| (&**input, input.schema().field(position).name().as_str())));
            }
            (_, Some(Node::Rows(rows))) => {
                found.extend(rows.batches.iter().map(|batch| batch.column(position).clone()))
            }
            (_, Some(Node::Shared(shared))) => {
                let source = shared.columns[position].0.as_str();
                pending.extend(seen.insert((shared.source.id, source)).then_some((&shared.source.plan, source)));
            }
            (_, Some(Node::Barrier(_))) => {}
            _ => pending.extend(plan.inputs().into_iter().map(|input| (input, name))),
        }
    }
    Ok(found)
}

fn follow<'p>(
    expr: &'p Expr,
    input: &'p LogicalPlan,
    found: &mut Vec<ArrayRef>,
    pending: &mut Vec<(&'p LogicalPlan, &'p str)>,
) -> Result<()> {
    match expr {
        Expr::Alias(alias) => follow(&alias.expr, input, found, pending)?,
        Expr::Case(case) => {
            let mut values = case.when_then_expr.iter().map(|(_, value)| value).chain(&case.else_expr);
            values.try_for_each(|value| follow(value, input, found, pending))?
        }
        Expr::ScalarFunction(call) if matches!(call.name(), "coalesce" | "nvl") => {
            call.args.iter().try_for_each(|value| follow(value, input, found, pending))?
        }
        Expr::Literal(value, _) => found.push(value.to_array()?),
        Expr::Column(column) => pending.push((input, &column.name)),
        _ => {}
    }
    Ok(())
}
