//! A JSON path and a document.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::json_path(input));
