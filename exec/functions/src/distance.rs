//! How far a window frame's edge is from the current row.

use datafusion_common::ScalarValue;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distance {
    /// Negative before the current row.
    pub amount: i128,
    pub measure: Measure,
}

/// What a distance's amount is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    /// A number with so many decimals, without its point. A decimal key has at least as many.
    Number(u8),
    /// A packed interval, from a wall-clock time.
    WallClock,
    /// A packed interval, from an instant.
    Instant,
}

impl Distance {
    pub fn whole(amount: i128) -> Self {
        Self { amount, measure: Measure::Number(0) }
    }

    pub fn negated(self) -> Self {
        Self { amount: -self.amount, ..self }
    }

    /// DataFusion's frames hold one value for each bound, so a decimal's scale tells the measure.
    pub fn to_bound(self) -> ScalarValue {
        let scale = match self.measure {
            Measure::Number(decimals) => decimals as i8,
            Measure::WallClock => WALL_CLOCK,
            Measure::Instant => INSTANT,
        };
        ScalarValue::Decimal128(Some(self.amount), 38, scale)
    }

    /// `None` for UNBOUNDED.
    pub fn of_bound(bound: &ScalarValue) -> Option<Self> {
        let ScalarValue::Decimal128(Some(amount), _, scale) = *bound else { return None };
        let measure = match scale {
            WALL_CLOCK => Measure::WallClock,
            INSTANT => Measure::Instant,
            decimals => Measure::Number(decimals as u8),
        };
        Some(Self { amount, measure })
    }
}

const WALL_CLOCK: i8 = -1;
const INSTANT: i8 = -2;
