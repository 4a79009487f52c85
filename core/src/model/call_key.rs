//! The key under which a call may be made again.

use std::cell::{Cell, RefCell};

use sha2::{Digest, Sha256};

use super::check;
use crate::error::Result;
use crate::json::{Json, mismatch};
use crate::limits::ID_BYTES_MAX;

/// The option that holds a key.
pub const OPTION: &str = "idempotencyKey";
/// A driver adds these, and those that start with `$`. They may differ between two attempts at one call.
const DRIVER_FIELDS: [&str; 2] = ["limits", "functions"];
const ID_DIGITS: usize = 24;

/// One attempt at a call that has a key.
pub struct CallKey {
    pub text: String,
    pub command: &'static str,
    request: RefCell<Sha256>,
    /// The next batch is to hold the receipt.
    pub is_due: Cell<bool>,
}

impl CallKey {
    /// `options` are the call's others.
    pub fn new(given: &Json, command: &'static str, options: &Json) -> Result<Self> {
        let text = given.as_string().filter(|text| !text.is_empty() && !given.has_lone_surrogate());
        let text = text.ok_or_else(|| mismatch(OPTION, "well-formed, non-empty text", given))?;
        if text.len() > ID_BYTES_MAX {
            return Err(check::too_large("The idempotency key", text.len() as u64, ID_BYTES_MAX, "bytes", "Hash it"));
        }
        let mut request = Sha256::new().chain_update(&text).chain_update(command);
        let is_callers = |name: &str| !name.starts_with('$') && !DRIVER_FIELDS.contains(&name);
        // Each field is hashed by itself, so that their order does not count.
        let mut fields = [0; 32];
        for (name, value) in options.entries().filter(|(name, value)| is_callers(name) && !value.is_null()) {
            let field = Sha256::new().chain_update(&*name).chain_update(":").chain_update(value.raw()).finalize();
            fields.iter_mut().zip(field).for_each(|(all, own)| *all ^= own);
        }
        request.update(fields);
        Ok(Self { text, command, request: RefCell::new(request), is_due: Cell::new(true) })
    }

    /// Makes what the command reads a part of its request.
    pub fn add_input(&self, bytes: &[u8]) {
        self.request.borrow_mut().update(bytes);
    }

    /// Enough to notice a key that is used for another request. It outlives a redaction, so it has only 16 bits, and
    /// cannot be computed without the key, which is not stored.
    pub fn fingerprint(&self) -> u64 {
        let hash = self.request.borrow().clone().finalize();
        u16::from_be_bytes([hash[0], hash[1]]).into()
    }

    /// The id of its receipt. That differs from log to log, so the receipts that a fork copies mean nothing in it.
    pub fn receipt_id(&self, log_id: &str) -> String {
        let hash = format!("{:x}", Sha256::digest(format!("{log_id} {}", self.text)));
        format!("key-{}", &hash[..ID_DIGITS])
    }
}
