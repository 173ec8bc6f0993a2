//! The calls that give another answer in each dialect, on everyday values.

use skep_common::HiveType;

use crate::Typed;

/// How a call's two meanings differ, if they do.
pub fn difference(name: &str, args: &[Typed]) -> Option<&'static str> {
    let types: Vec<_> = args.iter().map(|argument| &argument.ty).collect();
    Some(match (name, &types[..]) {
        ("/", [left, right]) if left.is_integer() && right.is_integer() => "7 / 2 is 3.5 in Hive, and 3 in PostgreSQL.",
        ("^", _) => "^ is exclusive or in Hive, and a power in PostgreSQL.",
        ("log", [_]) => "log has the base e in Hive, and 10 in PostgreSQL.",
        ("stddev" | "variance", _) => "It is that of a population in Hive, and of a sample in PostgreSQL.",
        ("index", [HiveType::Array(_), _]) => "Arrays count from 0 in Hive, and from 1 in PostgreSQL.",
        ("-", [HiveType::Date, HiveType::Date]) => "It is an interval in Hive, and a number of days in PostgreSQL.",
        ("regexp_replace", _) => "Hive replaces every match, and PostgreSQL the first.",
        ("concat" | "greatest" | "least", _) if args.iter().any(|it| it.constant().is_none() || it.is_null()) => {
            "A NULL argument gives NULL in Hive, and is skipped in PostgreSQL."
        }
        _ => return None,
    })
}

/// The same for `CAST(value AS to)`.
pub fn cast_difference(from: &HiveType, to: &HiveType) -> Option<&'static str> {
    let has_fraction = from.is_floating() || matches!(from, HiveType::Decimal { scale: 1.., .. });
    if has_fraction && to.is_integer() {
        Some("A cast to an integer drops the fraction in Hive, and rounds in PostgreSQL.")
    } else if *from == HiveType::Boolean && to.is_text() {
        Some("A boolean as text is TRUE in Hive, and true in PostgreSQL.")
    } else {
        None
    }
}
