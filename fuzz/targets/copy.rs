//! The data of a COPY FROM, in each format.

#![no_main]

use std::sync::LazyLock;

use skep_fuzz::Warehouse;

static WAREHOUSE: LazyLock<Warehouse> = LazyLock::new(Warehouse::open);

libfuzzer_sys::fuzz_target!(|input: &[u8]| skep_fuzz::copy(&WAREHOUSE, input));
