//! The built-in functions' declarations: their examples run, and the manual comes from them.

use std::fmt::Write;

use skep_common::Dialect;
use skep_functions::{EXAMPLE_TABLE, families};

use crate::server::Server;
use crate::{expect_file, project_root};

fn every_example_gives_its_result() {
    let server = Server::start();
    let mut session = server.connect();
    let mut wrong = Vec::new();
    for (dialect, name) in [(Dialect::Hive, "hive"), (Dialect::Postgres, "postgres")] {
        session.ask(&format!("SET skep.dialect={name}"), b"");
        for family in families(dialect) {
            for function in family.functions {
                let answer = session.ask(&function.example_query(family.kind), b"");
                let rows: Vec<_> = answer.rows.iter().map(|row| row.join(" ")).collect();
                let actual = answer.error.map_or(rows.join("; "), |error| error.to_string());
                if actual != function.result {
                    wrong.push(format!("{} gave {actual}, not {}", function.example, function.result));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn the_manual_is_current() {
    let introduction = format!(
        "# Functions\n\n\
         This page is generated from the functions' declarations, and a test runs every example.\n\
         `SHOW FUNCTIONS` and `DESCRIBE FUNCTION [EXTENDED] name` give the same text.\n\n\
         Unless its entry says otherwise, a scalar function gives NULL for a NULL argument, and an aggregate skips NULLs.\n\
         [Types](types.md) has the rules of conversion, and the patterns for dates. The examples use Hive's quoting and UTC.\n\
         Those of aggregate and window functions read these rows, and `;` separates the rows of a result:\n\n\
         ```sql\n{EXAMPLE_TABLE}\n```\n"
    );
    check_page("functions", introduction, Dialect::Hive);
    let introduction = "# PostgreSQL's functions\n\n\
         These take the place of [Hive's](functions.md) in the [postgres dialect](dialects.md), and all of Hive's others work there too.\n\
         In HiveQL, one of these is called by its name if Hive has none such, and always as `pg_catalog.name`.\n\
         The page is generated like that of Hive's functions, and its examples read the same rows.\n";
    check_page("postgres-functions", introduction.to_owned(), Dialect::Postgres);
}

fn check_page(name: &str, mut page: String, dialect: Dialect) {
    for family in families(dialect) {
        write!(page, "\n## {}\n\n| Function | Gives | Example | Result |\n|---|---|---|---|\n", family.title).unwrap();
        for function in family.functions {
            let names: Vec<_> =
                [&function.signature].into_iter().chain(function.aliases).map(|name| format!("`{name}`")).collect();
            let cells = [
                names.join(", "),
                function.description().into(),
                format!("`{}`", function.example),
                format!("`{}`", function.result),
            ];
            writeln!(page, "| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | ")).unwrap();
        }
    }
    expect_file(&project_root().join(format!("docs/{name}.md")), &page).unwrap();
}

scenarios![every_example_gives_its_result, the_manual_is_current];
