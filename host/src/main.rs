//! The `turnlog` binary: a command line and an HTTP server around the core.

mod args;
mod calendar;
mod cli;
mod driver;
mod endpoint;
mod engine;
mod folders;
mod interrupts;
mod results;
mod serve;

/// For help, completions and OpenAPI.
const DIALECTS: [&str; 5] = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk"];

fn main() -> anyhow::Result<std::process::ExitCode> {
    let cli = cli::parse();
    let runtime = tokio::runtime::Runtime::new()?;
    let code = runtime.block_on(cli::run(cli));
    // A read of standard input cannot be cancelled, so waiting for it could take for ever.
    runtime.shutdown_background();
    Ok(code)
}
