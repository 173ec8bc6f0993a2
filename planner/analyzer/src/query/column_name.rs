//! The name that PostgreSQL gives a select item that has no alias.

use skep_common::{HiveType, TextKind};
use skep_syntax::ast::{self, ExprKind, Literal, Operator, QueryBody, SubqueryUsage};

pub fn default_name(expr: &ast::Expr) -> String {
    own_name(expr).or_else(|| kind_name(expr)).unwrap_or_else(|| "?column?".to_owned())
}

/// A name that outlasts a cast.
fn own_name(expr: &ast::Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Column(path) => path.last().map(|name| name.label().to_owned()),
        ExprKind::Field(_, name) => Some(name.label().to_owned()),
        ExprKind::Call(call) => call_name(call),
        ExprKind::Cast(cast) => own_name(&cast.value),
        ExprKind::Operator(Operator::Index, operands) => own_name(&operands[0]),
        ExprKind::Operator(Operator::Row, _) => Some("row".to_owned()),
        // That of the ELSE.
        ExprKind::Operator(Operator::When, operands) if operands.len() % 2 == 1 => own_name(operands.last()?),
        ExprKind::Operator(Operator::Case, operands) if operands.len() % 2 == 0 => own_name(operands.last()?),
        ExprKind::Subquery(subquery) => match subquery.usage {
            SubqueryUsage::Scalar => Some(first_name(&subquery.query.body)),
            SubqueryUsage::Exists => Some("exists".to_owned()),
            SubqueryUsage::Array => Some("array".to_owned()),
            SubqueryUsage::Quantified(..) => None,
        },
        _ => None,
    }
}

/// The grammar makes calls of operators and of special forms, under other names than PostgreSQL's.
fn call_name(call: &ast::Call) -> Option<String> {
    let name = &call.name.name;
    let is_operator = call.name.database.as_ref().is_some_and(|schema| schema.span == name.span);
    match name.name.as_str() {
        "locate" => Some("position".to_owned()),
        "trim" => Some("btrim".to_owned()),
        "subarray" | "round_seconds" if is_operator => own_name(&call.args[0]),
        "array" | "overlaps" | "substring" | "timezone" => Some(name.name.clone()),
        _ => (!is_operator).then(|| name.label().to_owned()),
    }
}

fn kind_name(expr: &ast::Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Cast(cast) => Some(type_name(&cast.target)),
        ExprKind::Literal(Literal::Typed(_, ty)) => Some(type_name(ty)),
        ExprKind::Interval(..) => Some("interval".to_owned()),
        ExprKind::Operator(Operator::Index, operands) => kind_name(&operands[0]),
        ExprKind::Operator(Operator::When | Operator::Case, _) => Some("case".to_owned()),
        _ => None,
    }
}

fn first_name(body: &QueryBody) -> String {
    match body {
        QueryBody::Select(select) => match select.items.first() {
            Some(item) => {
                item.aliases.first().map_or_else(|| default_name(&item.expr), |alias| alias.label().to_owned())
            }
            None => String::new(),
        },
        QueryBody::Values(_) => "column1".to_owned(),
        QueryBody::Nested(query) => first_name(&query.body),
        QueryBody::SetOperations(first, _) => first_name(first),
    }
}

/// As `pg_type` has it.
fn type_name(ty: &HiveType) -> String {
    let name = match ty {
        HiveType::Boolean => "bool",
        HiveType::TinyInt | HiveType::SmallInt => "int2",
        HiveType::Int => "int4",
        HiveType::BigInt => "int8",
        HiveType::Float => "float4",
        HiveType::Double => "float8",
        HiveType::Varchar(_) => "varchar",
        HiveType::Char(_) => "bpchar",
        HiveType::Timestamp => "timestamp",
        HiveType::TimestampLocalTz => "timestamptz",
        HiveType::Checked(TextKind::Letter) => "char",
        HiveType::Checked(_) => return ty.to_string(),
        HiveType::Array(element) => return type_name(element),
        _ => return skep_values::postgres::type_name(ty),
    };
    name.to_owned()
}
