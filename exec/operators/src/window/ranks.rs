//! The functions that number the rows of a partition.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow::datatypes::{ArrowNativeType, DataType, Float64Type, Int32Type, Int64Type};
use itertools::Either;
use skep_common::BATCH_ROWS;
use skep_functions::Ranking;

use super::Results;
use super::span::{Part, Segment, Span};

pub(super) async fn emit(ranking: Ranking, span: &Span, part: &Part, ty: &DataType, output: &mut Results) {
    match ty {
        DataType::Int64 => emit_as::<Int64Type>(ranking, span, part, output).await,
        _ => emit_as::<Int32Type>(ranking, span, part, output).await,
    }
}

/// `T` is the type of the functions that count.
async fn emit_as<T: ArrowPrimitiveType>(ranking: Ranking, span: &Span, part: &Part, output: &mut Results) {
    let stretches = match ranking {
        Ranking::RowNumber | Ranking::Tile(_) => Either::Left(span.by_partition(part)),
        _ => Either::Right(span.by_peers(part)),
    };
    let mut dense_rank = part.earlier_runs;
    for segments in stretches {
        let ranks = match ranking {
            Ranking::RowNumber => of_rows::<T>(&segments, |earlier, _| earlier + 1),
            Ranking::Tile(tiles) => of_rows::<T>(&segments, |earlier, rows| tile(earlier, rows, tiles) + 1),
            Ranking::Rank => of_peers::<T>(&segments, |it| T::Native::usize_as(places(it).start + 1)),
            Ranking::DenseRank => of_peers::<T>(&segments, |it| {
                let before = if it.rows.start == it.partition.start { 0 } else { dense_rank };
                dense_rank = before + usize::from(it.rows.start == it.peers.start);
                T::Native::usize_as(dense_rank)
            }),
            Ranking::PercentRank => of_peers::<Float64Type>(&segments, |it| {
                places(it).start as f64 / (it.partition.len().max(2) - 1) as f64
            }),
            Ranking::CumulativeShare => {
                of_peers::<Float64Type>(&segments, |it| places(it).end as f64 / it.partition.len() as f64)
            }
        };
        output.emit(ranks).await;
    }
}

/// Where a segment's peers are in their partition.
fn places(Segment { peers, partition, .. }: &Segment) -> Range<usize> {
    peers.start - partition.start..peers.end - partition.start
}

/// `number` gets the count of a row's earlier rows, and the size of its partition.
fn of_rows<T: ArrowPrimitiveType>(segments: &[Segment], number: impl Fn(usize, usize) -> usize) -> ArrayRef {
    let mut numbers = Vec::with_capacity(BATCH_ROWS);
    for Segment { rows, partition, .. } in segments {
        numbers.extend(rows.clone().map(|row| T::Native::usize_as(number(row - partition.start, partition.len()))));
    }
    Arc::new(PrimitiveArray::<T>::new(numbers.into(), None))
}

fn of_peers<T: ArrowPrimitiveType>(segments: &[Segment], mut rank: impl FnMut(&Segment) -> T::Native) -> ArrayRef {
    let mut ranks = Vec::with_capacity(BATCH_ROWS);
    for segment in segments {
        ranks.extend(repeat_n(rank(segment), segment.rows.len()));
    }
    Arc::new(PrimitiveArray::<T>::new(ranks.into(), None))
}

/// From 0. Where the rows do not divide evenly, the first tiles have one more.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger) = (rows / tiles, rows % tiles);
    if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
}
