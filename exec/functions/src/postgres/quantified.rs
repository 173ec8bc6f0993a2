//! Comparing a value with the elements of an array.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Schema;
use datafusion_common::DFSchema;
use datafusion_expr::col;
use datafusion_physical_expr::create_physical_expr;
use skep_common::{HiveType, Result};
use skep_values::nested::{compacted, elements};

use super::arrays::element_type;
use super::coercion::{beside, is_untyped};
use crate::Typed;
use crate::binding::Call;
use crate::registry::functions;

functions! { Scalar "ANY and ALL";
    /// `value operator ANY (array)`, for a comparison, LIKE or ILIKE.
    "any_element(value, operator, array)", "'honey' LIKE ANY (ARRAY['w%', 'h%'])" => "true", |call| quantified(call, true);
    /// `value operator ALL (array)`.
    "all_elements(value, operator, array)", "3 > ALL (ARRAY[1, NULL])" => "NULL", |call| quantified(call, false);
}

const OPERATORS: [&str; 9] = ["=", "<>", "<", "<=", ">", ">=", "like", "ilike", "textregexeq"];

/// One element that gives `decisive` settles the answer.
fn quantified(mut call: Call, decisive: bool) -> Result<Typed> {
    let context = call.context;
    let operator = call.constant_text(1)?.to_owned();
    if !OPERATORS.contains(&operator.as_str()) {
        return Err(call.invalid(format_args!("\"{operator}\" is not a comparison")));
    }
    let [value, _, array] = call.take();
    let expected = if is_untyped(&value) { HiveType::String } else { value.ty.clone() };
    call.args = vec![beside(array, &HiveType::array(expected), context)?];
    let element = element_type(&mut call, 0)?;
    call.args.push(beside(value, &element, context)?);

    let sides = [("value", call.ty(1).clone()), ("element", element)];
    let schema = DFSchema::try_from(Schema::new(sides.clone().map(|(name, ty)| ty.field(name))))?;
    let test = super::call(&operator, sides.map(|(name, ty)| Typed::new(col(name), ty)), context)?;
    let test = create_physical_expr(&test.expr, &schema, &Default::default(), &Default::default())?;
    Ok(call.columns(HiveType::Boolean, move |columns| {
        let lists = compacted(columns[0].as_list())?;
        let places = |row| elements(&lists, row);
        let owners = (0..lists.len()).flat_map(|row| places(row).unwrap_or_default().map(move |_| row as u32));
        let values = take(&columns[1], &owners.collect::<UInt32Array>(), None)?;
        let pairs = RecordBatch::try_new(Arc::clone(schema.inner()), vec![values, Arc::clone(lists.values())])?;
        let verdicts = test.evaluate(&pairs)?.into_array(pairs.num_rows())?;
        let verdicts = verdicts.as_boolean();
        let answer = |row| {
            if places(row)?.any(|place| verdicts.is_valid(place) && verdicts.value(place) == decisive) {
                Some(decisive)
            } else {
                places(row)?.all(|place| verdicts.is_valid(place)).then_some(!decisive)
            }
        };
        Ok(Arc::new((0..lists.len()).map(answer).collect::<BooleanArray>()))
    }))
}
