//! The casts, arithmetic, hashes and built-in functions of Hive, and in [`postgres`] of PostgreSQL.
//!
//! Binding a call does all of its coercion, and gives a DataFusion expression that needs no more.

mod aggregate;
mod assertion;
mod binding;
mod bucket;
mod canonical;
mod cast;
mod clock;
mod coercion;
mod distance;
mod fallible;
pub mod fusion;
mod grid;
pub mod ipc;
mod java;
mod match_path;
mod nested_keys;
pub mod postgres;
mod recipe;
mod registry;
mod row_source;
mod scalar;
mod sort_key;
mod system;
mod table;
mod typed;
mod window;

pub use aggregate::{
    AggregateOptions, AnyFold, Digest, FrameInput, Slider, aggregate, average_of_sums, fold_of, has_growing_state,
    replace_set_calls,
};
pub use assertion::Assertion;
pub use binding::{Identity, Modifiers, Outline};
pub use bucket::bucket_number;
pub use canonical::{comparison_key, identity_operand, normalize_key, normalize_operand};
pub use cast::{cast, condition, typed_literal};
pub use clock::Clock;
pub use coercion::{Unify, common_type, comparable};
pub use datafusion_expr::Volatility;
pub use distance::{Distance, Measure};
pub use fallible::can_fail;
pub use grid::Grid;
pub use java::{
    JavaCall, JavaClass, JavaDescription, JavaFunction, JavaLease, JavaStream, built_in_of_class, calls_java,
    class_of_reflection, describe_class, last_rows,
};
pub use match_path::{PathStep, match_path};
pub use recipe::{Binder, Origin, ScalarRecipe, SetRecipe};
pub use registry::{
    Family, Function, FunctionKind, POSTGRES_PREFIX, call, families, find_function, function_names, kind_of,
    pattern_argument, resolve, unknown_function, unqualified,
};
pub use row_source::{RowSource, Series, Stepping};
pub use scalar::{LikePattern, cast_format, field, interval, interval_text, version};
pub use skep_common::HashVersion;
pub use skep_runtime::Cancel;
pub use skep_values::nested::{check_type_size, members_of};
pub use skep_values::render::{self, Renderer};
pub use skep_values::{
    Charset, DatePattern, JavaStyle, TimeZone, ViewCache, bucket_of, calendar, cast_array, decimal, fit_text,
    hash_rows, parse, parse_complex, strings,
};
pub use sort_key::{Direction, sort_key};
pub use system::{SYSTEM_SCHEMAS, SystemCatalog, SystemColumn, SystemRows, system_call};
pub use table::table_function;
pub use typed::{FunctionContext, Typed};
pub use window::{FrameEdge, Positional, Ranking, WindowOptions, positional, window};

/// The rows that the examples of aggregate and window functions read.
pub const EXAMPLE_TABLE: &str = "VALUES (1 x, 2 y, 'a' s), (2, 4, 'b'), (2, 5, 'b'), (7, 9, NULL)";

/// The version of PostgreSQL whose protocol and catalog skep offers.
pub const POSTGRES_VERSION: &str = "15.0";
