//! The rows that each row's aggregate covers.

use std::ops::Range;

use datafusion_common::Result;
use itertools::Either;
use serde::{Deserialize, Serialize};
use skep_common::BATCH_ROWS;
use skep_functions::{Distance, FrameEdge};

use super::distance::{Seeker, seeker};
use super::span::{Part, Segment, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub first: Edge,
    pub last: Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edge {
    /// The partition's first or last row.
    Partition,
    /// The first or last row that ties with the current one.
    Peers,
    /// So many rows after the current one, or before it if negative.
    Rows(isize),
    /// As far as the only sort key is within this distance of the current row's.
    Distance(Distance),
}

impl Frame {
    pub fn compares_rows(self) -> bool {
        self.first == Edge::Peers || self.last == Edge::Peers || self.measures_distances()
    }

    pub(super) fn measures_distances(self) -> bool {
        matches!(self.first, Edge::Distance(_)) || matches!(self.last, Edge::Distance(_))
    }

    /// Whether rows differ in it even from their peers.
    pub(super) fn counts_rows(self) -> bool {
        matches!(self.first, Edge::Rows(_)) || matches!(self.last, Edge::Rows(_))
    }

    /// Each row's frame, a stretch at a time. Neither the starts nor the ends ever decrease.
    pub(super) fn of_rows<'a>(
        self,
        span: &'a Span,
        part: &'a Part,
    ) -> Result<impl Iterator<Item = Result<Vec<Range<usize>>>> + Send> {
        let mut first = EdgeFinder::new(self.first, FrameEdge::First, span)?;
        let mut last = EdgeFinder::new(self.last, FrameEdge::Last, span)?;
        let stretches = if self.compares_rows() {
            Either::Left(span.by_peers(part))
        } else {
            Either::Right(span.by_partition(part))
        };
        Ok(stretches.map(move |segments| {
            let mut frames = Vec::with_capacity(BATCH_ROWS);
            for segment in &segments {
                let (start, end) = (first.find(segment)?, last.find(segment)?);
                frames.extend(segment.rows.clone().map(|row| {
                    let start = start.of(row, &segment.partition);
                    start..end.of(row + 1, &segment.partition).max(start)
                }));
            }
            Ok(frames)
        }))
    }
}

enum EdgeFinder<'a> {
    Partition(FrameEdge),
    Peers(FrameEdge),
    Rows(isize),
    Distance(Seeker<'a>),
}

/// Where an edge is for the rows of one segment.
#[derive(Clone, Copy)]
enum Place {
    Fixed(usize),
    Shifted(isize),
}

impl<'a> EdgeFinder<'a> {
    fn new(edge: Edge, side: FrameEdge, span: &'a Span) -> Result<Self> {
        Ok(match edge {
            Edge::Partition => Self::Partition(side),
            Edge::Peers => Self::Peers(side),
            Edge::Rows(rows) => Self::Rows(rows),
            Edge::Distance(distance) => Self::Distance(seeker(distance, side, span)?),
        })
    }

    #[inline]
    fn find(&mut self, segment: &Segment) -> Result<Place> {
        Ok(match self {
            Self::Partition(side) => Place::Fixed(end_of(&segment.partition, *side)),
            Self::Peers(side) => Place::Fixed(end_of(&segment.peers, *side)),
            Self::Rows(rows) => Place::Shifted(*rows),
            Self::Distance(seek) => Place::Fixed(seek(segment)?),
        })
    }
}

impl Place {
    #[inline]
    fn of(self, row: usize, partition: &Range<usize>) -> usize {
        match self {
            Self::Fixed(place) => place,
            Self::Shifted(rows) => row.saturating_add_signed(rows).max(partition.start).min(partition.end),
        }
    }
}

#[inline]
pub(super) fn end_of(rows: &Range<usize>, side: FrameEdge) -> usize {
    match side {
        FrameEdge::First => rows.start,
        FrameEdge::Last => rows.end,
    }
}
