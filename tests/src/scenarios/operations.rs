//! What the manual tells an operator to do: install, upgrade, back up and restore.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::project_root;
use crate::server::{Server, skep};

const OWNER: &str = "keeper:honey";

fn shell(folder: &Path, commands: &str) -> String {
    let run = Command::new("bash").args(["-euo", "pipefail", "-c", commands]).current_dir(folder).output().unwrap();
    assert!(run.status.success(), "{commands}\n{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout).unwrap()
}

/// A folder that holds the warehouse that an earlier release made, in that catalog format.
fn old_warehouse(format: u32) -> TempDir {
    let (home, data) = (tempfile::tempdir().unwrap(), project_root().join(format!("tests/data/format-{format}")));
    fs::copy(data.join("warehouse.tar.gz"), home.path().join("old.tar.gz")).unwrap();
    shell(home.path(), "tar -xzf old.tar.gz && rm old.tar.gz");
    home
}

/// Asks what that release was asked, and expects its answers.
fn check_contents(home: &Path, format: u32) {
    let (questions, data) = (
        project_root().join("tests/data/format-1/look.hql"),
        project_root().join(format!("tests/data/format-{format}")),
    );
    let run = skep().args(["sql", "-f"]).arg(questions).current_dir(home).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    assert_eq!(String::from_utf8_lossy(&run.stdout), fs::read_to_string(data.join("look.txt")).unwrap());
}

fn a_warehouse_in_the_first_format_opens_whole() {
    check_upgrade(1);
}

fn a_warehouse_in_the_second_format_opens_whole() {
    check_upgrade(2);
}

fn check_upgrade(format: u32) {
    let home = old_warehouse(format);
    check_contents(home.path(), format);
    let server = Server::start_in(home, &[]);
    assert!(server.connect_as("keeper:wrong").is_err());
    let (mut owner, mut reader) = (server.connect_as(OWNER).unwrap(), server.connect_as("viewer:wax").unwrap());
    assert_eq!(reader.run("SELECT count(*) FROM farm.harvests"), ["4"]);
    assert_eq!(reader.error("SELECT * FROM every_type").state, "42501");
    // Its statistics do not say how the files were read, so they are not believed until they are gathered again.
    assert!(!owner.run("EXPLAIN SELECT max(kilos) FROM farm.harvests").concat().contains("Statistics"));
    owner.run("ANALYZE TABLE farm.harvests COMPUTE STATISTICS");
    assert!(owner.run("EXPLAIN SELECT max(kilos) FROM farm.harvests").concat().contains("Statistics"));
    assert!(owner.run("EXPLAIN SELECT hive, sum(kilos) FROM farm.harvests GROUP BY hive").concat().contains("sorted"));
    assert_eq!(owner.error("INSERT INTO farm.hives VALUES (-1, 'x')").state, "23514");
    let totals = "EXPLAIN SELECT sum(kilos) FROM farm.harvests";
    assert!(owner.run(totals).concat().contains("it needs a REBUILD"));
    owner.run("INSERT INTO farm.hives (id) VALUES (3); ALTER MATERIALIZED VIEW farm.totals REBUILD");
    assert!(owner.run(totals).concat().contains("uses materialized view: farm.totals"));
    assert_eq!(owner.run("SELECT name FROM farm.hives WHERE id = 3"), ["unnamed"]);
    // The partition of another table that lives in this one's folder is found through the migrated catalog.
    owner.run("DROP TABLE as_text");
    assert_eq!(owner.run("SELECT * FROM lodger"), ["7 | 1"]);
    // The very first change to an old table can be undone.
    assert_eq!(owner.run("UNDROP TABLE as_text; SELECT count(*) FROM as_text"), ["2"]);
    assert_eq!(owner.run("RESTORE TABLE farm.hives TO VERSION 1; SELECT count(*) FROM farm.hives"), ["2"]);
}

fn a_catalog_from_a_newer_skep_is_refused_untouched() {
    let mut server = Server::start();
    server.connect().run("CREATE TABLE t AS SELECT 1 AS n");
    server.stop("KILL");
    fs::create_dir_all(server.warehouse().join(".skep/staging/unfinished")).unwrap();
    // As a killed server would, this leaves its last commit in the log.
    let catalog = rusqlite::Connection::open(server.warehouse().join(".skep/catalog.sqlite")).unwrap();
    catalog.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    catalog.pragma_update(None, "user_version", 1000).unwrap();
    drop(catalog);
    let contents = || shell(server.home(), "find . | sort; find . -type f ! -name '*-shm' | sort | xargs cksum");
    let before = contents();
    let refused = skep().args(["serve", "--port", "0"]).current_dir(server.home()).output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("newer skep"));
    assert_eq!(contents(), before);
}

fn a_backup_holds_every_kind_of_object() {
    let (server, machine) = (Server::start_in(old_warehouse(2), &[]), tempfile::tempdir().unwrap());
    let backup =
        skep().arg("backup").arg(machine.path().join("warehouse")).current_dir(server.home()).output().unwrap();
    assert!(backup.status.success(), "{}", String::from_utf8_lossy(&backup.stderr));
    drop(server);
    check_contents(machine.path(), 2);
    let restored = Server::start_in(machine, &[]);
    assert_eq!(restored.connect_as("viewer:wax").unwrap().run("SELECT count(*) FROM farm.harvests"), ["4"]);
}

fn the_release_archive_runs_the_tour_outside_the_checkout() {
    let folder = tempfile::tempdir().unwrap();
    // The real binary is too large to pack in a test, so this stands in for it.
    let stand_in = folder.path().join("binary");
    let text = format!("#!/usr/bin/env bash\nexec -a skep '{}' \"$@\"\n", std::env::current_exe().unwrap().display());
    fs::write(&stand_in, text)
        .and_then(|()| fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)))
        .unwrap();
    let build = project_root().join("packaging/build");
    let archive = shell(folder.path(), &format!("'{}' --binary binary --output . archive", build.display()));
    let output = shell(
        folder.path(),
        &format!(
            "tar -xzf '{}'; cd skep-*/; test -s LICENSE -a -s skep.service
             sed 's/^# \"/\"/' skep.toml > all.toml; ./skep sql --config all.toml -e 'SELECT 1' 2>&1
             ./skep sql --config skep.toml -f examples/tour.hql",
            archive.trim()
        ),
    );
    assert!(output.starts_with("1\nJan\tPL\t50\t2732.5\n"), "{output}");
}

scenarios![
    a_warehouse_in_the_first_format_opens_whole,
    a_warehouse_in_the_second_format_opens_whole,
    a_catalog_from_a_newer_skep_is_refused_untouched,
    a_backup_holds_every_kind_of_object,
    the_release_archive_runs_the_tour_outside_the_checkout,
];
