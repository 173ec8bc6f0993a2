//! `pg_catalog` and `information_schema`: relations over the live catalog, and an evaluator for queries on them.
//!
//! Such a query is PostgreSQL throughout, so it bypasses the analyzer, which lacks its types. The relations are small, and a
//! row-at-a-time evaluator makes light of the correlated subqueries and set-returning functions that tools send.

mod contents;
mod dump;
mod engine;
mod query;
mod recognize;
mod routing;
mod tokens;
mod types;
mod value;

pub use dump::{is_dump, warning_at_login, warning_of_loss};
pub use query::{CatalogDescription, CatalogQuery};
pub use types::{Base, Field, PgType, table_oid, type_modifier};
