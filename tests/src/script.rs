//! Runs one script on a new server, and compares what it gave with what is recorded in it.
//!
//! Each statement ends its line, and its output follows in lines that begin `-->`. Rows are sorted unless the
//! statement orders them. `${hivevar:tmp}` is the server's working folder, and `${hivevar:data}` is `tests/data`.
//! Comments before a statement can direct the run:
//!
//! | Comment | Effect |
//! |---|---|
//! | `-- @columns` | Also record the result's names and types |
//! | `-- @unsorted` | Keep the order of the rows |
//! | `-- @postgres_text` | HiveServer2's protocol spells these values otherwise, so they are not compared there |
//! | `-- @session user[:password]` | Go on in that user's session, which is opened on first use |
//! | `-- @restart` | Kill the server, and start it again |
//! | `-- @flags --allow-transform` | Anywhere in the script: more options for the server |
//! | `-- @views` | Also record what becomes of each materialized view. A query must give the same without them |
//! | `-- @file name` | Write the `--|` lines that follow to that file in the working folder |
//! | `--| text` | Without `@file`, a line of data for COPY FROM STDIN. `<TAB>` and `<CR>` stand for those characters |

use std::collections::HashMap;
use std::path::Path;

use libtest_mimic::Failed;
use serde_json::Value;
use skep_cli::client::Column;
use skep_syntax::Quoting;

use crate::server::{Answer, ON_WORKERS, Server, Session};
use crate::{difference, expect_file, project_root};

pub const OUTPUT: &str = "-->";

/// A session of either protocol.
pub trait Speaker {
    fn connect(server: &Server, login: &str) -> Self;

    fn quoting(&self) -> Quoting;

    /// Runs a statement, and gives its output.
    fn output(&mut self, step: &Step) -> String;
}

pub struct Step<'a> {
    pub sql: &'a str,
    /// For COPY FROM STDIN.
    data: &'a str,
    pub sorts_rows: bool,
    shows_columns: bool,
}

impl<'a> Step<'a> {
    fn plain(sql: &'a str) -> Self {
        Self { sql, data: "", sorts_rows: false, shows_columns: false }
    }
}

impl Speaker for Session {
    fn connect(server: &Server, login: &str) -> Self {
        server.connect_as(login).unwrap()
    }

    fn quoting(&self) -> Quoting {
        self.0.quoting()
    }

    fn output(&mut self, step: &Step) -> String {
        let mut answer = self.ask(step.sql, step.data.as_bytes());
        if step.sorts_rows {
            answer.rows.sort();
        }
        render(&answer, step.sql, step.shows_columns)
    }
}

pub fn check(path: &Path) -> Result<(), Failed> {
    expect_file(path, &output_of::<Session>(&std::fs::read_to_string(path)?, &[]))
}

/// Workers must change nothing but the plans.
pub fn check_on_workers(path: &Path) -> Result<(), Failed> {
    let recorded = std::fs::read_to_string(path)?;
    let actual = output_of::<Session>(&recorded, &ON_WORKERS);
    let [recorded, actual] = [recorded, actual].map(|script| without_output_of(&["EXPLAIN"], &script));
    if recorded == actual { Ok(()) } else { Err(difference(&recorded, &actual).into()) }
}

/// Drops the output of the statements that have a line with one of these starts.
pub fn without_output_of(starts: &[&str], script: &str) -> String {
    let (mut is_chosen, mut was_output) = (false, false);
    let keep = |line: &&str| {
        let is_output = line.starts_with(OUTPUT);
        is_chosen = starts.iter().any(|start| line.starts_with(start)) || is_chosen && (is_output || !was_output);
        was_output = is_output;
        !(is_chosen && is_output)
    };
    script.split_inclusive('\n').filter(keep).collect()
}

/// The script, with what it gives now in place of what is recorded.
pub fn output_of<S: Speaker>(recorded: &str, flags: &[&str]) -> String {
    let source: String = recorded.split_inclusive('\n').filter(|line| !line.starts_with(OUTPUT)).collect();
    let mut run = Run::<S>::new(&source, flags);
    let (mut actual, mut rest) = (String::new(), source.as_str());
    while let Some(piece) = skep_syntax::split(rest, run.session().quoting()).next() {
        let end = piece.offset + piece.text.len();
        let end = end + rest[end..].find('\n').map_or(rest.len() - end, |newline| newline + 1);
        let is_alone = skep_syntax::split(&rest[..end], run.session().quoting()).count() == 1;
        assert!(is_alone, "another statement follows on the same line as {}", piece.text);
        actual += &rest[..end];
        for line in run.statement(&rest[..piece.offset], piece.text).lines() {
            actual += format!("{OUTPUT} {line}").trim_end();
            actual.push('\n');
        }
        rest = &rest[end..];
    }
    actual + rest
}

struct Run<S> {
    server: Server,
    sessions: HashMap<String, S>,
    login: String,
}

