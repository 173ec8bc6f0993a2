//! How a system function is declared, found and called.

use std::collections::BTreeMap;

use skep_common::Result;

use crate::contents::{SYSTEM_SCHEMAS, World, system_relation, ty};
use crate::types::{Base, PgType};
use crate::value::Value;

/// Declares `FUNCTIONS`. Each parameter after `world` takes the next argument, as the [`Argument`] that its type names.
macro_rules! functions {
    ($($signature:literal => |$world:pat_param $(, $name:ident: $ty:ty)*| $body:expr;)*) => {
        pub(super) const FUNCTIONS: &[crate::contents::Function] = &[$(crate::contents::Function {
            signature: $signature,
            body: |$world, mut _arguments| {
                $(let $name: $ty = crate::contents::Argument::take(&mut _arguments);)*
                Ok(crate::value::Value::from($body))
            },
        }),*];
    };
}

pub(crate) use functions;

pub struct Function {
    /// Such as `name|alias(oid, text?) bool`. A parameter with `?` is optional, and `...` takes any number more.
    /// `any` is not converted; as a result it is the first argument's type, and `element` that of its elements.
    /// `setof` gives many rows. A NULL argument gives NULL unless the signature ends with `called on null`.
    pub signature: &'static str,
    pub body: fn(&World, &[Value]) -> Result<Value>,
}

/// Functions by their names.
pub struct Functions(pub(super) BTreeMap<&'static str, &'static Function>);

impl Functions {
    pub fn new(families: &[&'static [Function]]) -> Self {
        let named = |function: &'static Function| function.part(0).split('|').map(move |name| (name, function));
        Self(families.iter().copied().flatten().flat_map(named).collect())
    }

    pub fn find(&self, name: &str, arguments: &[PgType]) -> Option<&'static Function> {
        self.0.get(name).copied().filter(|function| function.takes(arguments))
    }
}

impl Function {
    /// The names, the parameters or the result.
    fn part(&self, part: usize) -> &'static str {
        self.signature.split(['(', ')']).nth(part).unwrap_or_default().trim()
    }

    fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.part(1).split(", ").filter(|ty| !ty.is_empty())
    }

    fn takes(&self, arguments: &[PgType]) -> bool {
        let required = self.parameters().filter(|ty| !ty.ends_with(['?', '.'])).count();
        let most = if self.part(1).ends_with("...") { usize::MAX } else { self.parameters().count() };
        // Some names also belong to a function of dates, as `age` does.
        let is_misplaced_date = |(position, argument): (usize, &PgType)| {
            argument.hive_type().is_datetime() && self.parameter_type(position).is_some_and(|ty| ty != ty::TEXT)
        };
        (required..=most).contains(&arguments.len()) && !arguments.iter().enumerate().any(is_misplaced_date)
    }

    /// As `pg_get_function_arguments` gives them.
    pub(super) fn arguments(&self) -> String {
        self.part(1).replace('?', "")
    }

    pub(super) fn result(&self) -> &'static str {
        self.part(2).trim_start_matches("setof ").trim_end_matches(" called on null")
    }

    pub fn parameter_type(&self, position: usize) -> Option<PgType> {
        ty::named(self.parameters().nth(position)?.trim_end_matches('?'))
    }

    pub fn result_type(&self, first: Option<PgType>) -> PgType {
        match (self.result(), first) {
            ("any", Some(first)) => first,
            ("element", Some(first)) => first.element(),
            (name, _) => ty::named(name).unwrap_or(Base::Record.into()),
        }
    }

    /// Those of a result that is a record.
    pub fn fields(&self) -> &'static [(&'static str, PgType)] {
        match self.result() {
            "numbered_element" => &[("x", ty::INT4), ("n", ty::INT4)],
            "keyword" => &[
                ("word", ty::TEXT),
                ("catcode", ty::CHAR),
                ("barelabel", ty::BOOL),
                ("catdesc", ty::TEXT),
                ("baredesc", ty::TEXT),
            ],
            "option" => &[("option_name", ty::TEXT), ("option_value", ty::TEXT)],
            "privilege" => {
                &[("grantor", ty::OID), ("grantee", ty::OID), ("privilege_type", ty::TEXT), ("is_grantable", ty::BOOL)]
            }
            "partition" => {
                &[("relid", ty::REGCLASS), ("parentrelid", ty::REGCLASS), ("isleaf", ty::BOOL), ("level", ty::INT4)]
            }
            "ancestor" => &[("relid", ty::REGCLASS)],
            name => system_relation(SYSTEM_SCHEMAS[0], name).map_or(&[], |relation| relation.columns),
        }
    }

    pub fn returns_set(&self) -> bool {
        self.part(2).starts_with("setof")
    }

    pub fn invoke(&self, world: &World, arguments: &[Value]) -> Result<Value> {
        if arguments.iter().any(Value::is_null) && !self.signature.ends_with("called on null") {
            return Ok(Value::Null);
        }
        (self.body)(world, arguments)
    }
}

/// A form in which a function's body receives an argument. One that was left out reads as NULL.
pub trait Argument<'a> {
    fn take(rest: &mut &'a [Value]) -> Self;
}

impl<'a> Argument<'a> for &'a Value {
    fn take(rest: &mut &'a [Value]) -> Self {
        rest.split_off_first().unwrap_or(&Value::Null)
    }
}

impl<'a> Argument<'a> for &'a str {
    fn take(rest: &mut &'a [Value]) -> Self {
        rest.split_off_first().and_then(Value::as_str).unwrap_or_default()
    }
}

impl Argument<'_> for bool {
    fn take(rest: &mut &[Value]) -> Self {
        rest.split_off_first() == Some(&true.into())
    }
}

impl Argument<'_> for Option<i64> {
    fn take(rest: &mut &[Value]) -> Self {
        rest.split_off_first().and_then(Value::integer)
    }
}

impl Argument<'_> for i64 {
    fn take(rest: &mut &[Value]) -> Self {
        rest.split_off_first().and_then(Value::integer).unwrap_or(0)
    }
}

/// All that are left.
impl<'a> Argument<'a> for &'a [Value] {
    fn take(rest: &mut &'a [Value]) -> Self {
        std::mem::take(rest)
    }
}
