//! Everything that differs between providers.

pub mod dialect;
pub mod profile;
pub mod response;
