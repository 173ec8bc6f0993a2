//! Decodes a bound value. The first byte chooses the format, and the second the type that it is sent as.

use skep_pgcatalog::PgType;
use skep_postgres::{Format, decode_parameter};

use super::{COLUMNS, accepted, context};

pub fn parameter(input: &[u8]) {
    let [format, ty, value @ ..] = input else { return };
    let format = if format % 2 == 0 { Format::Text } else { Format::Binary };
    let sent_as = PgType::all().nth(usize::from(*ty) % PgType::all().count()).unwrap();
    let (own_type, context) = (sent_as.parameter_type(), context());
    // A value of no declared type takes that of the column beside it.
    for ty in COLUMNS.iter().map(|column| &column.ty).chain([&own_type]) {
        if let Some(literal) = accepted(decode_parameter(Some(value), format, sent_as, ty, &context)) {
            assert_eq!(literal.constant().unwrap().data_type(), literal.ty.to_arrow());
        }
    }
}
