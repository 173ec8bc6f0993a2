//! Compiles expressions.

use std::cell::OnceCell;

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use sqlparser::ast::{self, AccessExpr, BinaryOperator, Expr as Ast, Subscript, TrimWhereField, UnaryOperator};

use super::casts::through_analyzer;
use super::scope::Scope;
use super::{Compiler, Expr, name_of, once, split_name, unsupported, values};
use crate::contents::ty;
use crate::types::{Base, PgType};
use crate::value::Value;

fn operator_name(operator: &BinaryOperator) -> String {
    match operator {
        BinaryOperator::PGCustomBinaryOperator(qualified) => qualified.last().cloned().unwrap_or_default(),
        other => other.to_string(),
    }
}

fn negated_if(is_negated: bool, expr: Expr) -> Expr {
    if is_negated { expr.map(Base::Bool, |value| value.truth().map(|truth| !truth).into()) } else { expr }
}

fn text(text: &str) -> Expr {
    Expr::constant(Base::Unknown, text.into())
}

pub(super) fn record(cells: Vec<Expr>) -> Expr {
    let fields = cells.iter().zip(1..).map(|(cell, number)| (format!("f{number}").into(), cell.ty)).collect();
    Expr { fields, ..Expr::new(Base::Record, move |frame| Ok(Value::from_iter(values(&cells, frame)?))) }
}

pub(super) fn field(record: Expr, position: usize) -> Expr {
    let ty = record.fields[position].1;
    record.map(ty, move |record| record.elements().and_then(|fields| fields.get(position).cloned()).into())
}

