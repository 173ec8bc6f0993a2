//! Tests that need more than a script: signals, other processes, drivers and generated data.
//!
//! Each module ends with `scenarios![...]`, and is named in `modules![...]` here.

/// Makes a test of each function. It fails by panicking.
macro_rules! scenarios {
    ($($test:ident),* $(,)?) => {
        pub const ALL: &[(&str, fn())] = &[$((stringify!($test), $test)),*];
    };
}

mod acid;
mod advice;
mod backup;
mod cluster;
mod command_line;
mod concurrency;
mod crashes;
mod csv_files;
mod explain;
mod false_claims;
mod foreign_files;
mod formats;
mod functions;
mod fuzz;
mod generated_sql;
mod growth;
mod hidden_rows;
mod history;
mod hive;
mod hive_command;
mod iceberg;
mod import;
mod kernels;
mod lifecycle;
mod limits;
mod load;
mod local_accounts;
mod lzo;
mod manual;
mod metastore;
mod old_scripts;
mod operations;
mod parameters;
mod paths;
mod predicates;
mod prompt;
mod proposals;
mod protocol;
mod remote_storage;
mod replanning;
mod rest_catalog;
mod result_cache;
mod rewrites;
mod s3;
mod s3_faults;
mod security;
mod shared_tables;
mod skew;
mod skipping;
mod spilling;
mod stopping;
mod strategies;
mod subqueries;
mod text_bytes;
mod top_rows;
mod tour;
mod transactions;
mod transform;
mod undo;
mod warehouse;
mod web;

macro_rules! modules {
    ($($module:ident),* $(,)?) => {
        const MODULES: &[(&str, &[(&str, fn())])] = &[$((stringify!($module), $module::ALL)),*];
    };
}

modules![
    acid,           //
    advice,         //
    backup,         //
    cluster,        //
    command_line,   //
    concurrency,    //
    crashes,        //
    csv_files,      //
    explain,        //
    false_claims,   //
    foreign_files,  //
    formats,        //
    functions,      //
    fuzz,           //
    generated_sql,  //
    growth,         //
    hidden_rows,    //
    history,        //
    hive,           //
    hive_command,   //
    import,         //
    iceberg,        //
    kernels,        //
    lifecycle,      //
    limits,         //
    load,           //
    local_accounts, //
    lzo,            //
    manual,         //
    metastore,      //
    old_scripts,    //
    operations,     //
    parameters,     //
    paths,          //
    predicates,     //
    prompt,         //
    proposals,      //
    protocol,       //
    remote_storage, //
    replanning,     //
    rest_catalog,   //
    result_cache,   //
    rewrites,       //
    s3,             //
    s3_faults,      //
    security,       //
    shared_tables,  //
    skew,           //
    skipping,       //
    spilling,       //
    stopping,       //
    strategies,     //
    subqueries,     //
    text_bytes,     //
    top_rows,       //
    tour,           //
    transactions,   //
    transform,      //
    undo,           //
    warehouse,      //
    web,            //
];

pub fn all() -> impl Iterator<Item = libtest_mimic::Trial> {
    let trial = |module: &str, &(name, test): &(&str, fn())| {
        libtest_mimic::Trial::test(format!("{module}/{name}"), move || {
            test();
            Ok(())
        })
        .with_ignored_flag(lacks_means(module, name))
    };
    MODULES.iter().flat_map(move |(module, tests)| tests.iter().map(move |test| trial(module, test)))
}

/// Whether a test needs something that this machine does not have.
fn lacks_means(module: &str, name: &str) -> bool {
    match module {
        "cluster" if name.contains("another_version") => !cfg!(debug_assertions),
        "history" if name.contains("terminal") => !prompt::is_available(),
        "local_accounts" => !local_accounts::can_play_another(),
        "prompt" => !prompt::is_available(),
        "s3" => !s3::is_available(),
        "web" if name.contains("chromium") => web::chromium().is_none(),
        "hive" | "security" if name.contains("another_address") => security::own_address().is_none(),
        _ => false,
    }
}
