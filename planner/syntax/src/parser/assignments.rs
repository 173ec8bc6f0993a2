//! The SET clause of UPDATE, MERGE and ON CONFLICT.

use skep_common::{Error, Result};

use super::Parser;
use super::copy::select_from;
use super::cursor::syntax_error;
use crate::ast::{Assignment, Expr, ExprKind, FromItemKind, Ident, Query, QueryBody, Subquery, SubqueryUsage};

impl Parser<'_> {
    pub(super) fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.expect("set")?;
        Ok(self.list(Self::assignment)?.concat())
    }

    /// `a = 1`, or `(a, b) = (1, 2)`.
    fn assignment(&mut self) -> Result<Vec<Assignment>> {
        if !self.at("(") {
            let column = self.object_name()?.name;
            self.expect("=")?;
            return Ok(vec![Assignment { column, value: self.expr()? }]);
        }
        let columns = self.names()?;
        self.expect("=")?;
        let span = self.span();
        let values = if self.at("(") && self.at_query(1) {
            subquery_for_each(&columns, self.parenthesized(Self::query)?)?
        } else {
            self.eat("row");
            self.tuple(Self::expr)?
        };
        if values.len() != columns.len() {
            return Err(syntax_error(format!("{} columns are given {} values", columns.len(), values.len()), span));
        }
        Ok(columns.into_iter().zip(values).map(|(column, value)| Assignment { column, value }).collect())
    }
}

/// Each column gets its own run of the query, so the runs must all find the same row.
fn subquery_for_each(columns: &[Ident], query: Query) -> Result<Vec<Expr>> {
    let span = query.span;
    let scalar =
        |query| Expr { kind: ExprKind::Subquery(Box::new(Subquery { usage: SubqueryUsage::Scalar, query })), span };
    if columns.len() == 1 {
        return Ok(vec![scalar(query)]);
    }
    let width = match &query.body {
        QueryBody::Select(select) if !query.order_and_limit.is_limited() => select.items.len(),
        _ => 0,
    };
    if width != columns.len() {
        return Err(Error::unsupported(
            "setting several columns from a query that has a LIMIT, or does not list one value for each,",
        )
        .at(span)
        .with_hint("Use UPDATE ... FROM."));
    }
    let names: Vec<_> = (0..width).map(|index| Ident::new(&format!("value {index}"), span)).collect();
    let of_column = |name: &Ident| {
        scalar(select_from(FromItemKind::Query(Box::new(query.clone())), names.clone(), vec![name.clone()], span))
    };
    Ok(names.iter().map(of_column).collect())
}
