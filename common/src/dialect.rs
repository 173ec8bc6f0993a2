//! The two languages that a statement can be written in.

use serde::{Deserialize, Serialize};

/// Whose meaning a text has, where Hive and PostgreSQL both accept it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    #[default]
    Hive,
    Postgres,
}
