//! Keeps the compiled guest between runs.
//!
//! The file is machine code, so it is loaded only if nobody but this user can have written it, and only whole.
//! Any trouble with the cache costs a compilation and nothing else.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use turnlog_stores::private;
use wasmtime::{Engine, Module};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::folders;

/// Other releases may still be in use, so their files go only when they are this old.
const KEEP_OTHERS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The checksum follows the code.
const CHECKSUM_BYTES: u64 = 16;
const READ_BYTES: usize = 64 << 10;

pub fn module(engine: &Engine, guest: &[u8], on_compile: impl FnOnce()) -> wasmtime::Result<Module> {
    let Some(folder) = folders::cache().map(|cache| cache.join("compiled")) else {
        return Module::from_binary(engine, guest);
    };
    let mut key = Xxh3::new();
    key.update(guest);
    engine.precompile_compatibility_hash().hash(&mut key);
    let path = folder.join(format!("{:032x}", key.digest128()));
    if let Some(module) = load(engine, &path) {
        return Ok(module);
    }
    on_compile();
    let module = Module::from_binary(engine, guest)?;
    let _ = save(&folder, &path, &module.serialize()?);
    Ok(module)
}

fn load(engine: &Engine, path: &Path) -> Option<Module> {
    let mut file = File::open(path).ok()?;
    if !folders::is_own(&file.metadata().ok()?) {
        return None;
    }
    let code_bytes = file.metadata().ok()?.len().checked_sub(CHECKSUM_BYTES)?;
    // Read in small steps and then mapped, since finding memory for all of it would take longer than most commands.
    let (mut hash, mut checksum) = (Xxh3::new(), [0; CHECKSUM_BYTES as usize]);
    io::copy(&mut BufReader::with_capacity(READ_BYTES, (&file).take(code_bytes)), &mut hash).ok()?;
    file.read_exact(&mut checksum).ok()?;
    if u128::from_le_bytes(checksum) != hash.digest128() {
        return None;
    }
    // SAFETY: only this user can have written the bytes, and the checksum shows that they are what `save` wrote. It
    // replaces a file by renaming another over it, so this one does not change.
    if let Ok(module) = unsafe { Module::deserialize_open_file(engine, file.try_clone().ok()?) } {
        return Some(module);
    }
    // A file system may forbid running what is mapped from it.
    let mut code = vec![0; code_bytes.try_into().ok()?];
    file.rewind().and_then(|()| file.read_exact(&mut code)).ok()?;
    // SAFETY: these are the same bytes.
    unsafe { Module::deserialize(engine, code) }.ok()
}

fn save(folder: &Path, path: &Path, code: &[u8]) -> io::Result<()> {
    private::create_folder(folder)?;
    remove_old(folder)?;
    let draft = path.with_extension(std::process::id().to_string());
    let mut file = private::file_options().write(true).create_new(true).open(&draft)?;
    file.write_all(code)
        .and_then(|()| file.write_all(&xxh3_128(code).to_le_bytes()))
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn remove_old(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEEP_OTHERS) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
