//! Runs one kind of statement.

use skep_common::{Error, Result};

use crate::{Outcome, StatementContext};

pub async fn run(_: &StatementContext, _: &skep_syntax::ast::Definition) -> Result<Outcome> {
    Err(Error::unsupported("this statement"))
}
