//! Bytes that sort as several keys do, each in its own direction.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::row::{RowConverter, SortField};
use serde::{Deserialize, Serialize};
use skep_common::{HiveType, Result};

use crate::binding::Call;
use crate::{Binder, FunctionContext, Typed, comparison_key};

/// The default ascends, with NULL last.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

pub fn sort_key(keys: Vec<(Typed, Direction)>, context: &FunctionContext) -> Result<Typed> {
    let (keys, directions): (Vec<_>, Vec<_>) = keys.into_iter().map(|(key, way)| (comparison_key(key), way)).unzip();
    let field = |(key, &Direction { descending, nulls_first }): (&Typed, _)| {
        SortField::new_with_options(key.ty.to_arrow(), SortOptions { descending, nulls_first })
    };
    let converter = RowConverter::new(keys.iter().zip(&directions).map(field).collect())?;
    // Functions that sort differently must have different names.
    let way = |way: &Direction| {
        [["_asc", "_asc_nulls_first"], ["_desc_nulls_last", "_desc"]][usize::from(way.descending)]
            [usize::from(way.nulls_first)]
    };
    let name = "order".to_owned() + &directions.iter().map(way).collect::<String>();
    Ok(Call::new(Binder::SortKey(directions), name, keys, context)
        .columns(HiveType::Binary, move |columns| Ok(Arc::new(converter.convert_columns(columns)?.try_into_binary()?))))
}
