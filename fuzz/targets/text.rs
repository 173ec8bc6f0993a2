//! A text file, in each SerDe.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::text(input));
