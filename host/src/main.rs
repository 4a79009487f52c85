//! The `turnlog` binary: a command line and an HTTP server, built on the library's public interface.

mod cli;
mod serve;

fn main() -> anyhow::Result<std::process::ExitCode> {
    let cli = cli::parse();
    let runtime = tokio::runtime::Runtime::new()?;
    let code = runtime.block_on(cli::run(cli));
    // A read of standard input cannot be cancelled, so waiting for it could take for ever.
    runtime.shutdown_background();
    Ok(code)
}
