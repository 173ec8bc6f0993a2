//! How a system function is declared, found and called.

use skep_common::{HiveType, Result, StructField};
use skep_functions::{FunctionKind, Volatility};
use skep_values::nested::members_of;

use crate::contents::{SYSTEM_SCHEMAS, World, system_relation, ty};
use crate::types::PgType;
use crate::value::Value;

/// Declares `FUNCTIONS`. Each parameter after `world` takes the next argument, as the [`Argument`] that its type names.
macro_rules! functions {
    ($($signature:literal => |$world:pat_param $(, $name:ident: $ty:ty)*| $body:expr;)*) => {
        pub(super) const FUNCTIONS: &[super::Function] = &[$(super::Function {
            signature: $signature,
            body: |$world, mut _arguments| {
                $(let $name: $ty = super::Argument::take(&mut _arguments);)*
                Ok(crate::value::Value::from($body))
            },
        }),*];
    };
}

pub(super) use functions;

pub struct Function {
    /// Such as `name|alias(oid, text?) bool`. A parameter with `?` is optional, and `...` takes any number more.
    /// `any` is not converted, and `setof` gives many rows. A NULL argument gives NULL unless the signature ends with
    /// `called on null`. One that changes something ends with `volatile`.
    pub signature: &'static str,
    pub body: fn(&World, &[Value]) -> Result<Value>,
}

impl Function {
    /// The names, the parameters or the result.
    fn part(&self, part: usize) -> &'static str {
        self.signature.split(['(', ')']).nth(part).unwrap_or_default().trim()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.part(0).split('|')
    }

    fn parameters(&self) -> impl Iterator<Item = &'static str> {
        self.part(1).split(", ").filter(|ty| !ty.is_empty())
    }

    pub fn takes(&self, count: usize) -> bool {
        let required = self.parameters().filter(|ty| !ty.ends_with(['?', '.'])).count();
        let most = if self.part(1).ends_with("...") { usize::MAX } else { self.parameters().count() };
        (required..=most).contains(&count)
    }

    /// As `pg_get_function_arguments` gives them.
    pub fn arguments(&self) -> String {
        self.part(1).replace('?', "")
    }

    pub(super) fn result(&self) -> &'static str {
        self.part(2).trim_start_matches("setof ").split(' ').next().unwrap_or_default()
    }

    pub fn parameter_type(&self, position: usize) -> Option<HiveType> {
        ty::named(self.parameters().nth(position)?.trim_end_matches('?')).map(PgType::hive_type)
    }

    /// A set is an array of structs.
    pub fn result_type(&self, arguments: &[HiveType]) -> HiveType {
        if let Some(ty) = ty::named(self.result()) {
            return ty.hive_type();
        }
        let mut fields: Vec<_> =
            self.fields().iter().map(|(name, ty)| StructField::new(*name, ty.hive_type())).collect();
        if self.result() == "numbered_element"
            && let Some(element) = members_of(&arguments[0]).first()
        {
            fields[0].ty = HiveType::clone(element);
        }
        HiveType::array(HiveType::Struct(fields.into()))
    }

    /// Those of a result that is a record.
    fn fields(&self) -> &'static [(&'static str, PgType)] {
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
            "extension" => &[("name", ty::NAME), ("default_version", ty::TEXT), ("comment", ty::TEXT)],
            "token_type" => &[("tokid", ty::INT4), ("alias", ty::TEXT), ("description", ty::TEXT)],
            "ancestor" => &[("relid", ty::REGCLASS)],
            name => system_relation(SYSTEM_SCHEMAS[0], name).map_or(&[], |relation| relation.columns),
        }
    }

    pub fn kind(&self) -> FunctionKind {
        if self.part(2).starts_with("setof") { FunctionKind::Table } else { FunctionKind::Scalar }
    }

    pub fn volatility(&self) -> Volatility {
        if self.signature.ends_with("volatile") { Volatility::Volatile } else { Volatility::Immutable }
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
        rest.split_off_first().and_then(Value::truth) == Some(true)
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
