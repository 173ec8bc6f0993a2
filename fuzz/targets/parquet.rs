//! A Parquet file.

#![no_main]

/// Libraries panic on some damage, and a scan reports that as an error. Only a panic in skep's own code is a finding.
fn tolerate_libraries() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !file.contains("/registry/src/") && !file.starts_with("/rustc/") && !file.starts_with("library/") {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(
    init: {
        skep_runtime::set_memory_limit(512 << 20);
        tolerate_libraries();
    },
    |input: &[u8]| skep_fuzz::parquet(input)
);
