//! Hive's options, in Hive's spelling. The comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::exit;

use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, Parser};

use crate::arguments::{Given, Target, VERSION};

/// The options in these come before those of the command line.
const OPTION_VARIABLES: [&str; 2] = ["SKEP_OPTS", "HIVE_OPTS"];

/// Hive's statuses for options that it does not know, and for those that leave it nothing to run.
const UNKNOWN_OPTION: i32 = 1;
const USAGE: i32 = 2;

/// Hive's own command. SKEP_OPTS in the environment may hold more options, so that no script has to change.
#[derive(Parser)]
#[command(name = "hive", version = VERSION, disable_help_flag = true, args_override_self = true)]
pub struct Hive {
    /// The statements to run
    #[arg(short, value_name = "SQL", allow_hyphen_values = true)]
    pub execute: Vec<String>,
    /// A file of statements
    #[arg(short, value_name = "FILE")]
    pub file: Vec<PathBuf>,
    /// A file to run first, in place of .hiverc
    #[arg(short, value_name = "FILE")]
    pub init: Vec<PathBuf>,
    /// The database to use
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,
    /// Print nothing but results, warnings and errors
    #[arg(short = 'S', long)]
    pub silent: bool,
    /// Print each statement before it runs
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub given: Given,
    #[command(flatten)]
    pub target: Target,
    /// Print help
    #[arg(short = 'H', long, action = ArgAction::Help)]
    help: Option<bool>,
    #[arg(long, hide = true, value_parser = ["cli"])]
    service: Option<String>,
    #[arg(hide = true)]
    pub ignored: Vec<String>,
}

impl Hive {
    /// Ends the process if they are wrong, or ask for help.
    pub fn of_words(given: &[OsString]) -> Self {
        let words = OPTION_VARIABLES.into_iter().flat_map(words_in).chain(given.iter().cloned());
        match Self::try_parse_from(["hive".into()].into_iter().chain(respelled(words))) {
            Ok(arguments) if arguments.execute.len() + arguments.file.len() > 1 => {
                eprintln!("error: give -e or -f, and only once");
                exit(USAGE)
            }
            Ok(arguments) => arguments,
            Err(error) => {
                let _ = error.print();
                exit(match error.kind() {
                    ErrorKind::DisplayHelp if given != ["--help"] => USAGE,
                    ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => 0,
                    _ => UNKNOWN_OPTION,
                })
            }
        }
    }
}

fn words_in(variable: &str) -> Vec<OsString> {
    let value = std::env::var_os(variable).unwrap_or_default();
    let Some(words) = value.to_str().and_then(shlex::split) else {
        eprintln!("error: {variable} has a quote that is not closed, or is not UTF-8");
        exit(UNKNOWN_OPTION)
    };
    words.into_iter().map(OsString::from).collect()
}

/// Hive takes a long option after one dash, and an assignment as `K=V`, as two words, or as `K` for `K=true`.
fn respelled(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let command = Hive::command();
    let is_long = |name: &str| name == "version" || command.get_arguments().any(|it| it.get_long() == Some(name));
    let (mut words, mut respelled) = (words.peekable(), Vec::new());
    while let Some(word) = words.next() {
        let option = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default().to_owned();
        let has_one_dash = option.split('=').next().is_some_and(is_long);
        respelled.push(if has_one_dash { format!("--{option}").into() } else { word });
        match option.trim_start_matches('-') {
            "e" => respelled.extend(words.next()),
            "d" | "define" | "hivevar" | "hiveconf" => {
                let is_bare = |word: &OsString| word.to_str().is_some_and(|word| !word.starts_with('-'));
                if let Some(mut name) = words.next_if(|word| is_bare(word) && !word.as_encoded_bytes().contains(&b'='))
                {
                    name.push("=");
                    name.push(words.next_if(is_bare).unwrap_or_else(|| "true".into()));
                    respelled.push(name);
                }
            }
            _ => {}
        }
    }
    respelled
}
