//! TRANSFORM, MAP and REDUCE.

use skep_common::{Error, Result};
use skep_functions::Typed;
use skep_syntax::ast;

use crate::Analyzer;
use crate::plan::Plan;
use crate::relation::Columns;

impl Analyzer<'_> {
    pub(super) fn transform(&mut self, transform: &ast::Transform, _: Vec<Typed>, _: &mut Plan) -> Result<Columns> {
        Err(Error::unsupported("TRANSFORM").at(transform.command.span))
    }
}
