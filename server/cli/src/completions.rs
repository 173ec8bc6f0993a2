//! `skep completions`: the script with which a shell completes skep's commands and options.

use std::io::{Write, stdout};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use skep_common::{Error, Result};

use crate::arguments::Arguments;

pub fn run(shell: Shell) -> Result<ExitCode> {
    // The library panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "skep", &mut script);
    stdout().write_all(&script).map_err(|cause| Error::io("could not print the completions", &cause))?;
    Ok(ExitCode::SUCCESS)
}
