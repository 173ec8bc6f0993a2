//! Whole queries: WITH, set operations, VALUES, ORDER BY and LIMIT.

use std::cmp::Ordering;
use std::rc::Rc;

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use sqlparser::ast::{self, LimitClause, OrderByExpr, OrderByKind, SetExpr, SetOperator, SetQuantifier};

use super::scope::Scope;
use super::{Attribute, Compiler, Expr, Frame, Relation, Row, cast_value, name_of, unsupported, values};
use crate::types::{Base, PgType};
use crate::value::Value;

#[derive(Clone)]
pub struct SortKey {
    pub expr: Expr,
    descending: bool,
    nulls_first: bool,
}

impl SortKey {
    pub fn new(expr: Expr, written: &OrderByExpr) -> Self {
        let descending = written.options.asc == Some(false);
        Self { expr, descending, nulls_first: written.options.nulls_first.unwrap_or(descending) }
    }

    pub fn values(keys: &[Self], frame: &Frame) -> Result<Vec<Value>> {
        values(keys.iter().map(|key| &key.expr), frame)
    }

    pub fn compare(keys: &[Self], left: &[Value], right: &[Value]) -> Ordering {
        let orders = itertools::izip!(keys, left, right).map(|(key, left, right)| {
            let is_reversed = if left.is_null() || right.is_null() { key.nulls_first } else { key.descending };
            if is_reversed { right.cmp(left) } else { left.cmp(right) }
        });
        orders.fold(Ordering::Equal, Ordering::then)
    }
}

impl Compiler<'_> {
    pub(super) fn query(&self, query: &ast::Query, outer: &Scope) -> Result<Relation> {
        let known = self.named_queries.borrow().len();
        if let Some(with) = &query.with {
            self.define(with, outer)?;
        }
        let order_by = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(OrderByKind::All(_)) => return Err(unsupported("ORDER BY ALL")),
            None => &[],
        };
        let relation = self.body(&query.body, order_by, outer)?;
        self.named_queries.borrow_mut().truncate(known);
        self.limited(relation, query, outer)
    }

    pub(super) fn body(&self, body: &SetExpr, order_by: &[OrderByExpr], outer: &Scope) -> Result<Relation> {
        let relation = match body {
            SetExpr::Select(select) => return self.nested(|| self.select(select, order_by, outer)),
            SetExpr::Query(query) => self.query(query, outer)?,
            SetExpr::Values(rows) => self.values(rows, outer)?,
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let (left, right) =
                    self.nested(|| Ok((self.body(left, &[], outer)?, self.body(right, &[], outer)?)))?;
                set_operation(left, *op, *set_quantifier == SetQuantifier::All, right)?
            }
            other => return Err(unsupported(other)),
        };
        if order_by.is_empty() { Ok(relation) } else { self.sorted(relation, order_by, outer) }
    }

    fn values(&self, rows: &ast::Values, outer: &Scope) -> Result<Relation> {
        let width = rows.rows.first().map_or(0, |row| row.content.len());
        if rows.rows.iter().any(|row| row.content.len() != width) {
            return Err(Error::new(SqlState::SYNTAX_ERROR, "the rows of VALUES must all be the same length"));
        }
        let column =
            |position| self.unify(rows.rows.iter().map(|row| self.expr(&row.content[position], outer)).try_collect()?);
        let columns: Vec<Vec<Expr>> = (0..width).map(column).try_collect()?;
        let attributes = columns
            .iter()
            .enumerate()
            .map(|(position, cells)| Attribute::new(format!("column{}", position + 1), cells[0].ty, position));
        let height = rows.rows.len();
        Ok(Relation::new(attributes.collect(), move |frame| {
            (0..height).map(|row| columns.iter().map(|cells| cells[row].value(frame)).collect()).collect()
        }))
    }

    fn limited(&self, relation: Relation, query: &ast::Query, outer: &Scope) -> Result<Relation> {
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let count = |written: Option<&ast::Expr>| -> Result<Option<usize>> {
            let Some(written) = written else { return Ok(None) };
            let count = self
                .convert(self.expr(written, outer)?, Base::Int8.into())?
                .constant
                .ok_or_else(|| unsupported("a computed LIMIT"))?;
            Ok(count.integer().map(|count| count.max(0) as usize))
        };
        let fetched = match &query.fetch {
            Some(fetch) if fetch.with_ties || fetch.percent => return Err(unsupported(fetch)),
            Some(fetch) => count(fetch.quantity.as_ref())?.or(Some(1)),
            None => None,
        };
        Ok(match (count(offset)?.unwrap_or(0), count(limit)?.or(fetched).unwrap_or(usize::MAX)) {
            (0, usize::MAX) => relation,
            (offset, limit) => Relation::new(relation.columns, move |frame| {
                Ok((relation.produce)(frame)?.iter().skip(offset).take(limit).cloned().collect())
            }),
        })
    }
}

/// Gives the columns the names that an alias lists.
pub fn renamed(mut relation: Relation, alias: Option<&ast::TableAlias>) -> Relation {
    for (column, written) in relation.columns.iter_mut().zip(alias.iter().flat_map(|alias| &alias.columns)) {
        column.name = name_of(&written.name).into();
    }
    relation
}

pub fn set_operation(left: Relation, operator: SetOperator, keeps_repeats: bool, right: Relation) -> Result<Relation> {
    if left.columns.len() != right.columns.len() {
        return Err(Error::new(
            SqlState::SYNTAX_ERROR,
            format!("each side of {operator} must have the same number of columns"),
        ));
    }
    let common = |(left, right): (&Attribute, &Attribute)| Attribute {
        ty: super::casts::common_type(left.ty, right.ty),
        ..left.clone()
    };
    let columns = left.columns.iter().zip(&right.columns).map(common).collect_vec();
    let types: Vec<PgType> = columns.iter().map(|column| column.ty).collect();
    let rows_of = move |side: &Relation, frame: &Frame| -> Result<Vec<Row>> {
        let rows = (side.produce)(frame)?;
        if side.columns.iter().map(|column| &column.ty).eq(&types) {
            return Ok(rows.to_vec());
        }
        rows.iter()
            .map(|row| row.iter().zip(&types).map(|(value, ty)| cast_value(value.clone(), *ty, frame.world)).collect())
            .collect()
    };
    Ok(Relation::new(columns, move |frame| {
        let (mut rows, others) = (rows_of(&left, frame)?, rows_of(&right, frame)?);
        if operator == SetOperator::Union {
            rows.extend(others);
        } else {
            let mut counts = others.into_iter().counts();
            rows.retain(|row| {
                let found =
                    counts.get_mut(row).filter(|count| **count > 0).map(|count| *count -= usize::from(keeps_repeats));
                found.is_some() == (operator == SetOperator::Intersect)
            });
        }
        frame.check(rows.len())?;
        Ok(if keeps_repeats { Rc::from(rows) } else { rows.into_iter().unique().collect() })
    }))
}
