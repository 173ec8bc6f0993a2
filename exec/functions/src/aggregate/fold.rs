//! What an aggregate function has to say, and the one `AggregateUDF` that carries it into a plan.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{ScalarValue, internal_err};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility};
use skep_common::{HiveType, Result};

use super::accumulators::{Grouped, Whole, external};
use super::frames::{DistinctFrames, FrameInput, Slider, TwoStacks};
use crate::Typed;
use crate::binding::{Call, Identity, Modifiers};

/// An aggregate as a state for each group. States can be combined, so work can be split and frames can slide.
pub trait Fold: Clone + Send + Sync + 'static {
    /// The default is the state of no rows.
    type State: Clone + Default + Send + Sync + 'static;

    /// A saved state is a value like those of the input, and a row's state is its own value. That spares copies.
    const STATE_IS_INPUT: bool = false;

    fn update(&self, states: &mut [Self::State], inputs: &[ArrayRef], rows: &Rows) -> Result<()>;

    /// Adds the rows of `later` after those of `state`.
    fn combine(&self, state: &mut Self::State, later: &Self::State);

    fn finish(&self, states: &[Self::State]) -> Result<ArrayRef>;

    /// States as columns, to be shuffled or spilled.
    fn save(&self, states: &[Self::State]) -> Result<Vec<ArrayRef>>;

    fn load(&self, columns: &[ArrayRef]) -> Result<Vec<Self::State>>;

    /// What keeps the states of many groups.
    fn for_groups(&self) -> Box<dyn GroupsAccumulator> {
        Box::new(Grouped::new(self.clone()))
    }

    /// Whether a state grows with its rows, without bound.
    fn grows(&self) -> bool {
        false
    }

    /// Whether its state is small, and the same however its rows are grouped. One with a double in it rounds.
    fn is_exact(&self) -> bool {
        let has_no_double = |columns: Vec<ArrayRef>| columns.iter().all(|column| !column.data_type().is_floating());
        !Fold::grows(self) && self.save(&[]).is_ok_and(has_no_double)
    }

    /// If a saved state is a list of values with their counts, and can be far larger than the result.
    fn digest(&self) -> Option<Box<dyn Digest>> {
        None
    }

    /// What a state holds beyond its own size. It is asked for each row, so it must be quick.
    fn heap_bytes(_: &Self::State) -> usize {
        0
    }
}

/// Finishes a state that is too large to hold. It sees the state's entries twice, as a column of values and one of counts.
pub trait Digest: Send {
    /// The first time, in any order.
    fn count(&mut self, _entries: &[ArrayRef]) {}

    /// The second time, in order of value. A value may come more than once.
    fn add(&mut self, entries: &[ArrayRef]);

    fn finish(self: Box<Self>) -> datafusion_common::Result<ArrayRef>;
}

/// Which rows of a batch count, and the group of each.
pub struct Rows<'a> {
    /// `None` puts every row in group 0.
    pub groups: Option<&'a [usize]>,
    pub filter: Option<&'a BooleanArray>,
    pub count: usize,
}

impl Rows<'_> {
    /// The rows that pass the filter and are not NULL.
    pub fn mask(&self, nulls: Option<&NullBuffer>) -> Option<NullBuffer> {
        let passing = self.filter.map(|filter| NullBuffer::new(filter.values().clone()));
        let passing = NullBuffer::union(passing.as_ref(), self.filter.and_then(Array::nulls));
        NullBuffer::union(passing.as_ref(), nulls).filter(|mask| mask.null_count() > 0)
    }

    /// Visits each row that counts and is not NULL, with its group's state.
    #[inline]
    pub fn each<S>(&self, states: &mut [S], nulls: Option<&NullBuffer>, mut visit: impl FnMut(&mut S, usize)) {
        match (self.groups, self.mask(nulls)) {
            (Some(groups), None) => groups.iter().enumerate().for_each(|(row, group)| visit(&mut states[*group], row)),
            (Some(groups), Some(mask)) => mask.valid_indices().for_each(|row| visit(&mut states[groups[row]], row)),
            (None, None) => (0..self.count).for_each(|row| visit(&mut states[0], row)),
            (None, Some(mask)) => mask.valid_indices().for_each(|row| visit(&mut states[0], row)),
        }
    }

    /// Like [`Self::each`] for the values of one column, with tighter loops when all of them count.
    #[inline]
    pub fn each_value<T: ArrowPrimitiveType, S: Copy>(
        &self,
        states: &mut [S],
        column: &PrimitiveArray<T>,
        visit: impl Fn(&mut S, T::Native),
    ) {
        let values: &[T::Native] = column.values();
        match self.groups {
            _ if self.filter.is_some() || column.null_count() > 0 => {
                self.each(states, column.nulls(), |state, row| visit(state, values[row]));
            }
            Some(groups) => groups.iter().zip(values).for_each(|(group, value)| visit(&mut states[*group], *value)),
            None => {
                let mut in_registers = states[0];
                values.iter().for_each(|value| visit(&mut in_registers, *value));
                states[0] = in_registers;
            }
        }
    }
}

