//! HiveQL, from text to a logical plan.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::hiveql(input));
