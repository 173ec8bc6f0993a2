//! Names the build after its sources, so that a server and a worker can tell whether they are the same program, and
//! after its commit, for `skep --version`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::process::Command;

const ROOT: &str = "../..";
const SOURCES: [&str; 8] = ["Cargo.lock", "Cargo.toml", "catalog", "common", "conf", "exec", "planner", "server"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in SOURCES {
        let path = Path::new(ROOT).join(source);
        println!("cargo::rerun-if-changed={}", path.display());
        hash_sources(&path, &mut hasher)?;
    }
    let build = format!("{:016x}", hasher.finish());
    println!("cargo::rustc-env=SKEP_BUILD={build}");

    // Whoever builds from a copy of the sources, as the Dockerfile does, can still say which commit they are.
    println!("cargo::rerun-if-env-changed=SKEP_COMMIT");
    let given = std::env::var("SKEP_COMMIT").ok().filter(|commit| !commit.is_empty());
    let origin = match given.or_else(checked_out_commit) {
        Some(commit) => format!("commit {commit}"),
        None => format!("unknown commit, sources {build}"),
    };
    println!("cargo::rustc-env=SKEP_ORIGIN={origin}");
    Ok(())
}

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| hash_sources(entry, hasher))?;
    } else if path.extension().is_some_and(|extension| ["rs", "toml", "lock"].iter().any(|kind| extension == *kind)) {
        std::fs::read(path)?.hash(hasher);
    }
    Ok(())
}

fn checked_out_commit() -> Option<String> {
    let commit = git(&["rev-parse", "--short=12", "HEAD"])?;
    watch_head();
    let changes = git(&[&["status", "--porcelain", "--"], &SOURCES[..]].concat())?;
    Some(if changes.is_empty() { commit } else { format!("{commit}, modified") })
}

/// Has cargo run this again after a commit or a checkout, but not after a fetch or another worktree's commit.
fn watch_head() {
    let branch = git(&["symbolic-ref", "--quiet", "HEAD"]);
    // A branch that git has packed has no file of its own, but a commit to it still adds to the log.
    for name in ["HEAD", "logs/HEAD", "reftable"].into_iter().chain(branch.as_deref()) {
        let path = git(&["rev-parse", "--git-path", name]).map(|path| Path::new(ROOT).join(path));
        // Cargo takes a missing file to have changed at every build.
        if let Some(path) = path.filter(|path| path.exists()) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
    }
}

/// Naming `.git` keeps git from answering for another project's repository that holds a copy of these sources.
fn git(arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    let output = command.current_dir(ROOT).args(["--git-dir=.git", "--no-optional-locks"]).args(arguments).output();
    let output = output.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
