//! The bytes of a database, through SQLite's own handle. To close one of ours would drop the process's locks on the file.

use std::ffi::c_int;
use std::marker::PhantomData;

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, ffi};

pub struct MainFile<'a> {
    /// Open for as long as the connection is. Neither type can be shared between threads.
    file: *mut ffi::sqlite3_file,
    methods: ffi::sqlite3_io_methods,
    connection: PhantomData<&'a Connection>,
}

impl<'a> MainFile<'a> {
    pub fn of(connection: &'a Connection) -> Result<Self> {
        let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
        let operation = ffi::SQLITE_FCNTL_FILE_POINTER;
        // SAFETY: this operation writes one pointer, to a file whose methods are null or valid.
        let methods = unsafe {
            check(ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), operation, (&raw mut file).cast()))?;
            file.as_ref().and_then(|file| file.pMethods.as_ref()).copied()
        };
        Ok(Self { file, methods: methods.context("the database has no file")?, connection: PhantomData })
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let (read, length) = (self.methods.xRead.context("no xRead")?, bytes.len().try_into()?);
        // SAFETY: the file is open, and `bytes` has that length.
        check(unsafe { read(self.file, bytes.as_mut_ptr().cast(), length, offset.try_into()?) })
    }

    /// At most a page.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (write, length) = (self.methods.xWrite.context("no xWrite")?, bytes.len().try_into()?);
        // SAFETY: as for `read`.
        check(unsafe { write(self.file, bytes.as_ptr().cast(), length, offset.try_into()?) })
    }

    pub fn sync(&self) -> Result<()> {
        let sync = self.methods.xSync.context("no xSync")?;
        // SAFETY: the file is open.
        check(unsafe { sync(self.file, ffi::SQLITE_SYNC_FULL) })
    }
}

fn check(code: c_int) -> Result<()> {
    ensure!(code == ffi::SQLITE_OK, ffi::Error::new(code));
    Ok(())
}
