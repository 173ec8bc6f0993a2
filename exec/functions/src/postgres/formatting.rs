//! `format`, and quoting for SQL.

use std::sync::Arc;

use arrow::array::ArrayRef;
use itertools::Itertools;
use skep_common::{Error, HiveType, Result, SqlState};
use skep_syntax::quote_identifier;
use skep_values::TextBuilder;
use skep_values::postgres::renderer;

use crate::binding::{BigInt, Budget, Call, Nullable, Operand, Text};
use crate::registry::functions;
use crate::scalar::check_length;
use crate::{Renderer, Typed};

functions! { Scalar "Formatting";
    /// The template with each `%s` replaced by a value, each `%I` by a name and each `%L` by a literal. They take positions and widths, as in `%2$-8s`.
    "format(template[, value, ...])", "format('%s is %L', 'bee', 'it''s')" => "bee is 'it''s'", format;
    /// The text as a name, in double quotes if it needs them.
    "quote_ident(text)", "quote_ident('Bee')" => "\"Bee\"", |call| call.map(Text, quote_identifier);
    /// The value as a string literal.
    "quote_literal(value)", "quote_literal(42)" => "'42'", |call| call.map(Text, |text| literal(Some(text)));
    /// The same, but `NULL` for NULL.
    "quote_nullable(value)", "quote_nullable(NULL) || '!'" => "NULL!", |call| call.map(Nullable(Text), literal);
    /// The hexadecimal digits of an integer.
    "to_hex(n)", "to_hex(-1)" => "ffffffff", |call| match call.ty(0) {
        HiveType::BigInt => call.map(BigInt, |n| format!("{n:x}")),
        _ => call.map(BigInt, |n| format!("{:x}", n as i32)),
    };
}

fn literal(text: Option<&str>) -> String {
    match text {
        None => "NULL".to_owned(),
        Some(text) if text.contains('\\') => format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''")),
        Some(text) => format!("'{}'", text.replace('\'', "''")),
    }
}

/// An operand, and what prints its values.
type Printed<'a> = (&'a Operand, Renderer);

/// Makes text from a string and from values of any type. `body` also gets the number of rows.
pub fn of_printed_values(mut call: Call, body: fn(&[Printed], usize) -> Result<ArrayRef>) -> Result<Typed> {
    call.cast(0, &HiveType::String)?;
    let types = call.args.iter().map(|value| value.ty.clone()).collect_vec();
    let zone = call.context.zone;
    Ok(call.kernel(HiveType::String, move |operands, rows| {
        let columns = operands.iter().zip(&types).map(|(operand, ty)| (operand, renderer(operand.array(), ty, zone)));
        body(&columns.collect_vec(), rows)
    }))
}

fn format(call: Call) -> Result<Typed> {
    of_printed_values(call, |columns, rows| {
        let (mut texts, mut budget) = (TextBuilder::with_capacity(rows), Budget::default());
        for row in 0..rows {
            let values = columns.iter().map(|(operand, values)| values.text(operand.position(row))).collect_vec();
            let text = values[0].as_ref().map(|template| filled(template, &values[1..])).transpose()?;
            budget.spend(text.as_ref().map_or(0, String::len))?;
            texts.push_option(text.as_deref());
        }
        Ok(Arc::new(texts.finish()))
    })
}

fn filled(template: &str, values: &[Option<String>]) -> Result<String> {
    let invalid = |problem: &str| Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("format: {problem}"));
    let (mut text, mut rest, mut next) = (String::new(), template, 0);
    let mut take = |position: Option<usize>| {
        next = position.unwrap_or(next + 1);
        next.checked_sub(1).and_then(|at| values.get(at)).ok_or_else(|| invalid("there are too few arguments"))
    };
    while let Some((plain, specifier)) = rest.split_once('%') {
        text += plain;
        if let Some(after) = specifier.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        let end = specifier.find(['s', 'I', 'L']).ok_or_else(|| invalid("a % must end in s, I or L"))?;
        rest = &specifier[end + 1..];
        let number = |digits: &str| digits.parse::<usize>().map_err(|_| invalid("a % must end in s, I or L"));
        let (position, width) = match specifier[..end].split_once('$') {
            Some((position, width)) if !position.contains('*') => (Some(number(position)?), width),
            _ => (None, &specifier[..end]),
        };
        let mut is_left = width.starts_with('-');
        let width = match width.trim_start_matches('-') {
            "" => 0,
            indirect if indirect.starts_with('*') => {
                let from = indirect[1..].strip_suffix('$').map(number).transpose()?;
                let width = take(from)?.as_deref().unwrap_or("0");
                is_left |= width.starts_with('-');
                number(width.trim_start_matches('-'))?
            }
            digits => number(digits)?,
        };
        let value = match (&specifier[end..=end], take(position)?.as_deref()) {
            ("L", value) => literal(value),
            ("I", None) => return Err(Error::new(SqlState::NULL_VALUE_NOT_ALLOWED, "format: a name cannot be NULL")),
            ("I", Some(name)) => quote_identifier(name),
            (_, value) => value.unwrap_or_default().to_owned(),
        };
        check_length(text.len().saturating_add(width))?;
        let padding = " ".repeat(width.saturating_sub(value.chars().count()));
        text.extend(if is_left { [value, padding] } else { [padding, value] });
    }
    Ok(text + rest)
}
