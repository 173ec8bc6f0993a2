//! Runs one kind of statement.

use skep_common::{Error, Result};

use crate::{Outcome, StatementContext};

pub async fn run(_: &StatementContext, _: &skep_syntax::ast::Write) -> Result<Outcome> {
    Err(Error::unsupported("this statement"))
}

pub struct Append;

impl Append {
    pub fn begin(_: &StatementContext, _: &std::sync::Arc<skep_catalog::Table>) -> Result<Self> {
        Ok(Self)
    }

    pub async fn add(&mut self, _: &StatementContext, _: datafusion_expr::LogicalPlan) -> Result<()> {
        Ok(())
    }

    pub async fn commit(self, _: &StatementContext) -> Result<u64> {
        Err(Error::unsupported("this statement"))
    }
}
