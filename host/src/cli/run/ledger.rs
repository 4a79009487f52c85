//! The ledger of the agents' sessions that this machine started, and a lock file for each thread and session that is
//! being run. The core decides from them what may be resumed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use turnlog_stores::private;
use xxhash_rust::xxh3::xxh3_128;

use crate::cli::folders;

const FILE: &str = "ledger.json";
const SESSION_SUFFIX: &str = ".session";
const THREAD_SUFFIX: &str = ".thread";
/// The ledger keeps 500 sessions, which take a fraction of this.
const BYTES_MAX: u64 = 1 << 20;

pub struct Ledger {
    folder: PathBuf,
}

/// A lock that is released when this is dropped, or when the process dies.
pub struct Claim {
    _locked: Option<File>,
}

impl Ledger {
    pub fn of_this_user() -> Result<Self> {
        Ok(Self { folder: folders::state().context("There is no home folder for the ledger")?.join("agents") })
    }

    /// Nothing, if the file is missing or unreadable, or if another user could have written it.
    pub fn read(&self) -> String {
        let path = self.folder.join(FILE);
        let is_sound =
            fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= BYTES_MAX && private::is_own(&file));
        is_sound.then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default()
    }

    /// Replaces the text by what `change` makes of it, while other runs wait. Readers see the old text or the new.
    pub async fn update(&self, change: impl AsyncFnOnce(String) -> Result<String>) -> Result<()> {
        let context = || format!("Cannot write the ledger in {}", self.folder.display());
        let _lock = tokio::task::block_in_place(|| self.lock()).with_context(context)?;
        let text = change(self.read()).await?;
        tokio::task::block_in_place(|| self.replace(&text)).with_context(context)
    }

    /// None if another run has it.
    pub fn claim_thread(&self, log_id: &str) -> Option<Claim> {
        // A log's id comes from the store, and could be any text.
        self.claim(&format!("{:032x}{THREAD_SUFFIX}", xxh3_128(log_id.as_bytes())))
    }

    pub fn claim_session(&self, id: &str) -> Option<Claim> {
        self.claim(&format!("{id}{SESSION_SUFFIX}"))
    }

    fn claim(&self, name: &str) -> Option<Claim> {
        let locked = tokio::task::block_in_place(|| {
            let _turn = self.lock().map_err(TryLockError::Error)?;
            let file = self.open(name).map_err(TryLockError::Error)?;
            file.try_lock().map(|()| file)
        });
        match locked {
            Err(TryLockError::WouldBlock) => None,
            // A folder that cannot be written stops no run. `update` reports it.
            locked => Some(Claim { _locked: locked.ok() }),
        }
    }

    /// The sessions that are claimed. The files of claims that have ended are removed on the way.
    pub fn running(&self) -> Vec<String> {
        let (_turn, mut ids) = (tokio::task::block_in_place(|| self.lock()), Vec::new());
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(SESSION_SUFFIX) || name.ends_with(THREAD_SUFFIX) {
                match self.open(&name).map(|file| file.try_lock()) {
                    Ok(Err(TryLockError::WouldBlock)) => {
                        ids.extend(name.strip_suffix(SESSION_SUFFIX).map(String::from))
                    }
                    _ => drop(fs::remove_file(entry.path())),
                }
            }
        }
        ids
    }

    fn open(&self, name: &str) -> io::Result<File> {
        private::file_options().write(true).create(true).truncate(false).open(self.folder.join(name))
    }

    /// Waits for this run's turn to change the folder.
    fn lock(&self) -> io::Result<File> {
        private::create_folder(&self.folder)?;
        #[cfg(unix)]
        fs::set_permissions(&self.folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let lock = self.open("lock")?;
        lock.lock()?;
        Ok(lock)
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        let staged = self.folder.join("draft");
        // A run that was killed may have left the file behind.
        let _ = fs::remove_file(&staged);
        let mut file = private::file_options().write(true).create_new(true).open(&staged)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(staged, self.folder.join(FILE))?;
        private::sync_folder(&self.folder)
    }
}
