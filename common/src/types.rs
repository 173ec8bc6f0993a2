//! Hive's types, and the Arrow type that holds each.
//!
//! Several Hive types share an Arrow type, so a `HiveType` travels beside every expression and column.

use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use serde::{Deserialize, Serialize};

/// The catalog stores this with serde, so the names of the variants and fields are part of its format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HiveType {
    /// The type of a bare NULL.
    Void,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    Varchar(u32),
    /// Held without trailing spaces, so that it compares and groups as plain text. Padded on output.
    Char(u32),
    /// One of PostgreSQL's types that Hive lacks. Files hold it as a string.
    Checked(TextKind),
    Binary,
    /// Days since 1970-01-01, in the proleptic Gregorian calendar.
    Date,
    /// A wall-clock time, held as [`HiveType::SECONDS`] since 1970-01-01 00:00.
    Timestamp,
    /// An instant, held as [`HiveType::SECONDS`] since the epoch.
    TimestampLocalTz,
    /// Held as a count of months.
    IntervalYearMonth,
    /// Held as [`HiveType::SECONDS`].
    IntervalDayTime,
    /// PostgreSQL's interval of months, days and microseconds, packed in 128 bits by `skep_values::postgres::Interval`.
    Interval,
    /// The number of an object in PostgreSQL's system catalog. Files hold it as a `bigint`.
    Oid,
    /// An oid that prints as its object's name, such as a `regclass`. `skep_values::postgres::reference` packs the two.
    Reference(ObjectKind),
    Array(Arc<HiveType>),
    /// Held as a list of `key`, `value` structs, which every Arrow kernel can sort, hash and compare.
    Map(Arc<HiveType>, Arc<HiveType>),
    Struct(Arc<[StructField]>),
    /// Held as a struct of a `tag` and one field per member: `field0`, `field1` and so on.
    Union(Arc<[HiveType]>),
}

/// What a checked text must spell. A UUID or a time has one spelling, so comparing the texts compares the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextKind {
    Uuid,
    Json,
    /// JSON in PostgreSQL's normal form: its keys sorted, and each only once.
    Jsonb,
    Time,
    /// A name in the system catalog, which may be any text.
    Name,
    /// PostgreSQL's `"char"`: at most one character.
    Letter,
    /// An `int2vector` or `oidvector`: numbers with spaces between them. As an array it counts from 0.
    Vector(VectorElement),
    /// A vector that has been cast to an array, and still counts from 0.
    ArrayFromZero(VectorElement),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VectorElement {
    SmallInt,
    Int,
    BigInt,
    Oid,
}

impl VectorElement {
    pub const ALL: [Self; 4] = [Self::SmallInt, Self::Int, Self::BigInt, Self::Oid];

    pub fn ty(self) -> HiveType {
        match self {
            Self::SmallInt => HiveType::SmallInt,
            Self::Int => HiveType::Int,
            Self::BigInt => HiveType::BigInt,
            Self::Oid => HiveType::Oid,
        }
    }
}

/// What a [`HiveType::Reference`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObjectKind {
    Class,
    Type,
    Procedure,
    Namespace,
    Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StructField {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: HiveType,
}

impl StructField {
    pub fn new(name: impl Into<String>, ty: HiveType) -> Self {
        Self { name: name.into(), ty }
    }
}

impl HiveType {
    pub const MAX_PRECISION: u8 = 38;
    pub const MAX_CHAR_LENGTH: u32 = 255;
    pub const MAX_VARCHAR_LENGTH: u32 = 65_535;

    /// Seconds with nine decimals. None of Arrow's time units holds nanoseconds over the years 0001 to 9999.
    pub const SECONDS: DataType = DataType::Decimal128(38, 9);

    /// What stands for PostgreSQL's NUMERIC of no stated size.
    pub const BARE_NUMERIC: Self = Self::Decimal { precision: 38, scale: 18 };

    pub fn decimal(precision: u8, scale: u8) -> Self {
        Self::Decimal { precision, scale }
    }