impl Compiler<'_> {
    pub(super) fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e Ast>, scope: &Scope) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr, scope)).collect()
    }

    pub(super) fn expr(&self, expr: &Ast, scope: &Scope) -> Result<Expr> {
        let compile = |expr: &Ast| self.expr(expr, scope);
        self.nested(|| match expr {
            Ast::Nested(inner) | Ast::Collate { expr: inner, .. } => compile(inner),
            Ast::Value(value) => self.literal(&value.value),
            Ast::TypedString(typed) => self.cast(self.literal(&typed.value.value)?, &typed.data_type),
            Ast::Cast { expr, data_type, .. } => self.cast(compile(expr)?, data_type),
            Ast::Identifier(name) => {
                scope.column(None, &name_of(name)).or_else(|missing| match name_of(name).as_str() {
                    keyword @ ("current_schema" | "current_role" | "user") if name.quote_style.is_none() => {
                        Ok(self.call(keyword, Vec::new())?.0)
                    }
                    table => scope.row(table).ok_or(missing),
                })
            }
            Ast::QualifiedWildcard(table, _) => self.whole_row(table, scope),
            Ast::CompoundIdentifier(names) if let [.., table, column] = &names[..] => {
                scope.column(Some(&name_of(table)), &name_of(column))
            }
            Ast::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain, scope),
            Ast::Function(function) => self.function(function, scope),
            Ast::BinaryOp { left, op, right } => self.binary(compile(left)?, &operator_name(op), compile(right)?),
            Ast::UnaryOp { op: UnaryOperator::Not, expr } => {
                Ok(negated_if(true, self.convert(compile(expr)?, Base::Bool.into())?))
            }
            Ast::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => self.binary(
                compile(expr)?,
                "*",
                Expr::constant(Base::Int2, if *sign == UnaryOperator::Minus { -1 } else { 1 }.into()),
            ),
            Ast::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref(), scope)
            }
            Ast::Subquery(query) => self.scalar_subquery(query, scope),
            Ast::Array(array) => self.array(self.exprs(&array.elem, scope)?),
            Ast::Tuple(fields) => Ok(record(self.exprs(fields, scope)?)),
            other => self.predicate(other, scope),
        })
    }

    pub(super) fn whole_row(&self, table: &ast::ObjectName, scope: &Scope) -> Result<Expr> {
        scope.row(&split_name(table).1).ok_or_else(|| super::scope::missing_table(&table.to_string()))
    }

    fn predicate(&self, expr: &Ast, scope: &Scope) -> Result<Expr> {
        let compile = |expr: &Ast| self.expr(expr, scope);
        let is = |expr: &Ast, wanted: Value, is_negated: bool| {
            Ok(compile(expr)?.map(Base::Bool, move |value| ((value == wanted) != is_negated).into()))
        };
        let set = |expr: &Ast| {
            if let Ast::Subquery(query) = expr { self.subquery_values(query, scope) } else { compile(expr) }
        };
        match expr {
            Ast::IsNull(inner) | Ast::IsUnknown(inner) => is(inner, Value::Null, false),
            Ast::IsNotNull(inner) | Ast::IsNotUnknown(inner) => is(inner, Value::Null, true),
            Ast::IsTrue(inner) => is(inner, true.into(), false),
            Ast::IsNotTrue(inner) => is(inner, true.into(), true),
            Ast::IsFalse(inner) => is(inner, false.into(), false),
            Ast::IsNotFalse(inner) => is(inner, false.into(), true),
            Ast::IsDistinctFrom(left, right) | Ast::IsNotDistinctFrom(left, right) => {
                let (left, right) = self.comparable(compile(left)?, compile(right)?)?;
                let is_same =
                    Expr::new(Base::Bool, move |frame| Ok((left.value(frame)? == right.value(frame)?).into()));
                Ok(negated_if(matches!(expr, Ast::IsDistinctFrom(..)), is_same))
            }
            Ast::Between { expr, negated, low, high } => {
                let value = compile(expr)?;
                let (above, below) =
                    (self.binary(value.clone(), ">=", compile(low)?)?, self.binary(value, "<=", compile(high)?)?);
                Ok(negated_if(*negated, self.binary(above, "AND", below)?))
            }
            Ast::Like { negated, expr: value, pattern, escape_char, any: false }
            | Ast::ILike { negated, expr: value, pattern, escape_char, any: false } => {
                let escape = escape_char
                    .as_ref()
                    .and_then(|escape| escape.value.clone().into_string())
                    .filter(|escape| !escape.is_empty());
                let respell = move |pattern: Value| {
                    pattern.text().map(|pattern| pattern.replace(escape.as_deref().unwrap_or("\\"), "\\")).into()
                };
                let operator = if matches!(expr, Ast::Like { .. }) { "~~" } else { "~~*" };
                Ok(negated_if(
                    *negated,
                    self.binary(compile(value)?, operator, compile(pattern)?.map(Base::Text, respell))?,
                ))
            }
            Ast::SimilarTo { negated, expr: value, pattern, escape_char: None } => {
                let regex = self.call("similar_to_escape", vec![compile(pattern)?])?.0;
                Ok(negated_if(*negated, self.binary(compile(value)?, "~", regex)?))
            }
            Ast::InList { expr, list, negated } => {
                let value = compile(expr)?;
                let items = self
                    .exprs(list, scope)?
                    .into_iter()
                    .map(|item| Ok(self.comparable(value.clone(), item)?.1))
                    .collect::<Result<_>>()?;
                Ok(negated_if(*negated, self.quantified(value, "=", true, self.array(items)?)?))
            }
            Ast::InSubquery { expr, subquery, negated } => Ok(negated_if(
                *negated,
                self.quantified(compile(expr)?, "=", true, self.subquery_values(subquery, scope)?)?,
            )),
            Ast::AnyOp { left, compare_op, right, .. } => {
                self.quantified(compile(left)?, &operator_name(compare_op), true, set(right)?)
            }
            Ast::AllOp { left, compare_op, right } => {
                self.quantified(compile(left)?, &operator_name(compare_op), false, set(right)?)
            }
            Ast::Exists { subquery, negated } => {
                let rows = self.subquery_values(subquery, scope)?;
                Ok(negated_if(
                    *negated,
                    rows.map(Base::Bool, |rows| rows.elements().is_some_and(|rows| !rows.is_empty()).into()),
                ))
            }
            other => self.special_call(other, scope),
        }
    }

    /// The functions that have syntax of their own.
    fn special_call(&self, expr: &Ast, scope: &Scope) -> Result<Expr> {
        let compile = |expr: &Ast| self.expr(expr, scope);
        let (name, arguments) = match expr {
            Ast::Extract { field, expr, .. } => {
                ("date_part", vec![text(field.to_string().trim_matches('\'')), compile(expr)?])
            }
            Ast::AtTimeZone { timestamp, time_zone } => ("timezone", vec![compile(time_zone)?, compile(timestamp)?]),
            Ast::Position { expr, r#in } => ("locate", vec![compile(expr)?, compile(r#in)?]),
            Ast::Floor { expr, .. } => ("floor", vec![compile(expr)?]),
            Ast::Ceil { expr, .. } => ("ceil", vec![compile(expr)?]),
            Ast::Substring { expr, substring_from, substring_for, .. } => {
                let start = substring_from.as_deref().map_or(Ok(Expr::constant(Base::Int4, 1.into())), compile)?;
                let name =
                    if start.ty.hive_type().is_integer() || substring_for.is_some() { "substring" } else { "substr" };
                (name, [vec![compile(expr)?, start], self.exprs(substring_for.as_deref(), scope)?].concat())
            }
            Ast::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "trim",
                };
                (
                    name,
                    self.exprs(
                        [&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten()),
                        scope,
                    )?,
                )
            }
            Ast::Interval(interval) => {
                let amount = compile(&interval.value)?.constant.and_then(|amount| amount.text()).unwrap_or_default();
                return self.convert(
                    text(&format!("{amount} {}", interval.leading_field.iter().join(""))),
                    Base::Interval.into(),
                );
            }
            other => return Err(unsupported(other)),
        };
        Ok(self.call(name, arguments)?.0)
    }

    fn literal(&self, value: &ast::Value) -> Result<Expr> {
        Ok(match value {
            ast::Value::Null => Expr::constant(Base::Unknown, Value::Null),
            ast::Value::Boolean(truth) => Expr::constant(Base::Bool, (*truth).into()),
            ast::Value::Number(digits, _) => {
                let ty = if digits.parse::<i32>().is_ok() {
                    Base::Int4
                } else if digits.parse::<i64>().is_ok() {
                    Base::Int8
                } else {
                    Base::Float8
                };
                self.convert(text(digits), ty.into())?
            }
            ast::Value::Placeholder(name) => {
                let number = name[1..].parse::<usize>().unwrap_or(0).wrapping_sub(1);
                match self.parameters.borrow().get(number).cloned() {
                    // Drivers send a string for many a type, so it converts as freely as a literal.
                    Some((Some(ty), value)) => {
                        Expr::constant(if ty.hive_type().is_text() { Base::Unknown.into() } else { ty }, value)
                    }
                    Some((None, value)) => Expr { parameter: Some(number), ..Expr::constant(Base::Unknown, value) },
                    None => {
                        return Err(Error::new(SqlState::UNDEFINED_PARAMETER, format!("there is no parameter {name}")));
                    }
                }
            }
            other => text(&other.clone().into_string().ok_or_else(|| unsupported(other))?),
        })
    }

    fn cast(&self, value: Expr, written: &ast::DataType) -> Result<Expr> {
        let to = ty::named(&written.to_string())
            .ok_or_else(|| Error::new(SqlState::UNDEFINED_OBJECT, format!("type \"{written}\" does not exist")))?;
        let (converted, name) = (self.convert(value, to)?, written.to_string());
        // Of a character or numeric type, the size counts too.
        if !to.is_array && name.contains('(') && matches!(to.base, Base::Varchar | Base::Bpchar | Base::Numeric) {
            let ty = converted.ty;
            return Ok(through_analyzer(converted, ty, skep_syntax::parse_type(&name)?));
        }
        Ok(converted)
    }

    fn array(&self, elements: Vec<Expr>) -> Result<Expr> {
        let elements = self.unify(elements)?;
        let ty = elements.first().map_or(Base::Unknown, |first| first.ty.base).array();
        Ok(match elements.iter().map(|element| element.constant.clone()).collect::<Option<Vec<_>>>() {
            Some(constants) => Expr::constant(ty, constants.into_iter().collect()),
            None => Expr::new(ty, move |frame| Ok(values(&elements, frame)?.into_iter().collect())),
        })
    }

    fn case(
        &self,
        operand: Option<&Ast>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&Ast>,
        scope: &Scope,
    ) -> Result<Expr> {
        let operand = operand.map(|operand| self.expr(operand, scope)).transpose()?;
        let test =
            |written: Expr| operand.clone().map_or(Ok(written.clone()), |operand| self.binary(operand, "=", written));
        let tests: Vec<_> =
            self.exprs(branches.iter().map(|branch| &branch.condition), scope)?.into_iter().map(test).try_collect()?;
        let results = self.unify(self.exprs(branches.iter().map(|branch| &branch.result).chain(otherwise), scope)?)?;
        Ok(Expr::new(results.first().map_or(Base::Unknown.into(), |first| first.ty), move |frame| {
            let chosen = tests
                .iter()
                .map(|test| test.holds(frame))
                .process_results(|mut truths| truths.position(|holds| holds))?;
            results.get(chosen.unwrap_or(tests.len())).map_or(Ok(Value::Null), |result| result.value(frame))
        }))
    }

    fn access(&self, root: &Ast, chain: &[AccessExpr], scope: &Scope) -> Result<Expr> {
        let (start, chain) = match (root, chain) {
            (Ast::Identifier(table), [AccessExpr::Dot(Ast::Identifier(column)), rest @ ..]) => {
                (scope.column(Some(&name_of(table)), &name_of(column))?, rest)
            }
            _ => (self.expr(root, scope)?, chain),
        };
        chain.iter().try_fold(start, |whole, access| match access {
            AccessExpr::Dot(Ast::Identifier(name))
                if let Some(position) = whole.fields.iter().position(|(field, _)| **field == name_of(name)) =>
            {
                Ok(field(whole, position))
            }
            AccessExpr::Subscript(Subscript::Index { index }) => {
                let index = self.convert(self.expr(index, scope)?, Base::Int8.into())?;
                Ok(Expr::new(whole.ty.element(), move |frame| {
                    let (array, index) = (whole.value(frame)?, index.value(frame)?);
                    let element = || {
                        array
                            .elements()?
                            .get(usize::try_from(index.integer()?.checked_sub(array.lower_bound())?).ok()?)
                            .cloned()
                    };
                    Ok(element().into())
                }))
            }
            AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                let bound = |written: &Option<Ast>, open: i64| match written {
                    Some(bound) => self.convert(self.expr(bound, scope)?, Base::Int8.into()),
                    None => Ok(Expr::constant(Base::Int8, open.into())),
                };
                let (first, last) = (bound(lower_bound, i64::MIN)?, bound(upper_bound, i64::MAX)?);
                Ok(Expr::new(whole.ty.element().base.array(), move |frame| {
                    let array = whole.value(frame)?;
                    let bounds = first.value(frame)?.integer().zip(last.value(frame)?.integer());
                    let slice = array.elements().zip(bounds).map(|(elements, (first, last))| {
                        let numbered = (array.lower_bound()..).zip(elements);
                        Value::from_iter(
                            numbered.filter(|(at, _)| (first..=last).contains(at)).map(|(_, it)| it.clone()),
                        )
                    });
                    Ok(slice.into())
                }))
            }
            other => Err(unsupported(other)),
        })
    }

    /// A subquery's rows as an array: of its column, or of records if it has several.
    pub(super) fn subquery_values(&self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        self.subquery(query, scope).map(|rows| Expr { ty: rows.ty.base.array(), ..rows })
    }

    /// Its value is an array of the rows, though its type is one row's.
    fn subquery(&self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let (relation, uses) = scope.track(|| self.query(query, scope))?;
        let width = relation.columns.len();
        let is_fixed = uses.items == 0 && !uses.outer_query;
        let fixed = OnceCell::new();
        let ty: PgType = if width == 1 { relation.columns[0].ty } else { Base::Record.into() };
        Ok(Expr::new(ty, move |frame| {
            let compute = || {
                Ok((relation.produce)(frame)?
                    .iter()
                    .map(|row| if width == 1 { row[0].clone() } else { Value::Array(row.clone()) })
                    .collect())
            };
            if is_fixed { once(&fixed, compute).cloned() } else { compute() }
        }))
    }

    pub(super) fn scalar_subquery(&self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let rows = self.subquery(query, scope)?;
        Ok(Expr::new(rows.ty, move |frame| match rows.value(frame)?.elements().unwrap_or_default() {
            [] => Ok(Value::Null),
            [only] => Ok(only.clone()),
            _ => Err(Error::new(
                SqlState::CARDINALITY_VIOLATION,
                "more than one row returned by a subquery used as an expression",
            )),
        }))
    }
}
