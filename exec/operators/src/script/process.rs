//! Starts a TRANSFORM's program, and reports how it ended.

use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use skep_common::{Error, Result, SqlState};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

/// The server's other variables may hold keys.
const INHERITED_VARIABLES: [&str; 6] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR"];

/// How much of the end of a program's standard error is kept for the report.
const STDERR_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Program {
    /// The program and its arguments. It is never empty.
    pub command: Vec<String>,
    /// These are linked into a new folder, in which the program runs.
    pub files: Vec<PathBuf>,
}

/// Dropping it before it has ended kills the program, and all that the program has started.
pub struct Process<'p> {
    program: &'p Program,
    child: Child,
    _folder: TempDir,
}

impl Program {
    pub(super) fn start(&self) -> Result<(Process<'_>, ChildStdin, ChildStdout)> {
        let folder = TempDir::with_prefix("skep-transform-")?;
        for (file, name) in self.files.iter().filter_map(|file| Some((file, file.file_name()?))) {
            std::os::unix::fs::symlink(file, folder.path().join(name))?;
        }
        let added = Some(folder.path().join(&self.command[0])).filter(|path| path.exists());
        let mut child = Command::new(added.unwrap_or_else(|| self.command[0].clone().into()))
            .args(&self.command[1..])
            .current_dir(folder.path())
            .env_clear()
            .envs(INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| {
                Error::new(SqlState::EXTERNAL_ROUTINE_EXCEPTION, format!("could not start {self}: {cause}"))
                    .with_hint("It must be an executable on the server's PATH, or one named by ADD FILE.")
            })?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| Error::internal("a program has no pipes"))?;
        Ok((Process { program: self, child, _folder: folder }, stdin, stdout))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the program \"{}\"", self.command.join(" "))
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        // It has an id only until it has been waited for, and so long nothing else can have that id.
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

impl Process<'_> {
    /// Waits for the program to end well.
    pub async fn finish(mut self) -> Result<()> {
        let mut said = Vec::new();
        if let Some(mut stderr) = self.child.stderr.take() {
            while stderr.read_buf(&mut said).await? > 0 {
                said.drain(..said.len().saturating_sub(STDERR_BYTES));
            }
        }
        let status = self.child.wait().await?;
        if status.success() {
            return Ok(());
        }
        let error = Error::new(SqlState::EXTERNAL_ROUTINE_EXCEPTION, format!("{} failed with {status}", self.program));
        let said = String::from_utf8_lossy(&said).replace('\0', "");
        Err(if said.trim().is_empty() { error } else { error.with_detail(said.trim_end()) })
    }
}