    pub fn array(element: HiveType) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: HiveType, value: HiveType) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_floating() || matches!(self, Self::Decimal { .. })
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_) | Self::Checked(_))
    }

    pub fn is_datetime(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::TimestampLocalTz)
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::IntervalYearMonth | Self::IntervalDayTime | Self::Interval)
    }

    pub fn is_oid(&self) -> bool {
        matches!(self, Self::Oid | Self::Reference(_))
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Checked(TextKind::Vector(_) | TextKind::ArrayFromZero(_)))
    }

    pub fn is_array_from_zero(&self) -> bool {
        matches!(self, Self::Checked(TextKind::ArrayFromZero(_)))
    }

    /// For a vector, the array of the same elements. Any other type stays as it is.
    pub fn vector_as_array(&self) -> Self {
        match self {
            Self::Checked(TextKind::Vector(element) | TextKind::ArrayFromZero(element)) => Self::array(element.ty()),
            other => other.clone(),
        }
    }

    pub fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_) | Self::Union(_))
    }

    /// The one Arrow type that holds this type anywhere in a plan. Every nested field is nullable.
    pub fn to_arrow(&self) -> DataType {
        match self {
            Self::Void => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int | Self::IntervalYearMonth => DataType::Int32,
            Self::BigInt | Self::Oid => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Self::String | Self::Varchar(_) | Self::Char(_) | Self::Checked(_) | Self::Reference(_) => {
                DataType::Utf8View
            }
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp | Self::TimestampLocalTz | Self::IntervalDayTime => Self::SECONDS,
            Self::Interval => DataType::Decimal128(38, 0),
            Self::Array(element) => DataType::new_list(element.to_arrow(), true),
            Self::Map(key, value) => {
                DataType::new_list(DataType::Struct(Fields::from([key.field("key"), value.field("value")])), true)
            }
            Self::Struct(fields) => DataType::Struct(fields.iter().map(|field| field.ty.field(&field.name)).collect()),
            Self::Union(members) => {
                let members = members.iter().enumerate().map(|(tag, member)| member.field(format!("field{tag}")));
                DataType::Struct(std::iter::once(Self::TinyInt.field("tag")).chain(members).collect())
            }
        }
    }

    /// A nullable Arrow field of this type.
    pub fn field(&self, name: impl Into<String>) -> FieldRef {
        Arc::new(Field::new(name, self.to_arrow(), true))
    }
}

/// Hive's own spelling, as DESCRIBE shows it.
impl fmt::Display for HiveType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Boolean => f.write_str("boolean"),
            Self::TinyInt => f.write_str("tinyint"),
            Self::SmallInt => f.write_str("smallint"),
            Self::Int => f.write_str("int"),
            Self::BigInt => f.write_str("bigint"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::String => f.write_str("string"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Checked(TextKind::Uuid) => f.write_str("uuid"),
            Self::Checked(TextKind::Json) => f.write_str("json"),
            Self::Checked(TextKind::Jsonb) => f.write_str("jsonb"),
            Self::Checked(TextKind::Time) => f.write_str("time"),
            Self::Checked(TextKind::Name) => f.write_str("name"),
            Self::Checked(TextKind::Letter) => f.write_str("\"char\""),
            Self::Checked(TextKind::Vector(VectorElement::Oid)) => f.write_str("oidvector"),
            Self::Checked(TextKind::Vector(_)) => f.write_str("int2vector"),
            Self::Checked(TextKind::ArrayFromZero(element)) => write!(f, "{}[]", element.ty()),
            Self::Binary => f.write_str("binary"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::TimestampLocalTz => f.write_str("timestamp with local time zone"),
            Self::IntervalYearMonth => f.write_str("interval_year_month"),
            Self::IntervalDayTime => f.write_str("interval_day_time"),
            Self::Interval => f.write_str("interval"),
            Self::Oid => f.write_str("oid"),
            Self::Reference(ObjectKind::Class) => f.write_str("regclass"),
            Self::Reference(ObjectKind::Type) => f.write_str("regtype"),
            Self::Reference(ObjectKind::Procedure) => f.write_str("regproc"),
            Self::Reference(ObjectKind::Namespace) => f.write_str("regnamespace"),
            Self::Reference(ObjectKind::Role) => f.write_str("regrole"),
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{}:{}", field.name, field.ty)).collect();
                write!(f, "struct<{}>", fields.join(","))
            }
            Self::Union(members) => {
                let members: Vec<_> = members.iter().map(HiveType::to_string).collect();
                write!(f, "uniontype<{}>", members.join(","))
            }
        }
    }
}
