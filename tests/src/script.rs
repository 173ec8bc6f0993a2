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
//! | `-- @session user[:password]` | Go on in that user's session, which is opened on first use |
//! | `-- @restart` | Kill the server, and start it again |
//! | `-- @flags --allow-transform` | Anywhere in the script: more options for the server |
//! | `-- @file name` | Write the `--|` lines that follow to that file in the working folder |
//! | `--| text` | Without `@file`, a line of data for COPY FROM STDIN. `<TAB>` and `<CR>` stand for those characters |

use std::collections::HashMap;
use std::path::Path;

use libtest_mimic::Failed;
use skep_cli::client::Column;

use crate::server::{Answer, ON_WORKERS, Server, Session};
use crate::{difference, expect_file, project_root};

const OUTPUT: &str = "-->";

pub fn check(path: &Path) -> Result<(), Failed> {
    expect_file(path, &output_of(&std::fs::read_to_string(path)?, &[]))
}

/// Workers must change nothing but the plans.
pub fn check_on_workers(path: &Path) -> Result<(), Failed> {
    let recorded = std::fs::read_to_string(path)?;
    let (recorded, actual) = (without_plans(&recorded), without_plans(&output_of(&recorded, &ON_WORKERS)));
    if recorded == actual { Ok(()) } else { Err(difference(&recorded, &actual).into()) }
}

fn without_plans(script: &str) -> String {
    let (mut is_plan, mut was_output) = (false, false);
    let keep = |line: &&str| {
        let is_output = line.starts_with(OUTPUT);
        is_plan = line.starts_with("EXPLAIN") || is_plan && (is_output || !was_output);
        was_output = is_output;
        !(is_plan && is_output)
    };
    script.split_inclusive('\n').filter(keep).collect()
}

/// The script, with what it gives now in place of what is recorded.
fn output_of(recorded: &str, flags: &[&str]) -> String {
    let source: String = recorded.split_inclusive('\n').filter(|line| !line.starts_with(OUTPUT)).collect();
    let mut run = Run::new(&source, flags);
    let (mut actual, mut rest) = (String::new(), source.as_str());
    while let Some(piece) = skep_syntax::split(rest, run.session().0.quoting()).next() {
        let end = piece.offset + piece.text.len();
        let end = end + rest[end..].find('\n').map_or(rest.len() - end, |newline| newline + 1);
        let is_alone = skep_syntax::split(&rest[..end], run.session().0.quoting()).count() == 1;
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

struct Run {
    server: Server,
    sessions: HashMap<String, Session>,
    login: String,
}

impl Run {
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

    fn session(&mut self) -> &mut Session {
        self.sessions.entry(self.login.clone()).or_insert_with(|| self.server.connect_as(&self.login).unwrap())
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
                Some(("columns" | "unsorted" | "flags", _)) | None => {}
                Some((other, _)) => panic!("unknown directive @{other}"),
            }
        }
        for (path, text) in data.iter().filter_map(|(name, text)| Some((self.server.home().join((*name)?), text))) {
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
        }
        let mut answer = self.session().ask(sql, data[0].1.as_bytes());
        if !comments.contains("-- @unsorted") && has_open_order(sql) {
            answer.rows.sort();
        }
        let output = render(&answer, sql, comments.contains("-- @columns"));
        output
            .replace(self.server.home().to_str().unwrap(), "$TMP")
            .replace(project_root().to_str().unwrap(), "$PROJECT")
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
