//! Where this user's files go.

use std::env;
use std::fs::Metadata;
use std::path::PathBuf;

/// Holds the default store.
pub fn data() -> Option<PathBuf> {
    let under_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    own_folder("XDG_DATA_HOME", under_home)
}

/// Holds what can be made again.
pub fn cache() -> Option<PathBuf> {
    own_folder("XDG_CACHE_HOME", if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" })
}

/// Holds what belongs to this machine alone.
pub fn state() -> Option<PathBuf> {
    own_folder("XDG_STATE_HOME", if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" })
}

/// Holds what the user writes.
pub fn config() -> Option<PathBuf> {
    own_folder("XDG_CONFIG_HOME", ".config")
}

fn own_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute(variable).or_else(|| absolute("LOCALAPPDATA"));
    Some(base.or_else(|| Some(env::home_dir()?.join(under_home)))?.join("turnlog"))
}

/// Whether nobody but this user can have written the file.
#[cfg(unix)]
pub fn is_own(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` takes nothing and cannot fail.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

/// The user's local application folder is private already.
#[cfg(not(unix))]
pub fn is_own(_: &Metadata) -> bool {
    true
}
