//! Tests that need more than a script: signals, other processes, drivers and generated data.
//!
//! Each module ends with `scenarios![...]`, and is named in `modules![...]` here.

/// Makes a test of each function. It fails by panicking.
macro_rules! scenarios {
    ($($test:ident),* $(,)?) => {
        pub const ALL: &[(&str, fn())] = &[$((stringify!($test), $test)),*];
    };
}

mod command_line;
mod explain;
mod formats;
mod functions;
mod generated_sql;
mod kernels;
mod lifecycle;
mod metastore;
mod protocol;
mod s3;
mod security;
mod strategies;
mod subqueries;
mod tour;
mod warehouse;

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        const MODULES: &[(&str, &[(&str, fn())])] = &[$((stringify!($module), $module::ALL)),*];
    };
}

modules![
    command_line,  //
    explain,       //
    formats,       //
    functions,     //
    generated_sql, //
    kernels,       //
    lifecycle,     //
    metastore,     //
    protocol,      //
    s3,            //
    security,      //
    strategies,    //
    subqueries,    //
    tour,          //
    warehouse,     //
];

pub fn all() -> impl Iterator<Item = libtest_mimic::Trial> {
    let trial = |module, &(name, test): &(&str, fn())| {
        libtest_mimic::Trial::test(format!("{module}/{name}"), move || {
            test();
            Ok(())
        })
        .with_ignored_flag(module == &"s3" && !s3::is_available())
    };
    MODULES.iter().flat_map(move |(module, tests)| tests.iter().map(move |test| trial(module, test)))
}
