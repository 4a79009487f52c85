//! The list of commands. Drivers, the CLI and the server know operations by these alone.

mod set_title;

pub use set_title::*;

use super::dispatch::{Listed, on_session};

pub(super) const COMMANDS: &[Listed] = &[
    // Writing.
    on_session::<SetTitle>(),
    // Requests and responses.

    // Tools.

    // Sub-agents.

    // Reading.

    // Opening and closing.

    // Whole sessions.

    // Agent programs.
];
