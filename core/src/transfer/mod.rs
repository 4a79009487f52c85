//! Conversations on their way in and out: `import`, `export` and `check`.

mod check;
mod contents;
mod counts;
mod destination;
mod existing;
mod export;
mod findings;
mod formats;
mod import;
mod input;
mod paths;
mod records;
mod restore;
mod source;

pub use check::check;
pub use export::export;
pub use formats::pi_parts;
pub use import::import;
