//! Tests that need more than a script: signals, other processes, drivers and generated data.
//!
//! Each module ends with `scenarios![...]`, and is named in `modules![...]` here.

/// Makes a test of each function. It fails by panicking.
macro_rules! scenarios {
    ($($test:ident),* $(,)?) => {
        pub const ALL: &[(&str, fn())] = &[$((stringify!($test), $test)),*];
    };
}

mod explain;
mod functions;
mod generated_sql;
mod command_line;
mod kernels;
mod lifecycle;
mod protocol;
mod security;
mod strategies;
mod subqueries;
mod tour;

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        const MODULES: &[(&str, &[(&str, fn())])] = &[$((stringify!($module), $module::ALL)),*];
    };
}

modules![
    explain,       //
    functions,     //
    generated_sql, //
    command_line, kernels, lifecycle, protocol, security,     //
    strategies,    //
    subqueries,    //
    tour,          //
];

pub fn all() -> impl Iterator<Item = libtest_mimic::Trial> {
    let trial = |module, &(name, test): &(&str, fn())| {
        libtest_mimic::Trial::test(format!("{module}/{name}"), move || {
            test();
            Ok(())
        })
    };
    MODULES.iter().flat_map(move |(module, tests)| tests.iter().map(move |test| trial(module, test)))
}
