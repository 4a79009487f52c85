//! Plain typed data, which every layer above shares.

pub mod address;
pub mod args;
pub mod calendar;
pub mod dialect;
pub mod error;
pub mod hash;
pub mod item;
pub mod message;
pub mod request;
pub mod settings;
pub mod word;
