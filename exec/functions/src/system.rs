//! PostgreSQL's system catalog, as a statement uses it. The server supplies its relations and its functions.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use datafusion_expr::Volatility;
use skep_common::{Error, HiveType, ObjectKind, Result};
use skep_syntax::ast::Mentions;
use skep_values::nested::{compacted, list_like};

use crate::binding::Call;
use crate::{Binder, FunctionContext, FunctionKind, Typed, postgres};

pub const SYSTEM_SCHEMAS: [&str; 2] = ["pg_catalog", "information_schema"];

/// What one statement's user may know of the server. Nothing is looked up until it is asked for.
pub trait SystemCatalog: Debug + Send + Sync {
    /// The system relation that a name in FROM means, if it means one.
    fn relation(self: Arc<Self>, schema: Option<&str>, name: &str) -> Result<Option<SystemRows>>;

    fn kind_of(&self, function: &str) -> Option<FunctionKind>;

    fn parameter_type(&self, function: &str, position: usize) -> Option<HiveType>;

    /// `None` if it has no function of that name for such arguments.
    fn call(self: Arc<Self>, function: &str, args: &[Typed], context: &FunctionContext) -> Result<Option<Typed>>;

    /// The references for a column of oids or of names.
    fn references(&self, kind: ObjectKind, oids_or_names: &ArrayRef) -> Result<ArrayRef>;

    /// A name for the same relation that no search path changes. `None` if there is no such relation.
    fn full_name(&self, relation: &str) -> Option<String>;

    /// Whether a statement uses the system catalog, and no table.
    fn is_all_that_is_read(&self, mentions: &Mentions) -> bool;
}

/// The rows of a system relation. A column is computed from their numbers, so only for the rows that a query keeps.
pub struct SystemRows {
    pub schema: &'static str,
    pub count: usize,
    pub columns: Vec<SystemColumn>,
    /// The columns of its primary key, if it has one.
    pub key: &'static [&'static str],
    /// The columns that `*` leaves out.
    pub hidden: Vec<(&'static str, Typed)>,
}

pub struct SystemColumn {
    pub name: &'static str,
    pub ty: HiveType,
    pub values: Box<ValuesOfRows>,
}

/// Takes a column of row numbers, as `bigint`.
type ValuesOfRows = dyn Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync;

/// A call that the system catalog computes. `body` gets the arguments and the number of rows.
pub fn system_call(
    name: &str,
    (args, ty): (Vec<Typed>, HiveType),
    volatility: Volatility,
    context: &FunctionContext,
    body: impl Fn(&[ArrayRef], usize) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Typed {
    let call = Call::new(Binder::Registry(name.into()), name, args, context).in_this_process();
    let call = if volatility == Volatility::Volatile { call.volatile() } else { call };
    call.kernel(ty, move |operands, rows| {
        body(&operands.iter().map(|operand| operand.expanded(rows)).collect::<Result<Vec<_>>>()?, rows)
    })
}

/// A cast to `to`, which is a reference of that kind or an array of them.
pub(crate) fn cast_to_reference(
    value: Typed,
    (to, kind): (&HiveType, ObjectKind),
    context: &FunctionContext,
) -> Result<Typed> {
    let Some(system) = context.system.clone() else { return Err(Error::unsupported(format!("the type {to} here"))) };
    // What the catalog holds may change, so the result must not be cached.
    context.clock.now();
    let is_named = match &value.ty {
        HiveType::Array(element) => element.is_text(),
        other => other.is_text(),
    };
    let key = if is_named { HiveType::String } else { HiveType::Oid };
    let keys = postgres::cast(value, &if to.is_primitive() { key } else { HiveType::array(key) }, context)?;
    let look_up = move |keys: &ArrayRef| match keys.as_list_opt() {
        Some(lists) => compacted(lists).and_then(|lists| list_like(&lists, system.references(kind, lists.values())?)),
        None => system.references(kind, keys),
    };
    if let Some(constant) = keys.constant() {
        return Typed::first_of(&look_up(&constant.to_array()?)?, to.clone());
    }
    let signature = (vec![keys], to.clone());
    Ok(system_call(&to.to_string(), signature, Volatility::Immutable, context, move |keys, _| look_up(&keys[0])))
}
