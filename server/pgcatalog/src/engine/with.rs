//! WITH, and WITH RECURSIVE.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use skep_common::Result;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::query::{renamed, set_operation};
use super::scope::Scope;
use super::{Compiler, Relation, Row, name_of, unsupported};

pub struct NamedQuery {
    name: String,
    relation: Relation,
    /// If its rows are not always the same, the depth of the query for whose rows or steps they differ.
    varies_within: Option<usize>,
    was_read: Rc<Cell<bool>>,
}

impl Compiler<'_> {
    pub(super) fn define(&self, with: &ast::With, outer: &Scope) -> Result<()> {
        for named in &with.cte_tables {
            let (relation, uses) = outer.track(|| match with.recursive.then(|| self.recursive(named, outer)) {
                Some(Ok(None)) | None => self.query(&named.query, outer),
                Some(Ok(Some(relation))) => Ok(relation),
                Some(Err(error)) => Err(error),
            })?;
            let is_fixed = uses.items == 0 && !uses.outer_query;
            self.named_queries.borrow_mut().push(NamedQuery {
                name: name_of(&named.alias.name),
                relation: renamed(if is_fixed { relation.cached() } else { relation }, Some(&named.alias)),
                varies_within: (!is_fixed).then_some(outer.depth),
                was_read: Rc::default(),
            });
        }
        Ok(())
    }

    pub(super) fn named_query(&self, name: &str, scope: &Scope) -> Option<Relation> {
        let known = self.named_queries.borrow();
        let named = known.iter().rfind(|named| named.name == name)?;
        named.was_read.set(true);
        if let Some(depth) = named.varies_within {
            scope.vary_within(depth);
        }
        Some(named.relation.clone())
    }

    /// `None` unless it is a UNION whose right side reads it.
    fn recursive(&self, named: &ast::Cte, outer: &Scope) -> Result<Option<Relation>> {
        let query = &named.query;
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } = &*query.body else {
            return Ok(None);
        };
        if query.with.is_some() {
            return Ok(None);
        }
        let start = self.body(left, &[], outer)?;
        let (latest, was_read) = (Rc::<RefCell<Rc<[Row]>>>::default(), Rc::<Cell<bool>>::default());
        let shared = Rc::clone(&latest);
        let latest_rows = Relation::new(start.columns.clone(), move |_| Ok(Rc::clone(&shared.borrow())));
        self.named_queries.borrow_mut().push(NamedQuery {
            name: name_of(&named.alias.name),
            relation: renamed(latest_rows, Some(&named.alias)),
            varies_within: Some(outer.depth),
            was_read: Rc::clone(&was_read),
        });
        let step = self.body(right, &[], outer)?;
        self.named_queries.borrow_mut().pop();
        if !was_read.get() {
            return Ok(None);
        }
        if query.order_by.is_some() || query.limit_clause.is_some() || query.fetch.is_some() {
            return Err(unsupported("ORDER BY or LIMIT on a recursive query"));
        }
        // A union with no rows gives the step's rows the types of the first.
        let no_rows = Relation::new(start.columns.clone(), |_| Ok(Rc::default()));
        let step = set_operation(no_rows, SetOperator::Union, true, step)?;
        let keeps_repeats = *set_quantifier == SetQuantifier::All;
        Ok(Some(Relation::new(step.columns.clone(), move |frame| {
            let (mut all, mut seen) = (Vec::new(), HashSet::new());
            let mut found = (start.produce)(frame)?;
            loop {
                let new: Rc<[Row]> =
                    found.iter().filter(|row| keeps_repeats || seen.insert(Rc::clone(row))).cloned().collect();
                if new.is_empty() {
                    return Ok(all.into());
                }
                all.extend(new.iter().cloned());
                frame.check(all.len())?;
                latest.replace(new);
                found = (step.produce)(frame)?;
            }
        })))
    }
}
