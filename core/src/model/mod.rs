//! Plain typed data, which every layer above shares.

pub mod address;
pub mod calendar;
pub mod call;
pub mod catalog;
pub mod check;
pub mod compaction;
pub mod damage;
pub mod dialect;
pub mod event;
pub mod hash;
pub mod item;
pub mod message;
pub mod naming;
pub mod options;
pub mod passage;
pub mod prepared;
pub mod profile;
pub mod recovery;
pub mod refusal;
pub mod repair;
pub mod report;
pub mod request;
pub mod settings;
pub mod trace;
pub mod word;
pub mod written;
