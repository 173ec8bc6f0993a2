//! `skep sql`, and the options of `skep serve`.

use std::path::Path;
use std::process::Command;

use crate::project_root;
use crate::server::{Server, skep};

/// Whether it succeeded, its output and its messages.
fn sql(home: &Path, arguments: &[&str]) -> (bool, String, String) {
    let output = skep().arg("sql").args(arguments).current_dir(home).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn a_script_saved_on_windows_runs_with_its_variables() {
    let home = tempfile::tempdir().unwrap();
    let script = "\u{feff}-- it's a comment; really\r\nSELECT \"a\\\";b\" AS `x;y`, ${n} + 1 AS m, NULL AS z, true AS t;\r\n\r\n";
    std::fs::write(home.path().join("s.hql"), script).unwrap();
    let (succeeded, output, _) = sql(home.path(), &["-f", "s.hql", "--hivevar", "n=2", "--header"]);
    assert_eq!((succeeded, output.as_str()), (true, "x;y\tm\tz\tt\na\";b\t3\tNULL\ttrue\n"));
}

fn options_with_one_dash_work_or_fail() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("job.hql"), "SELECT '${hiveconf:dt}', ${n}").unwrap();
    let (succeeded, output, _) = sql(home.path(), &["-f", "job.hql", "-hiveconf", "dt=2024-06-01", "-hivevar=n=2"]);
    assert_eq!((succeeded, output.as_str()), (true, "2024-06-01\t2\n"));
    for wrong in
        [&["-f", "job.hql", "-hivconf", "dt=1"][..], &["-h", "localhost", "-f", "job.hql"], &["-f", "job.hql", "-h"]]
    {
        let (succeeded, output, _) = sql(home.path(), wrong);
        assert_eq!((succeeded, output.as_str()), (false, ""), "{wrong:?}");
    }
    for help in ["-h", "--help"] {
        let (succeeded, output, _) = sql(home.path(), &[help]);
        assert!(succeeded && output.contains("--hiveconf"));
    }
}

fn a_script_stops_at_its_first_error_and_names_the_line() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("s.hql"), "SELECT 1;\nSELECT\n  'é', lenght('a');\nSELECT 3;").unwrap();
    let message = "s.hql:3: ERROR 42883: function \"lenght\" does not exist\n\
                   LINE 3:   'é', lenght('a');\n               ^\nHINT: The closest name is \"length\".\n";
    assert_eq!(sql(home.path(), &["-f", "s.hql"]), (false, "1\n".into(), message.into()));
    std::fs::write(home.path().join("s.hql"), b"SELECT 1;\nSELECT 'caf\xe9'").unwrap();
    assert!(sql(home.path(), &["-f", "s.hql"]).2.contains("line 2 of s.hql is not UTF-8"));
}

fn a_server_takes_its_defaults_and_first_tables_from_files() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("skep.toml"), "hive.map.aggr = false\nhive.local.time.zone = 'Asia/Tokyo'")
        .unwrap();
    std::fs::write(home.path().join("init.hql"), "CREATE TABLE t AS SELECT 7 AS x").unwrap();
    let server =
        Server::start_in(home, &["--config", "skep.toml", "--hiveconf", "hive.map.aggr=true", "--init", "init.hql"]);
    let script = "SET hive.map.aggr; SHOW timezone; SELECT x FROM t";
    let (_, output, messages) = sql(server.home(), &["-e", script, "--connect", &format!("127.0.0.1:{}", server.port)]);
    assert_eq!(output, "hive.map.aggr=true\nAsia/Tokyo\n7\n", "{messages}");
    assert_eq!(server.connect().error("LOAD DATA LOCAL INPATH 'skep.toml' INTO TABLE t").state, "42501");
}

fn printed(arguments: &[&str]) -> String {
    let output = skep().args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn the_version_names_a_commit() {
    let version = printed(&["--version"]);
    let origin = version.strip_prefix(concat!("skep ", env!("CARGO_PKG_VERSION"), " (")).expect(&version);
    let git_knows = |commit: &str| {
        let mut git = Command::new("git");
        git.args(["--git-dir=.git", "cat-file", "commit", commit]).current_dir(project_root());
        git.output().is_ok_and(|output| output.status.success())
    };
    match origin.strip_prefix("commit ").and_then(|rest| rest.split([',', ')']).next()) {
        Some(commit) => assert!(option_env!("SKEP_COMMIT") == Some(commit) || git_knows(commit), "{version}"),
        None => assert!(origin.starts_with("unknown commit") && !git_knows("HEAD"), "{version}"),
    }
}

fn each_shell_gets_completions() {
    for (shell, option) in [("bash", "--memory-limit"), ("zsh", "--memory-limit=["), ("fish", "-l memory-limit")] {
        assert!(printed(&["completions", shell]).contains(option), "{shell}");
    }
    assert_eq!(skep().args(["completions", "csh"]).output().unwrap().status.code(), Some(2));
}

scenarios![
    the_version_names_a_commit,
    each_shell_gets_completions,
    a_script_saved_on_windows_runs_with_its_variables,
    options_with_one_dash_work_or_fail,
    a_script_stops_at_its_first_error_and_names_the_line,
    a_server_takes_its_defaults_and_first_tables_from_files,
];
