//! What a join computes, stated so that its sides can change places.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use crate::Expression;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Streamed,
    Held,
}

impl Role {
    pub fn other(self) -> Self {
        match self {
            Self::Streamed => Self::Held,
            Self::Held => Self::Streamed,
        }
    }
}

/// Which of a side's rows are output without a partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lone {
    None,
    /// The kept side of a semi join.
    Matched,
    /// A preserved side of an outer join, or the kept side of an anti join.
    Unmatched,
}

#[derive(Clone, Debug)]
pub struct JoinInput {
    pub schema: SchemaRef,
    /// Of the same types as the other side's.
    pub keys: Vec<Expression>,
    pub lone: Lone,
}

/// The part of the condition that is not an equality of keys.
#[derive(Clone, Debug)]
pub struct Residual {
    pub predicate: Expression,
    /// The predicate's input, and where each of its columns comes from.
    pub schema: SchemaRef,
    pub columns: Vec<(Role, usize)>,
}

#[derive(Clone, Debug)]
pub struct JoinSpec {
    pub streamed: JoinInput,
    pub held: JoinInput,
    /// For each key, whether NULL matches NULL.
    pub null_safe: Vec<bool>,
    pub residual: Option<Residual>,
    /// Whether matching pairs are output, as they are by all but semi and anti joins.
    pub pairs: bool,
    /// Where each output column comes from.
    pub output: Vec<(Role, usize)>,
}

impl JoinSpec {
    /// The same join with the other side held.
    pub(super) fn swapped(&self) -> Arc<Self> {
        let mut swapped = self.clone();
        std::mem::swap(&mut swapped.streamed, &mut swapped.held);
        let residual_columns = swapped.residual.iter_mut().flat_map(|residual| &mut residual.columns);
        swapped.output.iter_mut().chain(residual_columns).for_each(|(role, _)| *role = role.other());
        Arc::new(swapped)
    }

    /// The rows whose keys can match at all, unless that is all of them.
    pub(super) fn matchable(&self, keys: &[ArrayRef]) -> Option<NullBuffer> {
        let strict = keys.iter().zip(&self.null_safe).filter(|(_, null_safe)| !**null_safe);
        let valid =
            strict.fold(None, |valid, (key, _)| NullBuffer::union(valid.as_ref(), key.logical_nulls().as_ref()));
        valid.filter(|valid| valid.null_count() > 0)
    }
}
