//! A metastore's answer, or the metadata of an export.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::thrift(input));
