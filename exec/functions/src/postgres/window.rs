//! The window functions whose types or arguments are not as in Hive.

use skep_common::{Error, HiveType, Result};

use super::unify;
use crate::binding::Call;
use crate::registry::functions;
use crate::window::{declare, rank};
use crate::{Positional, Ranking, Typed};

functions! { Window "Window functions";
    /// The row's number in its partition, from 1, as a bigint.
    "row_number()", "row_number() OVER (ORDER BY y)" => "1; 2; 3; 4", |call| rank(Ranking::RowNumber, call);
    /// One more than the number of rows that sort before this one, as a bigint.
    "rank()", "rank() OVER (ORDER BY x)" => "1; 2; 2; 4", |call| rank(Ranking::Rank, call);
    /// The rank without gaps after ties, as a bigint.
    "dense_rank()", "dense_rank() OVER (ORDER BY x)" => "1; 2; 2; 3", |call| rank(Ranking::DenseRank, call);
    /// The value `distance` rows earlier, or `default`. A negative distance looks ahead.
    "lag(value[, distance[, default]])", "lag(y, -1, 0) OVER (ORDER BY y)" => "4; 5; 9; 0", |call| shift(call, -1);
    /// The value `distance` rows later, or `default`. A negative distance looks back.
    "lead(value[, distance[, default]])", "lead(y, 2, 0) OVER (ORDER BY y)" => "5; 9; 0; 0", |call| shift(call, 1);
}

fn shift(call: Call, direction: i64) -> Result<Typed> {
    let mut call = call.or(1, 1).or(2, Typed::null(HiveType::Void));
    if call.args[1].constant().is_none() {
        return Err(Error::unsupported(format!("a distance of {} that is not a constant", call.name)));
    }
    // No row is at a distance of NULL, and the default does not apply.
    if call.args[1].is_null() {
        let nothing = Typed::null(call.ty(0).clone());
        call.args = vec![nothing.clone(), 0.into(), nothing];
    }
    let distance = call.constant_integer(1)?;
    let [value, rows, default] = call.take();
    let (mut both, _) = unify(&call.name, vec![value, default], call.context)?;
    both.insert(1, rows);
    call.args = both;
    let rows = direction * distance.clamp(i32::MIN.into(), i32::MAX.into());
    declare(Positional::Shift { rows, ignore_nulls: call.modifiers.ignore_nulls }, call)
}
