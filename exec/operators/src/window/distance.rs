//! The edge of a RANGE frame that lies at a distance from the current row's sort key.

use std::cmp::Ordering;
use std::ops::Range;

use arrow::array::{Array, ArrowPrimitiveType, AsArray, PrimitiveArray};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion_common::{DataFusionError, Result, internal_err};
use skep_functions::{Distance, FrameEdge, Measure};
use skep_values::postgres::Interval;

use super::frames::end_of;
use super::span::{Segment, Span};

/// Gives the edge for each segment in turn.
pub(super) type Seeker<'a> = Box<dyn FnMut(&Segment) -> Result<usize> + Send + 'a>;

pub(super) fn seeker(distance: Distance, side: FrameEdge, span: &Span) -> Result<Seeker<'_>> {
    let change = if span.window.order_by[0].options.descending { -distance.amount } else { distance.amount };
    let Measure::Number(decimals) = distance.measure else {
        let interval = Interval::unpack(change).map_err(|error| DataFusionError::External(error.boxed()))?;
        let zone = (distance.measure == Measure::Instant).then_some(span.window.zone);
        return Ok(seek::<Decimal128Type>(side, span, move |key, own| {
            let bound = zone.map_or_else(|| interval.after(own), |zone| interval.after_instant(own, zone));
            // A bound that is out of range lies beyond every key.
            bound.map_or(0.cmp(&change), |bound| key.cmp(&bound))
        }));
    };
    Ok(match *span.keys.first_row()?.column(0).data_type() {
        DataType::Int64 => {
            seek::<Int64Type>(side, span, move |key, own| i128::from(key).cmp(&i128::from(own).saturating_add(change)))
        }
        DataType::Float64 => {
            let change = change as f64 / 10f64.powi(decimals.into());
            seek::<Float64Type>(side, span, move |key, own| key.total_cmp(&(own + change)))
        }
        DataType::Decimal128(_, scale) => {
            // What saturates lies beyond any 38 digits.
            let units = change.unsigned_abs().saturating_mul(10u128.pow((scale as u8 - decimals).into()));
            seek::<Decimal128Type>(side, span, move |key, own| {
                key.cmp(&if change < 0 {
                    own.saturating_sub_unsigned(units)
                } else {
                    own.saturating_add_unsigned(units)
                })
            })
        }
        ref other => return internal_err!("{other} has no distances"),
    })
}

/// `compare` says how a key stands to the bound of a row with its `own` key. A NULL is near only to other NULLs.
fn seek<'a, T: ArrowPrimitiveType>(
    side: FrameEdge,
    span: &'a Span,
    compare: impl Fn(T::Native, T::Native) -> Ordering + Send + 'a,
) -> Seeker<'a> {
    let (mut current, mut candidates) = (Keys::<T>::new(span), Keys::<T>::new(span));
    let before = if span.window.order_by[0].options.descending { Ordering::Greater } else { Ordering::Less };
    let mut edge = 0;
    Box::new(move |Segment { rows, peers, partition }| {
        let Some(own) = current.at(rows.start)? else { return Ok(end_of(peers, side)) };
        edge = partition.start.max(edge);
        while edge < partition.end {
            let is_passed = match candidates.at(edge)?.map(|key| compare(key, own)) {
                None => edge < rows.start,
                Some(Ordering::Equal) => side == FrameEdge::Last,
                Some(order) => order == before,
            };
            if !is_passed {
                break;
            }
            edge += 1;
        }
        Ok(edge)
    })
}

/// Reads a span's keys, and holds one batch of them.
struct Keys<'a, T: ArrowPrimitiveType> {
    span: &'a Span,
    rows: Range<usize>,
    keys: PrimitiveArray<T>,
}

impl<'a, T: ArrowPrimitiveType> Keys<'a, T> {
    fn new(span: &'a Span) -> Self {
        Self { span, rows: 0..0, keys: PrimitiveArray::new_null(0) }
    }

    #[inline]
    fn at(&mut self, row: usize) -> Result<Option<T::Native>> {
        if !self.rows.contains(&row) {
            self.span.window.cancel.check().map_err(|error| DataFusionError::External(error.boxed()))?;
            let (rows, batch) = self.span.keys.batch_at(row)?;
            (self.rows, self.keys) = (rows, batch.column(0).as_primitive().clone());
        }
        let place = row - self.rows.start;
        Ok(self.keys.is_valid(place).then(|| self.keys.value(place)))
    }
}
