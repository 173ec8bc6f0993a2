//! A SequenceFile.

#![no_main]

libfuzzer_sys::fuzz_target!(init: skep_runtime::set_memory_limit(512 << 20), |input: &[u8]| skep_fuzz::sequence_file(input));
