//! The tree of one stage's steps, down to the boundaries with earlier stages.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_common::Result;
use skep_functions::Context;
use skep_operators::Step;

use super::operators::{put_operator, take_operator};
use super::{Reader, Surroundings, Wire, Writer, unknown};
use crate::report::Measured;

#[derive(Default)]
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// They travel beside the bytes, since only datafusion-distributed knows where their stages run.
    pub boundaries: Vec<Arc<dyn ExecutionPlan>>,
    pub measured: Measured,
}

/// Fails with 0A000 if a worker could not run it.
pub(crate) fn encode(head: &Step, functions: &Context) -> Result<Encoded> {
    let mut out = Writer { encoded: Encoded::default(), functions };
    put_step(head, &mut out)?;
    Ok(out.encoded)
}

pub(crate) fn decode(bytes: &[u8], surroundings: Surroundings) -> Result<(Arc<Step>, Measured)> {
    let mut from = Reader::new(bytes, surroundings);
    Ok((take_step(&mut from)?, from.measured))
}

fn put_step(step: &Step, out: &mut Writer) -> Result<()> {
    step.children().len().put(out)?;
    for input in step.children() {
        match input.downcast_ref() {
            Some(input) => out.plain(&None::<usize>).and_then(|()| put_step(input, out))?,
            None => {
                Some(out.encoded.boundaries.len()).put(out)?;
                out.encoded.boundaries.push(Arc::clone(input));
            }
        }
    }
    out.plain(&(step.name(), step.partitions()))?;
    step.schema().put(out)?;
    out.encoded.measured.steps.push(Arc::clone(step.measured()));
    put_operator(step.name(), step.operator(), out)
}

fn take_step(from: &mut Reader) -> Result<Arc<Step>> {
    let count = usize::take(from)?;
    let input = |_| match from.plain::<Option<usize>>()? {
        Some(boundary) => from.surroundings.boundaries.get(boundary).cloned().ok_or_else(|| unknown("stage")),
        None => Ok(take_step(from)? as _),
    };
    from.inputs = (0..count).map(input).try_collect()?;
    let ((name, partitions), schema): ((&str, usize), SchemaRef) = (from.plain()?, Wire::take(from)?);
    from.scope = from.inputs.first().map_or_else(|| Arc::clone(&schema), |input| input.schema());
    let operator = take_operator(from)?;
    let step = Step::new(name, operator, std::mem::take(&mut from.inputs), schema, partitions);
    from.measured.steps.push(Arc::clone(step.measured()));
    Ok(step)
}
