//! Users, roles and grants: what is stored, who may do what, and the statements that change it.

mod accounts;
mod rights;
mod statements;

pub use accounts::{Accounts, Privilege};
pub use rights::{Rights, Standing};