/// A [`Fold`] whose state's type is hidden.
pub trait AnyFold: Send + Sync {
    fn grouped(&self) -> Box<dyn GroupsAccumulator>;
    fn whole(&self) -> Box<dyn Accumulator>;
    fn no_states(&self) -> datafusion_common::Result<Vec<ArrayRef>>;
    fn grows(&self) -> bool;
    fn is_exact(&self) -> bool;
    fn digest(&self) -> Option<Box<dyn Digest>>;
    fn slider(&self, input: FrameInput) -> Box<dyn Slider>;
    /// For frames that all begin with the input's first `rows`, whose saved state is given.
    fn slider_after(
        &self,
        input: FrameInput,
        rows: usize,
        state: &[ArrayRef],
    ) -> datafusion_common::Result<Box<dyn Slider>>;
    /// The input's last column has, for each row, the nearest earlier row with the same arguments, or -1.
    fn distinct_slider(&self, input: FrameInput) -> Box<dyn Slider>;
}

impl<F: Fold> AnyFold for F {
    fn grouped(&self) -> Box<dyn GroupsAccumulator> {
        self.for_groups()
    }

    fn whole(&self) -> Box<dyn Accumulator> {
        Box::new(Whole::new(self.clone()))
    }

    fn no_states(&self) -> datafusion_common::Result<Vec<ArrayRef>> {
        self.save(&[]).map_err(external)
    }

    fn grows(&self) -> bool {
        Fold::grows(self)
    }

    fn is_exact(&self) -> bool {
        Fold::is_exact(self)
    }

    fn digest(&self) -> Option<Box<dyn Digest>> {
        Fold::digest(self)
    }

    fn slider(&self, input: FrameInput) -> Box<dyn Slider> {
        Box::new(TwoStacks::new(self.clone(), input))
    }

    fn slider_after(
        &self,
        input: FrameInput,
        rows: usize,
        state: &[ArrayRef],
    ) -> datafusion_common::Result<Box<dyn Slider>> {
        let state = self.load(state).map_err(external)?.pop().unwrap_or_default();
        Ok(Box::new(TwoStacks::new(self.clone(), input).after(rows, state)))
    }

    fn distinct_slider(&self, input: FrameInput) -> Box<dyn Slider> {
        Box::new(DistinctFrames::new(self.clone(), input))
    }
}

/// The fold of one of skep's aggregate functions.
pub fn fold_of(function: &AggregateUDF) -> Option<Arc<dyn AnyFold>> {
    function.inner().downcast_ref::<Aggregate>().map(|aggregate| Arc::clone(&aggregate.fold))
}

/// Whether it keeps its values, as `collect_list` and `percentile` do.
pub fn has_growing_state(function: &AggregateUDF) -> bool {
    fold_of(function).is_some_and(|fold| fold.grows())
}

pub struct Aggregate {
    pub identity: (Identity, Modifiers),
    signature: Signature,
    fold: Arc<dyn AnyFold>,
}

/// The call as an aggregate expression of type `ty`.
pub fn fold_call(mut call: Call, ty: HiveType, fold: impl Fold) -> Result<Typed> {
    let identity = (call.identity(ty.clone()), call.modifiers);
    let function =
        Aggregate { identity, signature: Signature::user_defined(Volatility::Immutable), fold: Arc::new(fold) };
    Ok(Typed::new(AggregateUDF::from(function).call(call.take_exprs()), ty))
}

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        &self.identity.0.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> datafusion_common::Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(self.identity.0.ty.to_arrow())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> datafusion_common::Result<Vec<FieldRef>> {
        let field = |(part, column): (usize, &ArrayRef)| {
            Field::new(format!("{}[{part}]", args.name), column.data_type().clone(), true)
        };
        Ok(self.fold.no_states()?.iter().enumerate().map(field).map(Arc::new).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> datafusion_common::Result<Box<dyn Accumulator>> {
        if args.is_distinct { internal_err!("the planner rewrites DISTINCT aggregates") } else { Ok(self.fold.whole()) }
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        !args.is_distinct
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> datafusion_common::Result<Box<dyn GroupsAccumulator>> {
        Ok(self.fold.grouped())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn default_value(&self, _: &DataType) -> datafusion_common::Result<ScalarValue> {
        self.fold.whole().evaluate()
    }
}

impl fmt::Debug for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity.fmt(f)
    }
}

impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Aggregate {}

impl Hash for Aggregate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}
