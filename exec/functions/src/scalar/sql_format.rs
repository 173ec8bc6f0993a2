//! `CAST(... FORMAT ...)`.

use skep_common::{Error, HiveType, Result};

use crate::{Context, Typed};

pub fn cast_format(_: Typed, _: &HiveType, _: &str, _: &Context) -> Result<Typed> {
    Err(Error::unsupported("CAST ... FORMAT"))
}
