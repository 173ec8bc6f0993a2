//! The functions that number the rows of a partition.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, Int32Array, PrimitiveArray};
use arrow::datatypes::{Float64Type, Int32Type};
use itertools::Either;
use skep_common::BATCH_ROWS;
use skep_functions::Ranking;

use super::Results;
use super::span::{Segment, Span};

pub(super) async fn emit(ranking: Ranking, span: &Span, output: &mut Results) {
    let stretches = match ranking {
        Ranking::RowNumber | Ranking::Tile(_) => Either::Left(span.by_partition()),
        _ => Either::Right(span.by_peers()),
    };
    let mut dense_rank = 0;
    for segments in stretches {
        let ranks = match ranking {
            Ranking::RowNumber => of_rows(&segments, |earlier, _| earlier + 1),
            Ranking::Tile(tiles) => of_rows(&segments, |earlier, rows| tile(earlier, rows, tiles) + 1),
            Ranking::Rank => of_peers::<Int32Type>(&segments, |it| (places(it).start + 1) as i32),
            Ranking::DenseRank => of_peers::<Int32Type>(&segments, |it| {
                let before: i32 = if it.rows.start == it.partition.start { 0 } else { dense_rank };
                dense_rank = before.wrapping_add((it.rows.start == it.peers.start).into());
                dense_rank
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
fn of_rows(segments: &[Segment], number: impl Fn(usize, usize) -> usize) -> ArrayRef {
    let mut numbers = Vec::with_capacity(BATCH_ROWS);
    for Segment { rows, partition, .. } in segments {
        numbers.extend(rows.clone().map(|row| number(row - partition.start, partition.len()) as i32));
    }
    Arc::new(Int32Array::from(numbers))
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
