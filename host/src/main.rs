//! The `turnlog` binary: a command line and an HTTP server, built on the library's public interface.

mod cli;
mod serve;

fn main() -> anyhow::Result<std::process::ExitCode> {
    let cli = cli::parse();
    let runtime = tokio::runtime::Runtime::new()?;
    let exit_wait = cli.exit_wait();
    let code = runtime.block_on(cli::run(cli));
    // The last task to go closes the store, and only then is an SQLite database one whole file.
    runtime.shutdown_timeout(exit_wait);
    Ok(code)
}
