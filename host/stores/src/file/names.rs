//! Where a session's files are. Any address is safe on any file system.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use turnlog_core::Address;

pub const LOG_SUFFIX: &str = ".jsonl";
const VALUES_SUFFIX: &str = ".values";
pub const TENANT_PREFIX: &str = "tenant=";
pub const WORKSPACE_PREFIX: &str = "workspace=";
/// Ends the name that a deleted log has until its values are gone. The rest is its path, with commas.
pub const DELETED_SUFFIX: &str = ".turnlog-deleted";

pub struct Paths {
    pub folder: PathBuf,
    pub log: PathBuf,
    pub values: PathBuf,
}

impl Paths {
    pub fn new(root: &Path, address: &Address) -> Self {
        let folder = scope_folder(root, address.tenant.as_deref(), address.workspace.as_deref());
        Self::of_stem(folder, &safe_name(&address.thread))
    }

    pub fn of_stem(folder: PathBuf, stem: &str) -> Self {
        let [log, values] = [LOG_SUFFIX, VALUES_SUFFIX].map(|suffix| folder.join(format!("{stem}{suffix}")));
        Self { folder, log, values }
    }

    pub fn plan(&self, log_id: &str, token: &str) -> PathBuf {
        self.value(log_id, &format!("{token}.plan"))
    }

    pub fn next(&self, log_id: &str, token: &str) -> PathBuf {
        self.value(log_id, &format!("{token}.next"))
    }

    pub fn value(&self, log_id: &str, name: &str) -> PathBuf {
        self.values.join(value_prefix(log_id) + name)
    }
}

/// The log's id is in each value's name, so that a late write for a deleted log never reaches its successor.
pub fn value_prefix(log_id: &str) -> String {
    safe_name(log_id) + "."
}

pub fn scope_folder(root: &Path, tenant: Option<&str>, workspace: Option<&str>) -> PathBuf {
    let mut folder = root.to_owned();
    folder.extend(tenant.map(|tenant| format!("{TENANT_PREFIX}{}", safe_name(tenant))));
    folder.extend(workspace.map(|workspace| format!("{WORKSPACE_PREFIX}{}", safe_name(workspace))));
    folder
}

/// Differs for different texts even where case is ignored.
pub fn safe_name(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let words: Vec<_> =
        text.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let digest = format!("{:x}", Sha256::digest(text));
    format!("{:.24}+{digest:.32}", words.join("-").to_ascii_lowercase())
}

fn is_plain(text: &str) -> bool {
    let is_device = matches!(
        text.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    );
    (1..=64).contains(&text.len())
        && !is_device
        && !text.starts_with(['_', '-'])
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}
