//! GROUP BY, with its grouping sets.

use skep_common::Result;

use super::Parser;
use super::order::unwrap_row;
use crate::ast::{Expr, GroupBy, GroupingElement};

impl Parser<'_> {
    pub(super) fn group_by(&mut self) -> Result<GroupBy> {
        let says_distinct = self.choose(&[("distinct", true), ("all", false)]);
        let mut elements = self.list(Self::grouping_element)?;
        let mut listed = Vec::new();
        if elements.iter().all(|element| matches!(element, GroupingElement::Keys(_))) {
            let mut keys = || std::mem::take(&mut elements).into_iter().flat_map(plain_keys);
            if self.at("grouping sets") {
                listed = keys().collect();
                elements.push(self.grouping_element()?);
            } else if self.eat("with rollup") {
                elements = vec![GroupingElement::Rollup(keys().map(|key| vec![key]).collect())];
            } else if self.eat("with cube") {
                elements = vec![GroupingElement::Cube(keys().map(|key| vec![key]).collect())];
            }
        }
        let is_hives = !self.is_postgres() && elements.len() == 1;
        Ok(GroupBy { listed, elements, distinct: says_distinct.unwrap_or(is_hives) })
    }

    fn grouping_element(&mut self) -> Result<GroupingElement> {
        if self.eat("grouping sets") {
            return self.nested(1, |parser| parser.tuple(Self::grouping_element)).map(GroupingElement::Sets);
        }
        if self.follows(1, "(") && self.eat("rollup") {
            return self.tuple(Self::grouped_keys).map(GroupingElement::Rollup);
        }
        if self.follows(1, "(") && self.eat("cube") {
            return self.tuple(Self::grouped_keys).map(GroupingElement::Cube);
        }
        Ok(GroupingElement::Keys(if self.eat("( )") { Vec::new() } else { self.grouped_keys()? }))
    }

    /// A key, or several in parentheses.
    fn grouped_keys(&mut self) -> Result<Vec<Expr>> {
        let is_parenthesized = self.at("(");
        let key = vec![self.expr()?];
        Ok(if is_parenthesized { unwrap_row(key) } else { key })
    }
}

fn plain_keys(element: GroupingElement) -> Vec<Expr> {
    if let GroupingElement::Keys(keys) = element { keys } else { Vec::new() }
}
