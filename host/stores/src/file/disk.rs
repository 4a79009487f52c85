//! Steps on the file system that other processes may take at the same time.

use std::fs::{self, DirEntry, File};
use std::io::{Error, ErrorKind, Result, Write};
use std::path::Path;

use crate::private;

const STAGE_ATTEMPTS_MAX: u32 = 100;

/// `None` for a file that is not there.
pub fn if_present<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    Ok(if_present(fs::read_dir(folder).and_then(Iterator::collect))?.unwrap_or_default())
}

pub fn open_to_append(path: &Path) -> Result<Option<File>> {
    if_present(File::options().read(true).append(true).open(path))
}

/// Whether a hard link failed because the file system has none.
pub fn lacks_links(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported)
}

pub fn write_new(path: &Path, bytes: &[u8], sync: bool) -> Result<()> {
    let mut file = private::file_options().write(true).create_new(true).open(path)?;
    file.write_all(bytes)?;
    if sync { file.sync_data() } else { Ok(()) }
}

/// Writes `bytes` to a temporary file in `folder`, for `publish` to give it its name.
pub fn stage(folder: &Path, bytes: &[u8], sync: bool, publish: impl Fn(&Path) -> Result<()>) -> Result<()> {
    let mut attempts = 1;
    loop {
        let path = folder.join(format!("{:x}.tmp", fastrand::u64(..)));
        let outcome =
            private::create_folder(folder).and_then(|()| write_new(&path, bytes, sync)).and_then(|()| publish(&path));
        let _ = fs::remove_file(&path);
        match outcome {
            // Each process that ends a delete or a replacement may take the file or the folder away.
            Err(error) if error.kind() == ErrorKind::NotFound && attempts < STAGE_ATTEMPTS_MAX => attempts += 1,
            outcome => return outcome,
        }
    }
}
