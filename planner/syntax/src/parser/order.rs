//! The clauses that order a query's rows and limit them.

use skep_common::{Error, HiveType, Result};

use super::Parser;
use super::cursor::syntax_error;
use crate::ast::{Expr, ExprKind, Literal, Operator, OrderAndLimit, SortKey};

const ROW_LOCKS: [&str; 4] = ["for update", "for no key update", "for share", "for key share"];

impl Parser<'_> {
    /// A list of expressions, which may be in parentheses.
    pub(super) fn keys(&mut self) -> Result<Vec<Expr>> {
        self.list(Self::expr).map(unwrap_row)
    }

    pub(super) fn cluster_keys(&mut self) -> Result<(Vec<Expr>, Vec<SortKey>)> {
        let keys = self.keys()?;
        // The keys are copied, which nested subqueries would do again and again.
        if let Some(key) = keys.iter().find(|key| key.has_subquery()) {
            return Err(Error::unsupported("a subquery in CLUSTER BY").at(key.span));
        }
        let ascending = |expr| SortKey { expr, descending: false, nulls_first: None };
        Ok((keys.clone(), keys.into_iter().map(ascending).collect()))
    }

    pub(super) fn sort_keys_after(&mut self, phrase: &str) -> Result<Vec<SortKey>> {
        Ok(self.after(phrase, Self::sort_keys)?.unwrap_or_default())
    }

    /// A key that is a row stands for its members. Hive takes it so only if it is the whole list.
    pub(super) fn sort_keys(&mut self) -> Result<Vec<SortKey>> {
        let keys = self.list(Self::sort_key)?;
        if !self.is_postgres() && !matches!(keys[..], [SortKey { descending: false, nulls_first: None, .. }]) {
            return Ok(keys);
        }
        let members = |SortKey { expr, descending, nulls_first }| {
            unwrap_row(vec![expr]).into_iter().map(move |expr| SortKey { expr, descending, nulls_first })
        };
        Ok(keys.into_iter().flat_map(members).collect())
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let expr = self.expr()?;
        let by_operator = self.choose(&[("using <", false), ("using >", true)]);
        let (descending, nulls_first) = self.direction();
        let descending = by_operator.unwrap_or(descending);
        // In PostgreSQL no setting moves the NULLs, which sort high.
        Ok(SortKey { expr, descending, nulls_first: nulls_first.or(self.is_postgres().then_some(descending)) })
    }

    /// Whether the order is descending, and whether NULLs come first.
    pub(super) fn direction(&mut self) -> (bool, Option<bool>) {
        let descending = self.choose(&[("desc", true), ("asc", false)]).unwrap_or(false);
        (descending, self.choose(&[("nulls first", true), ("nulls last", false)]))
    }

    pub(super) fn order_and_limit(&mut self) -> Result<OrderAndLimit> {
        let order_by = self.sort_keys_after("order by")?;
        let span = self.span();
        let (distribute_by, sort_by) = match self.after("cluster by", Self::cluster_keys)? {
            Some(keys) => keys,
            None => (self.after("distribute by", Self::keys)?.unwrap_or_default(), self.sort_keys_after("sort by")?),
        };
        let is_partitioned = !distribute_by.is_empty() || !sort_by.is_empty();
        if is_partitioned && !order_by.is_empty() {
            return Err(syntax_error("ORDER BY cannot be combined with CLUSTER, DISTRIBUTE or SORT BY", span));
        }
        let mut clauses =
            OrderAndLimit { order_by, distribute_by, sort_by, offset: self.offset()?, ..Default::default() };
        self.limit(&mut clauses)?;
        if clauses.offset.is_none() {
            clauses.offset = self.offset()?;
        }
        if let Some(lock) = ROW_LOCKS.iter().find(|lock| self.at(lock)) {
            return Err(Error::unsupported(format!("locking rows with {}", lock.to_uppercase()))
                .at(self.span())
                .with_hint("To keep other writers out, run LOCK TABLE in the transaction."));
        }
        self.eat("for read only");
        Ok(clauses)
    }

    fn offset(&mut self) -> Result<Option<Box<Expr>>> {
        self.after("offset", Self::count_of_rows)
    }

    fn count_of_rows(&mut self) -> Result<Box<Expr>> {
        let count = self.expr()?;
        self.eat_any(&["rows", "row"]);
        Ok(Box::new(count))
    }

    fn limit(&mut self, clauses: &mut OrderAndLimit) -> Result<()> {
        let span = self.span();
        if self.eat_any(&["fetch first", "fetch next"]) {
            let one = Expr { kind: ExprKind::Literal(Literal::Number("1".to_owned(), HiveType::Int)), span };
            clauses.limit = Some(if self.eat_any(&["rows", "row"]) { Box::new(one) } else { self.count_of_rows()? });
            clauses.with_ties = self.eat("with ties");
            return match clauses.with_ties {
                true if clauses.order_by.is_empty() => Err(syntax_error("WITH TIES needs an ORDER BY", span)),
                true => Ok(()),
                false => self.expect("only"),
            };
        }
        if !self.eat("limit all") && self.eat("limit") {
            clauses.limit = Some(Box::new(self.expr()?));
            if clauses.offset.is_none() && self.eat(",") {
                clauses.offset = clauses.limit.replace(Box::new(self.expr()?));
            }
        }
        Ok(())
    }
}

/// A list that is one row, `(a, b)`, is a list in parentheses.
pub(super) fn unwrap_row(mut items: Vec<Expr>) -> Vec<Expr> {
    match &mut items[..] {
        [Expr { kind: ExprKind::Operator(Operator::Row, members), .. }] => std::mem::take(members),
        _ => items,
    }
}
