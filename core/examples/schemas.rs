//! Prints the API's JSON Schemas, for scripts/types.mjs.

fn main() -> serde_json::Result<()> {
    serde_json::to_writer(std::io::stdout().lock(), &turnlog_core::api::schemas())
}
