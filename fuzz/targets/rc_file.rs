//! An RCFile.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::rc_file(input));
