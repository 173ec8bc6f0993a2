//! Every test that goes through a real server: the scripts in `tests/scripts`, and the scenarios.
//!
//! `cargo test --workspace NAME` runs those whose name contains NAME. With `REWRITE=1`, scripts and generated
//! pages are rewritten with what they gave.

mod driver;
#[path = "../../fuzz/src/lib.rs"]
mod fuzz_targets;
mod hive_client;
mod http;
mod made_files;
mod mock_iceberg_catalog;
mod mock_metastore;
mod mock_s3;
mod scenarios;
mod script;
mod script_over_hive;
mod server;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

/// The scripts whose output depends on no order of rows or count of files that workers would change.
const ALSO_ON_WORKERS: &[&str] = &[
    "formats",
    "functions",
    "groupby",
    "iceberg",
    "joins",
    "language",
    "plans",
    "postgres",
    "tables",
    "transactions",
    "undo",
    "views",
    "writes",
];

/// The scripts that use COPY or PostgreSQL's quoting, which HiveServer2's protocol does not have.
const NOT_OVER_HIVE: &[&str] = &[
    "clients/catalog",
    "clients/copy",
    "clients/exact_copy",
    "clients/literals",
    "clients/standard_quoting",
    "iceberg/change_rows",
    "language/refusals",
    "postgres",
    "tables/read_only",
    "transactions/rollback",
];

fn main() -> ExitCode {
    // This binary stands in for `skep`, so that the tests need no second build and can still kill a real process.
    if std::env::args().next().is_some_and(|name| name == "skep" || name == "hive") {
        return skep_cli::main();
    }
    let folder = project_root().join("tests/scripts");
    let scripts = scripts_in(&folder).into_iter().flat_map(|path| {
        let name = path.strip_prefix(&folder).unwrap().with_extension("").display().to_string();
        let on_workers = ALSO_ON_WORKERS.iter().any(|start| name.starts_with(start)).then(|| {
            let path = path.clone();
            Trial::test(format!("scripts_on_workers/{name}"), move || script::check_on_workers(&path))
        });
        let over_hive = NOT_OVER_HIVE.iter().all(|start| !name.starts_with(start)).then(|| {
            let path = path.clone();
            Trial::test(format!("scripts_over_hive/{name}"), move || script_over_hive::check(&path))
        });
        [Some(Trial::test(format!("scripts/{name}"), move || script::check(&path))), on_workers, over_hive]
            .into_iter()
            .flatten()
    });
    libtest_mimic::run(&Arguments::from_args(), scripts.chain(scenarios::all()).collect()).exit_code()
}

/// Cargo runs a test in its package's folder.
fn project_root() -> PathBuf {
    std::env::current_dir().unwrap().ancestors().find(|folder| folder.join("Cargo.lock").exists()).unwrap().to_owned()
}

fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let found = paths.into_iter().flat_map(|path| if path.is_dir() { scripts_in(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == "hql")).collect()
}

/// Checks that a file holds `actual`, or with `REWRITE=1` makes it so.
fn expect_file(path: &Path, actual: &str) -> Result<(), Failed> {
    let recorded = std::fs::read_to_string(path).unwrap_or_default();
    if recorded == actual {
        return Ok(());
    }
    if std::env::var_os("REWRITE").is_some() {
        return Ok(std::fs::write(path, actual)?);
    }
    let difference = difference(&recorded, actual);
    Err(format!("{} differs; REWRITE=1 records the new output\n{difference}", path.display()).into())
}

fn difference(recorded: &str, actual: &str) -> String {
    similar::TextDiff::from_lines(recorded, actual).unified_diff().header("recorded", "actual").to_string()
}
