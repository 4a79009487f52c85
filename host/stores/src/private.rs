//! Files and folders that only their owner can read, and whose names survive a power failure.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{ErrorKind, Result};
use std::path::Path;

/// Options with which a new file is private.
pub fn file_options() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Creates the folder and its missing parents.
pub fn create_folder(path: &Path) -> Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    let parent = path.parent().unwrap_or(Path::new(""));
    create_folder(parent)?;
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.create(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => sync_folder(parent),
    }
}

/// Makes the names in the folder durable.
pub fn sync_folder(path: &Path) -> Result<()> {
    // Windows cannot open a folder as a file, and journals names by itself.
    if cfg!(windows) {
        return Ok(());
    }
    File::open(Path::new(".").join(path))?.sync_all()
}

/// Whether nobody but this user can have written the file.
#[cfg(unix)]
pub fn is_own(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` takes nothing and cannot fail.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

/// Whether nobody but this user can have written the file. The user's local application folder is private already.
#[cfg(not(unix))]
pub fn is_own(_: &Metadata) -> bool {
    true
}
