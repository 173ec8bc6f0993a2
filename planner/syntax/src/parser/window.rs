//! Windows and their frames.

use skep_common::{Error, Result};

use super::Parser;
use super::expr::Precedence;
use crate::ast::{Expr, Frame, FrameBound, FrameUnit, SortKey, Window};

const FRAME_UNITS: [(&str, FrameUnit); 3] =
    [("rows", FrameUnit::Rows), ("range", FrameUnit::Range), ("groups", FrameUnit::Groups)];

impl Parser<'_> {
    pub(super) fn window(&mut self) -> Result<Window> {
        if !self.eat("(") {
            return Ok(Window { base: Some(self.name()?), ..Window::default() });
        }
        let at_frame = FRAME_UNITS.iter().any(|(unit, _)| self.at(unit)) && !self.follows(1, ")");
        let has_base = self.at_name() && !self.follows(1, "by") && !at_frame;
        let base = has_base.then(|| self.name()).transpose()?;
        let (partition_by, order_by) = self.partitioning()?;
        let frame = self.choose(&FRAME_UNITS).map(|unit| self.frame(unit)).transpose()?;
        self.expect(")")?;
        Ok(Window { base, partition_by, order_by, frame })
    }

    /// PARTITION BY and ORDER BY, under any of their names.
    pub(super) fn partitioning(&mut self) -> Result<(Vec<Expr>, Vec<SortKey>)> {
        if self.eat("cluster by") {
            return self.cluster_keys();
        }
        let keys = if self.eat_any(&["partition by", "distribute by"]) { self.keys()? } else { Vec::new() };
        let order = if self.eat_any(&["order by", "sort by"]) { self.sort_keys()? } else { Vec::new() };
        Ok((keys, order))
    }

    fn frame(&mut self, unit: FrameUnit) -> Result<Frame> {
        let between = self.eat("between");
        let start = self.frame_bound()?;
        let end = if between { self.expect("and").and_then(|()| self.frame_bound())? } else { FrameBound::CurrentRow };
        if !self.eat("exclude no others") && self.at("exclude") {
            return Err(Error::unsupported("EXCLUDE in a window frame")
                .at(self.span())
                .with_hint("Aggregate the rows before and the rows after in two frames."));
        }
        Ok(Frame { unit, start, end })
    }

    fn frame_bound(&mut self) -> Result<FrameBound> {
        if self.eat("current row") {
            return Ok(FrameBound::CurrentRow);
        }
        let distance = if self.eat("unbounded") { None } else { Some(Box::new(self.expr_above(Precedence::Not)?)) };
        if self.eat("preceding") {
            return Ok(FrameBound::Preceding(distance));
        }
        self.eat("following")
            .then_some(FrameBound::Following(distance))
            .ok_or_else(|| self.expected("PRECEDING or FOLLOWING"))
    }
}
