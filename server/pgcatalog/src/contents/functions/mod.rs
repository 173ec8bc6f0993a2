//! PostgreSQL's functions that tell of the server and its catalog, and the list of all functions for `pg_proc`.

mod information;
mod objects;
mod privileges;
mod server;
mod signature;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use skep_common::Dialect;
use skep_functions::FunctionKind;

pub use signature::Function;

use signature::{Argument, functions};

use super::oids;
use crate::types::PgType;

static SYSTEM_FUNCTIONS: LazyLock<BTreeMap<&str, &Function>> = LazyLock::new(|| {
    let all =
        [server::FUNCTIONS, objects::FUNCTIONS, privileges::FUNCTIONS, information::FUNCTIONS].into_iter().flatten();
    all.flat_map(|function| function.names().map(move |name| (name, function))).collect()
});

pub fn system_function(name: &str) -> Option<&'static Function> {
    SYSTEM_FUNCTIONS.get(name).copied()
}

/// Whether only the system catalog has a function of this name.
pub fn is_system_function(name: &str) -> bool {
    SYSTEM_FUNCTIONS.contains_key(name) && analyzers_function(name).is_none()
}

fn analyzers_function(name: &str) -> Option<(FunctionKind, &'static skep_functions::Function)> {
    skep_functions::find_function(&skep_functions::resolve(name, Dialect::Postgres))
}

/// A function of any kind, as `pg_proc` lists it.
pub struct Procedure {
    pub name: String,
    pub kind: FunctionKind,
    pub arguments: String,
    pub result: &'static str,
    pub comment: Option<&'static str>,
}

/// By oid.
pub fn procedures() -> &'static BTreeMap<i64, Procedure> {
    static PROCEDURES: LazyLock<BTreeMap<i64, Procedure>> = LazyLock::new(|| {
        let plain = |name| Procedure {
            name,
            kind: FunctionKind::Scalar,
            arguments: String::new(),
            result: "any",
            comment: None,
        };
        let of_types = PgType::all().flat_map(|ty| ["in", "out", "recv", "send"].map(|job| type_function(ty, job)));
        let of_system = SYSTEM_FUNCTIONS.iter().map(|(name, function)| Procedure {
            kind: function.kind(),
            arguments: function.arguments(),
            result: function.result(),
            ..plain(name.to_string())
        });
        let names = skep_functions::function_names().filter(|name| name.starts_with(char::is_alphabetic));
        let of_analyzer = names.filter_map(|name| {
            let (kind, function) = analyzers_function(name)?;
            let arguments = function.signature.split(['(', ')']).nth(1).unwrap_or_default().to_owned();
            Some(Procedure { kind, arguments, comment: Some(function.description()), ..plain(name.to_owned()) })
        });
        let all = of_types.chain([ARRAY_SUBSCRIPT.to_owned()]).map(plain).chain(of_system).chain(of_analyzer);
        all.map(|procedure| (oids::of_function(&procedure.name), procedure)).collect()
    });
    &PROCEDURES
}

/// Tools tell an array type by this function of it.
pub const ARRAY_SUBSCRIPT: &str = "array_subscript_handler";

/// The name of a type's function for `in`, `out`, `recv` or `send`.
pub fn type_function(ty: PgType, job: &str) -> String {
    format!("{}{job}", if ty.is_array { "array_" } else { ty.base.facts().function_prefix })
}
