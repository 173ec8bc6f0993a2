//! Applies a path or a pattern, which is the first line, to the text that follows it.

use std::sync::{Arc, LazyLock};

use skep_common::{HiveType, TextKind};
use skep_conf::Config;
use skep_functions::{FunctionContext, Typed, call, cast, cast_format, postgres};

use super::{accepted, context};

pub fn json_path(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((path, document)) = input.split_once('\n') else { return };
    accepted(call("get_json_object", vec![document.into(), path.into()], &context())).inspect(assert_computed);
    for function in ["#>>", "->", "regexp_match", "format", "like", "similar_to_escape"] {
        accepted(postgres::call(function, [document.into(), path.into()], &context())).inspect(assert_computed);
    }
    accepted(postgres::cast(document.into(), &HiveType::Checked(TextKind::Jsonb), &context())).inspect(assert_computed);
}

pub fn date_pattern(input: &[u8]) {
    static FORMATTERS: LazyLock<[Config; 2]> = LazyLock::new(|| {
        ["DATETIME", "SIMPLE"].map(|formatter| {
            let mut config = Config::default();
            config.set("hive.datetime.formatter", formatter).unwrap();
            config
        })
    });
    let input = String::from_utf8_lossy(input);
    let Some((pattern, text)) = input.split_once('\n') else { return };
    let time = cast(text.into(), &HiveType::Timestamp, &context()).unwrap();
    for config in &*FORMATTERS {
        let context = FunctionContext { settings: Arc::clone(config.settings()), ..context() };
        accepted(call("unix_timestamp", vec![text.into(), pattern.into()], &context)).inspect(assert_computed);
        accepted(call("date_format", vec![time.clone(), pattern.into()], &context)).inspect(assert_computed);
    }
    for (function, value) in [
        ("to_char", time.clone()),
        ("to_char", (-1234.5).into()),
        ("to_timestamp", text.into()),
        ("to_number", text.into()),
    ] {
        accepted(postgres::call(function, [value, pattern.into()], &context())).inspect(assert_computed);
    }
    for ty in [HiveType::TimestampLocalTz, HiveType::Interval, HiveType::Checked(TextKind::Time)] {
        accepted(postgres::cast(text.into(), &ty, &context())).inspect(assert_computed);
    }
    for (value, to) in [(text.into(), HiveType::Timestamp), (text.into(), HiveType::Date), (time, HiveType::String)] {
        accepted(cast_format(value, &to, pattern, &context())).inspect(assert_computed);
    }
}

/// A call of constants is computed as it is bound, unless it fails.
fn assert_computed(result: &Typed) {
    if let Some(value) = result.constant() {
        assert_eq!(value.data_type(), result.ty.to_arrow());
        value.to_array().unwrap().to_data().validate_full().unwrap();
    }
}
