//! Conversations on their way in and out: `import`, `export` and `check`.

mod check;
mod contents;
pub mod copy;
mod counts;
mod destination;
mod doubts;
mod existing;
mod export;
mod findings;
mod formats;
mod import;
mod input;
mod paths;
mod records;
mod restore;
mod screening;
mod source;

pub use check::{Checked, Location, NeededRepair, ProviderCheck, check_input, check_session};
pub use counts::ImportCounts;
pub use export::{Exported, export};
pub use formats::request::read_tools;
pub use formats::{ImportFormat, agent_stream, kept_changes};
pub use import::{Imported, import, read_only};
pub use input::Decoder;
