//! Casts, and the types that untyped literals and parameters take.

use skep_common::{Error, HiveType, Result, SqlState};
use skep_values::exact::parse_boolean;

use super::{Compiler, Expr};
use crate::contents::World;
use crate::types::{Base, PgType};
use crate::value::Value;
use skep_values::postgres::array_text;

fn is_number(ty: PgType) -> bool {
    !ty.is_array && (ty.base.facts().category == "N" || ty.base == Base::Xid)
}

/// The type of a CASE or UNION whose branches have these.
pub fn common_type(left: PgType, right: PgType) -> PgType {
    let width = |ty: PgType| {
        [Base::Int2, Base::Int4, Base::Oid, Base::Int8, Base::Float4, Base::Float8]
            .iter()
            .position(|base| *base == ty.base)
    };
    match (left.base, right.base) {
        (_, Base::Unknown) => left,
        (Base::Unknown, _) | (Base::Char, _) => right,
        _ if is_number(left) && is_number(right) && width(right) > width(left) && width(left).is_some() => right,
        _ => left,
    }
}

pub fn cast_value(value: Value, to: PgType, world: &World) -> Result<Value> {
    let Some(text) = value.text() else { return Ok(Value::Null) };
    let converted = match (to.base, &value) {
        (_, Value::Array(elements) | Value::Vector(elements)) if to.is_array => {
            let elements = elements
                .iter()
                .map(|element| cast_value(element.clone(), to.base.into(), world))
                .collect::<Result<_>>()?;
            Some(if matches!(value, Value::Vector(_)) { Value::Vector(elements) } else { Value::Array(elements) })
        }
        (Base::Int2Vector, Value::Text(_)) => {
            text.split_whitespace().map(|part| part.parse::<i16>().ok()).collect::<Option<Vec<_>>>().map(Value::vector)
        }
        (Base::Char, Value::Text(_)) if !to.is_array => Some(text.chars().take(1).collect::<String>().into()),
        _ if to.is_array => array_text::parse(&text)
            .map(|elements| cast_value(elements.into_iter().collect(), to, world))
            .transpose()?,
        (Base::RegClass | Base::RegType | Base::RegProc | Base::RegNamespace | Base::RegRole, _) => {
            Some(world.named_object(to.base, &value)?)
        }
        (Base::Unknown | Base::Record | Base::Int2Vector, _) => Some(value),
        (Base::Bool, _) => value.integer().map(|number| number != 0).or_else(|| parse_boolean(&text)).map(Value::Bool),
        (_, Value::Bool(truth)) if is_number(to) => Some(i64::from(*truth).into()),
        (Base::Float4 | Base::Float8 | Base::Numeric, _) => {
            value.float().or_else(|| text.trim().parse().ok()).map(Value::Float)
        }
        (_, Value::Float(number)) if is_number(to) => Some(Value::Int(number.round() as i64)),
        _ if is_number(to) => value.integer().or_else(|| text.trim().parse().ok()).map(Value::Int),
        _ if to.hive_type() == HiveType::String || to.base == Base::Bytea => Some(Value::Text(text.clone())),
        _ => Some(Value::of(&value.to_literal(to, &world.context)?)?).filter(|value| !value.is_null()),
    };
    converted.ok_or_else(|| {
        Error::new(
            SqlState::INVALID_TEXT_REPRESENTATION,
            format!("invalid input syntax for type {}: \"{text}\"", to.base.facts().sql_name),
        )
    })
}

/// Casts as the analyzer does, to a type that may have a size.
pub fn through_analyzer(expr: Expr, to: PgType, exact: HiveType) -> Expr {
    Expr::new(to, move |frame| {
        let context = &frame.world.context;
        Value::of(&skep_functions::postgres::cast(expr.value(frame)?.to_literal(expr.ty, context)?, &exact, context)?)
    })
}

impl Compiler<'_> {
    pub(super) fn convert(&self, expr: Expr, to: PgType) -> Result<Expr> {
        let to = if to.base == Base::Numeric { PgType { base: Base::Float8, ..to } } else { to };
        if let Some(number) = expr.parameter.filter(|_| to.base != Base::Unknown) {
            self.parameters.borrow_mut()[number].0.get_or_insert(to);
        }
        let from = expr.ty;
        let is_to_text = !from.is_array && to.hive_type() == HiveType::String && to.base.facts().category == "S";
        // The value alone does not say how these are written.
        if is_to_text && from.base == Base::Record {
            return Ok(expr.map(to, |record| record.record_text().into()));
        }
        if is_to_text && from.hive_type().is_datetime() {
            return Ok(through_analyzer(expr, to, HiveType::String));
        }
        match expr.constant {
            _ if expr.ty == to => Ok(expr),
            Some(value) => Ok(Expr::constant(to, cast_value(value, to, self.world)?)),
            None => Ok(Expr::new(to, move |frame| cast_value(expr.value(frame)?, to, frame.world))),
        }
    }

    pub(super) fn unify(&self, exprs: Vec<Expr>) -> Result<Vec<Expr>> {
        let ty = exprs.iter().map(|expr| expr.ty).fold(Base::Unknown.into(), common_type);
        exprs.into_iter().map(|expr| self.convert(expr, ty)).collect()
    }

    /// Text takes the other side's type. Numbers of all widths compare as they are.
    pub(super) fn comparable(&self, left: Expr, right: Expr) -> Result<(Expr, Expr)> {
        let is_text = |ty: PgType| !ty.is_array && ["S", "X", "Z"].contains(&ty.base.facts().category);
        let yields = |own: PgType, other: PgType| own.base == Base::Unknown || is_text(own) && !is_text(other);
        Ok(match (left.ty, right.ty) {
            (own, other) if yields(own, other) => (self.convert(left, other)?, right),
            (other, own) if yields(own, other) => (left, self.convert(right, other)?),
            _ => (left, right),
        })
    }
}
