//! UNIQUEJOIN: a join of many tables on equal keys, which keeps the unmatched rows of those marked PRESERVE.

use datafusion_common::JoinType;
use skep_common::{Error, Result, SqlState};
use skep_functions::Typed;
use skep_syntax::ast::UniqueJoinSource;

use crate::Analyzer;
use crate::relation::Relation;
use crate::scope::{Outer, Scope};

impl Analyzer<'_> {
    pub(super) fn unique_join(&mut self, sources: &[UniqueJoinSource], outer: Outer) -> Result<Relation> {
        let (mut joined, mut keys, first_present) = self.unique_join_side(&sources[0], outer)?;
        let mut present = vec![first_present];
        for source in &sources[1..] {
            if source.keys.len() != keys.len() {
                let message = "each table of a UNIQUEJOIN needs the same number of keys";
                return Err(Error::new(SqlState::SYNTAX_ERROR, message).at(source.source.span));
            }
            let (side, side_keys, side_present) = self.unique_join_side(source, outer)?;
            let pairs = || keys.iter().cloned().zip(side_keys.iter().cloned()).map(<[Typed; 2]>::from);
            let conditions = pairs().map(|pair| Ok(self.call("=", pair)?.expr)).collect::<Result<_>>()?;
            joined.plan.join(side.plan, JoinType::Full, conditions)?;
            joined.columns.extend(side.columns);
            let merged = pairs().map(|pair| self.call("coalesce", pair)).collect::<Result<Vec<_>>>()?;
            keys = joined.plan.key_slots(merged)?.iter().map(|key| key.typed()).collect();
            present.push(side_present);
        }
        let preserved =
            sources.iter().zip(&present).filter(|(source, _)| source.preserve).map(|(_, present)| present.clone());
        let in_all = self.call("and", present.iter().cloned().chain([true.into()]))?;
        joined.plan.filter(vec![self.call("or", preserved.chain([in_all, false.into()]))?.expr]);
        Ok(joined)
    }

    /// A table, its keys, and whether a joined row has a row of it.
    fn unique_join_side(&mut self, source: &UniqueJoinSource, outer: Outer) -> Result<(Relation, Vec<Typed>, Typed)> {
        let mut side = self.source(&source.source, outer)?;
        let keys = self.exprs(&source.keys, Scope::new(&side.columns, outer), &mut side.plan)?;
        let keys = side.plan.key_slots(keys)?.iter().map(|key| key.typed()).collect();
        let marker = side.plan.slot("present", true.into())?;
        Ok((side, keys, self.call("isnotnull", [marker.typed()])?))
    }
}
