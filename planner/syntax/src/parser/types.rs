//! Type names: Hive's, and PostgreSQL's for the same types.

use std::ops::RangeInclusive;

use skep_common::{
    Dialect, Error, HiveType, MAX_TYPE_DEPTH, ObjectKind, Result, SqlState, StructField, TextKind, VectorElement,
    nearest_name_hint,
};

use super::Parser;
use crate::Quoting;
use crate::token::Kind;

/// What becomes of the capitals in the names of a struct's fields.
#[derive(Clone, Copy, PartialEq)]
enum Capitals {
    Lowered,
    Kept,
}

/// Longer phrases come before their prefixes.
const SIMPLE_TYPES: [(&str, HiveType); 38] = [
    ("string", HiveType::String),
    ("int", HiveType::Int),
    ("bigint", HiveType::BigInt),
    ("double precision", HiveType::Double),
    ("double", HiveType::Double),
    ("boolean", HiveType::Boolean),
    ("tinyint", HiveType::TinyInt),
    ("smallint", HiveType::SmallInt),
    ("integer", HiveType::Int),
    ("real", HiveType::Float),
    ("binary", HiveType::Binary),
    ("date", HiveType::Date),
    ("timestamp with local time zone", HiveType::TimestampLocalTz),
    ("timestamp with time zone", HiveType::TimestampLocalTz),
    ("timestamp without time zone", HiveType::Timestamp),
    ("timestamp", HiveType::Timestamp),
    ("timestamplocaltz", HiveType::TimestampLocalTz),
    ("timestamptz", HiveType::TimestampLocalTz),
    ("interval_year_month", HiveType::IntervalYearMonth),
    ("interval_day_time", HiveType::IntervalDayTime),
    ("interval", HiveType::Interval),
    ("void", HiveType::Void),
    ("text", HiveType::String),
    ("int2", HiveType::SmallInt),
    ("int4", HiveType::Int),
    ("int8", HiveType::BigInt),
    ("float4", HiveType::Float),
    ("float8", HiveType::Double),
    ("bool", HiveType::Boolean),
    ("bytea", HiveType::Binary),
    ("name", HiveType::String),
    ("bpchar", HiveType::String),
    ("oid", HiveType::BigInt),
    ("uuid", HiveType::Checked(TextKind::Uuid)),
    ("json", HiveType::Checked(TextKind::Json)),
    ("jsonb", HiveType::Checked(TextKind::Jsonb)),
    ("time without time zone", HiveType::Checked(TextKind::Time)),
    ("time", HiveType::Checked(TextKind::Time)),
];

/// What only a cast can name. A column of type `oid` or `name` has the type of Hive's that holds it.
const SYSTEM_TYPES: [(&str, HiveType); 23] = [
    ("oid", HiveType::Oid),
    ("xid", HiveType::Oid),
    ("name", HiveType::Checked(TextKind::Name)),
    ("regclass", HiveType::Reference(ObjectKind::Class)),
    ("regtype", HiveType::Reference(ObjectKind::Type)),
    ("regnamespace", HiveType::Reference(ObjectKind::Namespace)),
    ("regrole", HiveType::Reference(ObjectKind::Role)),
    ("regproc", HiveType::Reference(ObjectKind::Procedure)),
    ("regprocedure", HiveType::Reference(ObjectKind::Procedure)),
    ("regoper", HiveType::Reference(ObjectKind::Procedure)),
    ("regoperator", HiveType::Reference(ObjectKind::Procedure)),
    ("regconfig", HiveType::Reference(ObjectKind::Procedure)),
    ("regdictionary", HiveType::Reference(ObjectKind::Procedure)),
    ("int2vector", HiveType::Checked(TextKind::Vector(VectorElement::SmallInt))),
    ("oidvector", HiveType::Checked(TextKind::Vector(VectorElement::Oid))),
    ("aclitem", HiveType::String),
    ("pg_node_tree", HiveType::String),
    ("pg_lsn", HiveType::String),
    ("cstring", HiveType::String),
    ("sql_identifier", HiveType::Checked(TextKind::Name)),
    ("character_data", HiveType::String),
    ("yes_or_no", HiveType::String),
    ("cardinal_number", HiveType::Int),
];

/// The type that `pg_type` has under this name.
pub fn catalog_type(name: &str) -> Option<HiveType> {
    if let Some(element) = name.strip_prefix('_').filter(|element| !element.starts_with('_')) {
        return catalog_type(element).map(HiveType::array);
    }
    let sized = [("varchar", HiveType::String), ("numeric", HiveType::BARE_NUMERIC)];
    let letter = [("char", HiveType::Checked(TextKind::Letter))];
    let mut known = SYSTEM_TYPES.into_iter().chain(letter).chain(SIMPLE_TYPES).chain(sized);
    known.find(|(known, _)| *known == name).map(|(_, ty)| ty)
}

