//! The keys of GROUP BY and DISTINCT, and the values that a group shows for them.

use arrow::datatypes::FieldRef;
use datafusion_expr::Expr;
use skep_common::Result;
use skep_functions::{AggregateOptions, FunctionContext, Typed};
use skep_values::postgres::keys::has_several_spellings;

use crate::plan::{Plan, Slot, only_if};

pub struct GroupKeys {
    /// What the rows are grouped by.
    pub slots: Vec<Slot>,
    /// The position of each key that has several spellings, and the aggregate that picks one for a group.
    spellings: Vec<(usize, Slot)>,
}

impl GroupKeys {
    /// Adds the keys to the plan, and what showing them needs to `aggregates`.
    pub fn new(
        context: &FunctionContext,
        mut values: Vec<Typed>,
        aggregates: &mut Vec<(Expr, FieldRef)>,
        input: &mut Plan,
    ) -> Result<Self> {
        let mut spellings = Vec::new();
        for (position, value) in values.iter_mut().enumerate().filter(|(_, value)| has_several_spellings(&value.ty)) {
            *value = input.slot("key", value.clone())?.typed();
            let least = skep_functions::aggregate("min", vec![value.clone()], AggregateOptions::default(), context)?;
            let slot = Slot::new("key", least.ty);
            aggregates.push((least.expr, slot.field.clone()));
            spellings.push((position, slot));
        }
        Ok(Self { slots: input.key_slots(values)?, spellings })
    }

    /// The values to show. `keys` are those of the grouped rows, NULL where a grouping set leaves one out.
    pub fn shown(&self, mut keys: Vec<Slot>, grouped: &mut Plan) -> Result<Vec<Slot>> {
        for (position, spelling) in &self.spellings {
            let value = Typed::new(only_if(keys[*position].expr().is_not_null(), spelling.expr()), spelling.ty.clone());
            keys[*position] = grouped.slot("key", value)?;
        }
        Ok(keys)
    }
}
