//! Conversations on their way in and out: `import`, `export` and `check`.

mod check;
mod counts;
mod earlier;
mod export;
mod findings;
mod formats;
mod import;
mod imported;
mod input;
mod paths;
mod records;
mod restore;
mod source;
mod writer;

pub use check::check;
pub use export::export;
pub use formats::pi_parts;
pub use import::import;
