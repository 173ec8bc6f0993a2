//! What a statement can learn of its session and its types.

use skep_common::{HiveType, TextKind};
use skep_values::postgres::type_name;

use super::hive;
use crate::Typed;
use crate::registry::functions;

/// To PostgreSQL's clients, a warehouse is one database whose schemas are Hive's databases.
const DATABASE: &str = "default";

functions! { Scalar "Sessions and types";
    /// The one database, which is `default`. Hive's current database is `current_schema()`.
    "current_database()" | "current_catalog", "current_database()" => "default", |_| Ok(DATABASE.into());
    /// A random UUID.
    "gen_random_uuid()", "length(gen_random_uuid()::text)" => "36",
        |call| Ok(Typed::new(hive("uuid", [], call.context)?.expr, HiveType::Checked(TextKind::Uuid)));
    /// The name of the value's type.
    "pg_typeof(value)", "pg_typeof(1.5 * 2)" => "numeric", |call| Ok(type_name(call.ty(0)).as_str().into());
}
