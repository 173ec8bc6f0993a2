//! The `skep` binary.

fn main() -> std::process::ExitCode {
    skep_cli::main()
}
