//! Where this user's files go.

use std::env;
use std::path::PathBuf;

use etcetera::base_strategy::{Apple, BaseStrategy, Xdg};

/// Holds the default store.
pub fn data() -> Option<PathBuf> {
    own_folder("XDG_DATA_HOME", || Some(platform()?.data_dir()))
}

/// Holds what can be made again.
#[cfg(feature = "sandbox")]
pub fn cache() -> Option<PathBuf> {
    own_folder("XDG_CACHE_HOME", || Some(platform()?.cache_dir()))
}

/// Holds what belongs to this machine alone. macOS has no folder for that, so there it lies with the data.
pub fn state() -> Option<PathBuf> {
    own_folder("XDG_STATE_HOME", || platform().map(|platform| platform.state_dir().unwrap_or(platform.data_dir())))
}

/// Holds what the user writes. On macOS too that is `~/.config`, as for most command-line tools.
pub fn config() -> Option<PathBuf> {
    own_folder("XDG_CONFIG_HOME", || Some(Xdg::new().ok()?.config_dir()))
}

/// The XDG variable counts on every system, and even with no home folder. Windows has everything in `LOCALAPPDATA`.
fn own_folder(variable: &str, default: impl FnOnce() -> Option<PathBuf>) -> Option<PathBuf> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute(variable).or_else(|| absolute("LOCALAPPDATA")).or_else(default)?.join("turnlog"))
}

fn platform() -> Option<Box<dyn BaseStrategy>> {
    Some(if cfg!(target_os = "macos") { Box::new(Apple::new().ok()?) } else { Box::new(Xdg::new().ok()?) })
}
