//! Analyzes a view's query on the side, so that nothing of it shows in the statement that might use the view.

use std::sync::Arc;

use skep_analyzer::{Analyzer, Authority};
use skep_catalog::{Function, Location, Obstacle, Table};
use skep_common::{Error, Notices, Result, SqlState};
use skep_functions::{Clock, FunctionContext};
use skep_optimizer::views::Definition;
use skep_tables::{AsOf, ReadView};

use crate::Context;

/// What the query means to the statement's user, who must be able to read all that it does without any view's rights.
pub(crate) fn define(cx: Context, view: &Arc<Table>) -> Result<Result<Definition, Obstacle>> {
    let clock = Clock::stopped_at(cx.functions.clock.start());
    let context = FunctionContext { clock, notices: Notices::default(), java: None, ..cx.functions.clone() };
    let authority = OwnRights(cx.authority);
    let rows = match Analyzer::new(cx.catalog, &context).with_authority(&authority).rebuild(view) {
        Err(error) if error.state() == SqlState::INSUFFICIENT_PRIVILEGE => return Ok(Err(Obstacle::HiddenTable)),
        rows => rows?,
    };
    if context.clock.was_read() {
        return Ok(Err(Obstacle::Clock));
    }
    Definition::new(Arc::clone(view), rows.in_view_order(view, &context)?)
}

/// Reads with the user's rights, runs no program, and takes note of nothing.
struct OwnRights<'a>(&'a dyn Authority);

impl Authority for OwnRights<'_> {
    fn authorize(&self, table: &Table, _: Option<&Table>) -> Result<()> {
        self.0.authorize(table, None)
    }

    fn may_select(&self, table: &Table) -> bool {
        self.0.may_select(table)
    }

    fn sees(&self, table: &Table) -> bool {
        self.0.sees(table)
    }

    fn may_run_programs(&self, _: &Table) -> bool {
        false
    }

    fn text_of_file(&self, _: &str, _: Option<&Table>) -> Result<String> {
        Err(Error::unsupported("reading a file here"))
    }

    fn may_reflect(&self) -> bool {
        false
    }

    fn note_call(&self, _: &Function) {}

    fn place_of(&self, location: &Location) -> String {
        self.0.place_of(location)
    }

    fn view(&self) -> &ReadView {
        self.0.view()
    }

    fn version_of(&self, table: &Table, as_of: AsOf) -> Result<(u64, Arc<Table>)> {
        self.0.version_of(table, as_of)
    }
}