impl<S: Speaker> Run<S> {
    fn new(source: &str, more_flags: &[&str]) -> Self {
        let data = project_root().join("tests/data").display().to_string();
        let home = tempfile::tempdir().unwrap();
        let variables = [format!("hivevar:data={data}"), format!("hivevar:tmp={}", home.path().display())];
        let mut flags = vec!["--allow-path", ".", "--hiveconf", &variables[0], "--hiveconf", &variables[1]];
        flags.extend(Path::new(&data).exists().then_some(["--allow-path", &data]).into_iter().flatten());
        flags.extend(source.lines().filter_map(|line| line.strip_prefix("-- @flags")).flat_map(str::split_whitespace));
        flags.extend(more_flags);
        Self { server: Server::start_in(home, &flags), sessions: HashMap::new(), login: "tester".into() }
    }

    fn session(&mut self) -> &mut S {
        self.sessions.entry(self.login.clone()).or_insert_with(|| S::connect(&self.server, &self.login))
    }

    /// Follows the comments before a statement, runs it, and gives its output.
    fn statement(&mut self, comments: &str, sql: &str) -> String {
        let mut data: Vec<(Option<&str>, String)> = vec![(None, String::new())];
        for line in comments.lines() {
            if let (Some(text), Some((_, data))) = (line.strip_prefix("--|"), data.last_mut()) {
                *data += &(text.strip_prefix(' ').unwrap_or(text).replace("<TAB>", "\t").replace("<CR>", "\r") + "\n");
            }
            match line.strip_prefix("-- @").map(|directive| directive.split_once(' ').unwrap_or((directive, ""))) {
                Some(("session", login)) => self.login = login.to_owned(),
                Some(("file", name)) => data.push((Some(name), String::new())),
                Some(("restart", _)) => {
                    self.server.restart();
                    self.sessions.clear();
                }
                Some(("columns" | "unsorted" | "flags" | "postgres_text" | "views", _)) | None => {}
                Some((other, _)) => panic!("unknown directive @{other}"),
            }
        }
        for (path, text) in data.iter().filter_map(|(name, text)| Some((self.server.home().join((*name)?), text))) {
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
        }
        let sorts_rows = !comments.contains("-- @unsorted") && has_open_order(sql);
        let step = Step { sql, data: &data[0].1, sorts_rows, shows_columns: comments.contains("-- @columns") };
        let output =
            if comments.contains("-- @views") { self.with_verdicts(&step) } else { self.session().output(&step) };
        output
            .replace(self.server.home().to_str().unwrap(), "$TMP")
            .replace(project_root().to_str().unwrap(), "$PROJECT")
    }

    fn with_verdicts(&mut self, step: &Step) -> String {
        let session = self.session();
        let plan = session.output(&Step::plain(&format!("EXPLAIN FORMATTED {}", step.sql)));
        let plan: Value = serde_json::from_str(&plan).unwrap_or_else(|_| panic!("{}\n{plan}", step.sql));
        let verdict = |note: &Value| match (note["view"].as_str().unwrap(), note["reason"].as_str()) {
            (view, None) => format!("VIEW {view} is used\n"),
            (view, Some(reason)) => format!("VIEW {view} is not: {reason}\n"),
        };
        let verdicts: String = plan["materialized_views"].as_array().into_iter().flatten().map(verdict).collect();
        let output = session.output(step);
        if verdicts.contains("is used\n") && ["SELECT", "WITH"].iter().any(|start| step.sql.starts_with(start)) {
            session.output(&Step::plain("SET hive.materializedview.rewriting=false"));
            assert_eq!(session.output(step), output, "{}", step.sql);
            session.output(&Step::plain("SET hive.materializedview.rewriting=true"));
        }
        output + &verdicts
    }
}

/// Whether this is a query with no ordering outside parentheses.
fn has_open_order(sql: &str) -> bool {
    let mut depth = 0;
    let outermost = sql.to_lowercase().replace(
        |next| {
            depth += i32::from(next == '(') - i32::from(next == ')');
            depth > 0
        },
        " ",
    );
    let words: Vec<_> = outermost.split_whitespace().collect();
    words.first().is_some_and(|first| ["select", "with", "from", ")"].contains(first))
        && !words.windows(2).any(|pair| matches!(pair, ["order" | "sort" | "cluster", "by"]))
}

fn render(answer: &Answer, sql: &str, with_columns: bool) -> String {
    let mut lines: Vec<_> = answer.notices.iter().map(ToString::to_string).collect();
    if with_columns {
        lines.push(answer.columns.iter().map(describe).collect::<Vec<_>>().join(" | "));
    }
    lines.extend(answer.rows.iter().map(|row| row.join(" | ")));
    lines.extend(String::from_utf8_lossy(&answer.data).lines().map(|line| line.replace('\t', "<TAB>")));
    if let Some(error) = &answer.error {
        lines.push(error.to_string());
        let place = error.position.map(|position| {
            sql.chars().skip(position - 1).take_while(|next| *next != '\n').take(30).collect::<String>()
        });
        lines.extend(place.map(|place| format!("AT: {place}")));
    } else if !answer.columns.is_empty() && answer.rows.is_empty() {
        lines.push("(no rows)".into());
    } else if answer.columns.is_empty() && answer.tag.ends_with(|last: char| last.is_ascii_digit()) {
        lines.push(answer.tag.clone());
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn describe(Column { name, ty, type_modifier }: &Column) -> String {
    match (ty.name(), type_modifier - 4) {
        (_, ..0) => format!("{name} {ty}"),
        ("numeric", shape) => format!("{name} {ty}({},{})", shape >> 16, shape & 0xffff),
        (_, length) => format!("{name} {ty}({length})"),
    }
}
