//! Common table expressions. Each is analyzed when it is first used, and shared between its uses.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use skep_common::{Dialect, Error, Result, SqlState};
use skep_plan::logical::{HintMark, Sharing};
use skep_syntax::ast::{self, Ident};

use super::recursive::{SelfReference, plan_recursive};
use super::{RowOrder, plan_query};
use crate::analysis::Analysis;
use crate::relation::{Relation, SharedRelation};
use crate::scope::Outer;

/// The CTEs of one WITH clause. In Hive, and with RECURSIVE, one may use another that is written after it.
pub struct CteFrame<'s> {
    ctes: &'s [ast::Cte],
    positions: HashMap<&'s str, usize>,
    /// One for each CTE.
    uses: Vec<RefCell<Uses>>,
    /// The position of the one whose own query is being analyzed.
    current: Cell<Option<usize>>,
    around: Outer<'s>,
}

#[derive(Default)]
struct Uses {
    /// While it is being analyzed, its name means what it means outside, unless it is recursive.
    in_progress: bool,
    self_reference: Rc<SelfReference>,
    /// Hints mark scans, so uses under different hints cannot share a plan.
    analyzed: Vec<(Vec<HintMark>, SharedRelation)>,
}

impl<'s> CteFrame<'s> {
    pub fn new(ctes: &'s [ast::Cte], around: Outer<'s>) -> Result<Self> {
        let mut positions = HashMap::new();
        for (position, cte) in ctes.iter().enumerate() {
            if positions.insert(cte.name.name.as_str(), position).is_some() {
                let message = format!("WITH defines \"{}\" twice", cte.name);
                return Err(Error::new(SqlState::DUPLICATE_ALIAS, message).at(cte.name.span));
            }
        }
        let uses = ctes.iter().map(|_| RefCell::default()).collect();
        Ok(Self { ctes, positions, uses, current: Cell::new(None), around })
    }

    /// The position of the CTE that a name means here.
    fn find(&self, name: &Ident, dialect: Dialect) -> Option<usize> {
        let position = *self.positions.get(name.name.as_str())?;
        let is_hidden = match dialect {
            Dialect::Hive => self.uses[position].borrow().in_progress,
            Dialect::Postgres => self.current.get().is_some_and(|current| position >= current),
        };
        (self.ctes[position].recursive || !is_hidden).then_some(position)
    }

    /// Whether a query that may be recursive is being analyzed.
    fn is_recursing(&self) -> bool {
        self.current.get().is_some_and(|position| self.ctes[position].recursive)
    }

    /// What the query under the WITH sees.
    pub fn outer(&'s self) -> Outer<'s> {
        Outer { scope: self.around.scope, ctes: Some(self) }
    }
}

fn frames<'s>(outer: Outer<'s>) -> impl Iterator<Item = &'s CteFrame<'s>> {
    std::iter::successors(outer.ctes, |frame| frame.around.ctes)
}

pub fn cte_names<'s>(outer: Outer<'s>) -> impl Iterator<Item = &'s str> {
    frames(outer).flat_map(|frame| frame.positions.keys().copied())
}

/// A use of the CTE that has this name, if there is one.
pub fn read_cte(analysis: &mut Analysis, name: &Ident, outer: Outer) -> Result<Option<Relation>> {
    let found = frames(outer).find_map(|frame| Some((frame, frame.find(name, analysis.functions.dialect)?)));
    let Some((frame, position)) = found else { return Ok(None) };
    let (cte, uses) = (&frame.ctes[position], &frame.uses[position]);
    if uses.borrow().in_progress {
        let mut between = frames(outer).take_while(|inner| !std::ptr::eq(*inner, frame));
        if frame.current.get() != Some(position) || between.any(CteFrame::is_recursing) {
            return Err(Error::unsupported("recursion through another query of a WITH").at(name.span));
        }
        return uses.borrow().self_reference.read(name).map(Some);
    }
    if let Some((_, shared)) = uses.borrow().analyzed.iter().find(|(marks, _)| *marks == analysis.hints.marks) {
        return shared.read().map(Some);
    }
    uses.borrow_mut().in_progress = true;
    let before = frame.current.replace(Some(position));
    let self_reference = Rc::clone(&uses.borrow().self_reference);
    let relation = match plan_recursive(analysis, cte, &self_reference, frame.outer())? {
        Some(relation) => relation,
        None => {
            let Relation { plan, columns } = plan_query(analysis, &cte.query, frame.outer(), RowOrder::Unseen)?;
            Relation { plan, columns: columns.renamed(&cte.columns)? }
        }
    };
    frame.current.set(before);
    let shared = relation.share(&name.name, if cte.materialized { Sharing::RunOnce } else { Sharing::MayCopy });
    let mut uses = uses.borrow_mut();
    uses.in_progress = false;
    uses.analyzed.push((analysis.hints.marks.clone(), shared.clone()));
    shared.read().map(Some)
}
