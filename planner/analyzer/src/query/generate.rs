//! Table functions: in a LATERAL VIEW, as the select item, or as a source.

use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState, StructField};
use skep_functions::{Typed, table_function};
use skep_plan::logical::{Generate, Node};
use skep_syntax::ast::{self, Ident};

use crate::analysis::Analysis;
use crate::expr::{bind_arguments, kind_of_call, no_such_function};
use crate::plan::{Plan, Slot};
use crate::relation::{Column, Columns, Relation};
use crate::scope::{Outer, Scope};

/// What becomes of a row for which a table function gives none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnEmpty {
    DropRow,
    /// With NULL in the function's columns.
    KeepRow,
}

pub fn plan_lateral_view(
    analysis: &mut Analysis,
    mut source: Relation,
    view: &ast::LateralView,
    outer: Outer,
) -> Result<Relation> {
    let scope = Scope::new(&source.columns, outer);
    let on_empty = if view.outer { OnEmpty::KeepRow } else { OnEmpty::DropRow };
    let generated = plan_table_function(analysis, &view.call, &view.columns, on_empty, scope, &mut source.plan)?;
    source.columns.extend(generated.aliased(Some(&view.alias)));
    Ok(source)
}

pub fn function_source(
    analysis: &mut Analysis,
    call: &ast::Call,
    alias: Option<&Ident>,
    outer: Outer,
) -> Result<Relation> {
    let mut plan = Plan::one_row();
    let columns =
        plan_table_function(analysis, call, &[], OnEmpty::DropRow, Scope::new(&Columns::default(), outer), &mut plan)?;
    Ok(Relation { plan, columns: columns.aliased(alias.or(Some(&call.name.name))) })
}

/// Repeats each row of `input` for each row that the function makes of it, and gives the function's columns.
pub fn plan_table_function(
    analysis: &mut Analysis,
    call: &ast::Call,
    names: &[Ident],
    on_empty: OnEmpty,
    scope: Scope,
    input: &mut Plan,
) -> Result<Columns> {
    let (function, span) = (&call.name.name.name, call.name.span());
    if kind_of_call(call).is_none() {
        return Err(no_such_function(analysis.macros, call));
    }
    if !call.is_plain() {
        return Err(Error::new(SqlState::SYNTAX_ERROR, format!("{function} takes nothing but arguments")).at(span));
    }
    let args = bind_arguments(analysis, function, &call.args, scope, input)?;
    let rows = table_function(&analysis.functions.resolve(&call.name, &args)?, args, analysis.context())
        .map_err(|error| error.at(span))?;
    let own = row_fields(&rows)?;
    if !names.is_empty() && names.len() != own.len() {
        return Err(Error::new(
            SqlState::INVALID_COLUMN_REFERENCE,
            format!("{function} needs {} aliases, not {}", own.len(), names.len()),
        )
        .at(names[0].span)
        .with_detail(format!("Its columns are {}.", own.iter().map(|field| &field.name).join(", "))));
    }
    unnest(rows, names, on_empty, input)
}

/// Repeats each row of `input` for each struct of an array, and gives the struct's fields, under `names` if there are any.
pub(super) fn unnest(rows: Typed, names: &[Ident], on_empty: OnEmpty, input: &mut Plan) -> Result<Columns> {
    let column = |(index, field): (usize, &StructField)| {
        let label = names.get(index).map_or_else(|| field.name.to_lowercase(), |name| name.label().to_owned());
        Column::new(&label, Slot::new(&label, field.ty.clone()))
    };
    let columns: Columns = row_fields(&rows)?.iter().enumerate().map(column).collect();
    let fields = columns.iter().map(|column| column.slot.field.clone()).collect();
    input.push(Node::Generate(Generate { elements: rows.expr, fields, outer: on_empty == OnEmpty::KeepRow }))?;
    Ok(columns)
}

fn row_fields(rows: &Typed) -> Result<&[StructField]> {
    match &rows.ty {
        HiveType::Array(row) if let HiveType::Struct(fields) = &**row => Ok(fields),
        _ => Err(Error::internal("a table function gave no array of structs")),
    }
}