/// Those of PostgreSQL's that users are likeliest to name.
const UNSUPPORTED_TYPES: [&str; 14] = [
    "time with time zone",
    "timetz",
    "serial",
    "bigserial",
    "smallserial",
    "money",
    "inet",
    "cidr",
    "macaddr",
    "bit",
    "varbit",
    "xml",
    "point",
    "tsvector",
];

impl Parser<'_> {
    pub(super) fn data_type(&mut self) -> Result<HiveType> {
        self.type_at_depth(0, Capitals::Lowered)
    }

    /// The type of a cast, and the decimals of its seconds if it names them.
    pub(super) fn cast_type(&mut self, dialect: Dialect) -> Result<(HiveType, Option<u32>)> {
        if let Some((ty, decimals)) = self.time_type_with_decimals()? {
            return Ok((ty, Some(decimals)));
        }
        if let Some(ty) = self.system_type()? {
            return Ok((if self.eat("[ ]") { HiveType::array(ty) } else { ty }, None));
        }
        let outer = std::mem::replace(&mut self.options.dialect, dialect);
        let ty = self.data_type();
        self.options.dialect = outer;
        Ok((ty?, None))
    }

    /// One of the system catalog's own types, or any type by a name that only `pg_type` gives it: `"char"` or `_int4`.
    fn system_type(&mut self) -> Result<Option<HiveType>> {
        let start = self.position;
        self.eat_any(&["pg_catalog .", "information_schema ."]);
        let token = self.peek();
        let is_own = SYSTEM_TYPES.iter().any(|(name, _)| token.is(name));
        let is_catalog_name = is_own || token.kind == Kind::DoubleQuoted || token.text.starts_with('_');
        let name = if is_catalog_name { Some(self.any_name()?) } else { None };
        let ty = name.and_then(|name| catalog_type(&name.name));
        if ty.is_none() {
            self.position = start;
        }
        self.mentions.has_system_type |= ty.as_ref().is_some_and(HiveType::is_oid);
        Ok(ty)
    }

    /// Such as `timestamp(3) with time zone`.
    fn time_type_with_decimals(&mut self) -> Result<Option<(HiveType, u32)>> {
        let types = [
            ("timestamp (", HiveType::Timestamp),
            ("timestamptz (", HiveType::TimestampLocalTz),
            ("time (", HiveType::Checked(TextKind::Time)),
            ("interval (", HiveType::Interval),
        ];
        let Some(ty) = self.choose(&types) else { return Ok(None) };
        let decimals = self.within("the decimals of a second", 0..=9)?;
        self.expect(")")?;
        self.eat("without time zone");
        let has_zone = ty == HiveType::Timestamp && self.eat("with time zone");
        Ok(Some((if has_zone { HiveType::TimestampLocalTz } else { ty }, decimals)))
    }

    /// A column's type, with its fields as they are spelled, since a table's format may keep that.
    pub(super) fn column_type(&mut self) -> Result<HiveType> {
        self.type_at_depth(0, Capitals::Kept)
    }

    fn type_at_depth(&mut self, mut depth: usize, capitals: Capitals) -> Result<HiveType> {
        self.eat("pg_catalog .");
        self.check_type_depth(depth)?;
        let mut ty = match self.complex_type(depth + 1, capitals)? {
            Some(complex) => complex,
            None => self.primitive_type()?,
        };
        while self.eat("[ ]") || self.is_postgres() && self.eat_any(&["array [ ]", "array"]) {
            depth += 1;
            self.check_type_depth(depth)?;
            ty = HiveType::array(ty);
        }
        Ok(ty)
    }

    fn check_type_depth(&self, depth: usize) -> Result<()> {
        if depth <= MAX_TYPE_DEPTH {
            return Ok(());
        }
        let message = format!("the type is nested more than {MAX_TYPE_DEPTH} levels deep");
        Err(Error::new(SqlState::STATEMENT_TOO_COMPLEX, message).at(self.span()))
    }

    fn complex_type(&mut self, depth: usize, capitals: Capitals) -> Result<Option<HiveType>> {
        let ty = if self.eat("array <") {
            HiveType::array(self.type_at_depth(depth, capitals)?)
        } else if self.eat("map <") {
            let start = self.span();
            let key = self.type_at_depth(depth, capitals)?;
            if !key.is_primitive() {
                return Err(Error::new(SqlState::DATATYPE_MISMATCH, format!("a map's key cannot be {key}")).at(start));
            }
            self.expect(",")?;
            HiveType::map(key, self.type_at_depth(depth, capitals)?)
        } else if self.eat("struct <") {
            HiveType::Struct(self.list(|parser| parser.struct_field(depth, capitals))?.into())
        } else if self.eat("uniontype <") {
            HiveType::Union(self.list(|parser| parser.type_at_depth(depth, capitals))?.into())
        } else {
            return Ok(None);
        };
        self.expect(">")?;
        Ok(Some(ty))
    }

    fn struct_field(&mut self, depth: usize, capitals: Capitals) -> Result<StructField> {
        let written = self.peek().text.trim_matches(['`', '"']);
        let name = self.any_name()?.name;
        let name = if capitals == Capitals::Kept && written.to_lowercase() == name { written.to_owned() } else { name };
        self.expect(":")?;
        let ty = self.type_at_depth(depth, capitals)?;
        self.after("comment", Self::string)?;
        Ok(StructField::new(name, ty))
    }

    fn primitive_type(&mut self) -> Result<HiveType> {
        let start = self.span();
        if let Some((ty, decimals)) = self.time_type_with_decimals()? {
            let refusal =
                Error::unsupported("a column whose seconds are rounded").with_hint("Leave the precision out.");
            if decimals < 6 { Err(refusal.at(start)) } else { Ok(ty) }
        } else if let Some(name) = UNSUPPORTED_TYPES.iter().find(|name| self.at(name)) {
            Err(Error::unsupported(format_args!("the type {name}")).at(start))
        } else if let Some(ty) = self.choose(&SIMPLE_TYPES) {
            Ok(ty)
        } else if self.eat_any(&["decimal", "dec", "numeric"]) {
            self.decimal()
        } else if self.eat_any(&["varchar", "character varying"]) {
            let length = self.size("a varchar's length", 1..=HiveType::MAX_VARCHAR_LENGTH)?;
            Ok(length.map_or(HiveType::String, HiveType::Varchar))
        } else if self.eat_any(&["char", "character"]) {
            let length = self.size("a char's length", 1..=HiveType::MAX_CHAR_LENGTH)?;
            length
                .or(self.is_postgres().then_some(1))
                .map(HiveType::Char)
                .ok_or_else(|| self.expected("the length, as in char(10)"))
        } else if self.eat("float") {
            Ok(match self.size("a float's precision", 1..=53)? {
                Some(..=24) => HiveType::Float,
                Some(_) => HiveType::Double,
                None => self.bare_type(HiveType::Float, HiveType::Double),
            })
        } else if self.at_name() {
            let name = self.name()?;
            let names = SIMPLE_TYPES.iter().map(|(name, _)| *name).chain(["decimal", "varchar", "char", "float"]);
            let hint = match name.name.as_str() {
                "array" | "map" | "struct" | "uniontype" => Some("Name its members, as in array<int>.".to_owned()),
                other => nearest_name_hint(other, names),
            };
            Err(Error::new(SqlState::UNDEFINED_OBJECT, format!("type \"{name}\" does not exist"))
                .at(name.span)
                .with_optional_hint(hint))
        } else {
            Err(self.expected("a type"))
        }
    }

    fn decimal(&mut self) -> Result<HiveType> {
        if !self.eat("(") {
            return Ok(self.bare_type(HiveType::decimal(10, 0), HiveType::BARE_NUMERIC));
        }
        let precision = self.within("a decimal's precision", 1..=HiveType::MAX_PRECISION.into())?;
        let scale = self.after(",", |parser| parser.within("this decimal's scale", 0..=precision))?;
        self.expect(")")?;
        Ok(HiveType::decimal(precision as u8, scale.unwrap_or(0) as u8))
    }

    /// The type that was just named without a size. A program that quotes as PostgreSQL does expects its digits kept.
    fn bare_type(&mut self, in_hive: HiveType, in_standard: HiveType) -> HiveType {
        if self.options.quoting == Quoting::Hive && !self.is_postgres() {
            return in_hive;
        }
        self.bare_types.insert(self.position - 1, in_standard.clone());
        in_standard
    }

    fn size(&mut self, what: &str, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        self.at("(").then(|| self.parenthesized(|parser| parser.within(what, range))).transpose()
    }

    pub(super) fn within(&mut self, what: &str, range: RangeInclusive<u32>) -> Result<u32> {
        let span = self.span();
        let number = self.unsigned()?;
        if range.contains(&number) {
            return Ok(number);
        }
        let message = format!("{what} must be from {} to {}", range.start(), range.end());
        Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, message).at(span))
    }
}
