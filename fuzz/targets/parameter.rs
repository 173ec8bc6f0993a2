//! A value bound over the wire.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::parameter(input));
