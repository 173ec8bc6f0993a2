//! A date pattern and a text.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::date_pattern(input));
