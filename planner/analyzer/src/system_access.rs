//! How much of the system catalog a text may use.
//!
//! The catalog shows what the statement's user may know. So another user's text must not store that, or act in their name.

use datafusion_expr::{Expr, Volatility};
use skep_common::{Error, Result};
use skep_functions::Typed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SystemAccess {
    /// A materialized view, a default or a check.
    None,
    /// A view.
    Reading,
    /// The statement's own text.
    Full,
}

impl SystemAccess {
    pub fn allow_reading(self, name: impl std::fmt::Display) -> Result<()> {
        if self > Self::None {
            return Ok(());
        }
        Err(Error::unsupported(format!("using {name} in a materialized view, a default or a check"))
            .with_detail("What it gives depends on who asks.")
            .with_hint("Use a plain view, or CREATE TABLE AS."))
    }

    /// A system function that changes something is volatile.
    pub fn allow_call(self, name: &str, call: &Typed) -> Result<()> {
        self.allow_reading(name)?;
        let acts = matches!(&call.expr, Expr::ScalarFunction(call) if call.func.signature().volatility == Volatility::Volatile);
        if acts && self < Self::Full {
            return Err(Error::unsupported(format!("calling {name} in a view"))
                .with_detail("It would act in the name of whoever reads the view."));
        }
        Ok(())
    }
}
