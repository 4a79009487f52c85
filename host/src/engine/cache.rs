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

use super::SandboxOptions;

/// Other releases may still be in use, so their files go only when they are this old.
const KEEP_OTHERS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// The checksum follows the code.
const CHECKSUM_BYTES: u64 = 16;
const READ_BYTES: usize = 64 << 10;

pub fn module(engine: &Engine, guest: &[u8], options: &SandboxOptions) -> wasmtime::Result<Module> {
    let Some(folder) = &options.cache_folder else {
        (options.on_compile)();
        return Module::from_binary(engine, guest);
    };
    let mut key = Xxh3::new();
    key.update(guest);
    engine.precompile_compatibility_hash().hash(&mut key);
    let path = folder.join(format!("{:032x}", key.digest128()));
    if let Some(module) = load(engine, &path, options.map_cache) {
        return Ok(module);
    }
    (options.on_compile)();
    let module = Module::from_binary(engine, guest)?;
    let _ = save(folder, &path, &module.serialize()?);
    Ok(module)
}

fn load(engine: &Engine, path: &Path, may_map: bool) -> Option<Module> {
    let mut file = File::open(path).ok()?;
    if !private::is_own(&file.metadata().ok()?) {
        return None;
    }
    // Mapping also fails where the file system forbids running what lies on it.
    if may_map && let Some(module) = map(engine, file.try_clone().ok()?) {
        return Some(module);
    }
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).ok()?;
    let (code, checksum) = bytes.split_last_chunk()?;
    if u128::from_le_bytes(*checksum) != xxh3_128(code) {
        return None;
    }
    // SAFETY: only this user can have written the bytes, and the checksum shows that they are what `save` wrote.
    unsafe { Module::deserialize(engine, code) }.ok()
}

/// Maps the file, because copying it into memory takes longer than most commands do.
fn map(engine: &Engine, mut file: File) -> Option<Module> {
    let code_bytes = file.metadata().ok()?.len().checked_sub(CHECKSUM_BYTES)?;
    let (mut hash, mut checksum) = (Xxh3::new(), [0; CHECKSUM_BYTES as usize]);
    io::copy(&mut BufReader::with_capacity(READ_BYTES, (&file).take(code_bytes)), &mut hash).ok()?;
    file.read_exact(&mut checksum).ok()?;
    if u128::from_le_bytes(checksum) != hash.digest128() {
        return None;
    }
    // SAFETY: as in `load`. Besides, the file must not be written to while the command runs, as its own binary must
    // not. `save` never does that: it renames another file over it.
    unsafe { Module::deserialize_open_file(engine, file) }.ok()
}

fn save(folder: &Path, path: &Path, code: &[u8]) -> io::Result<()> {
    private::create_folder(folder)?;
    remove_old(folder)?;
    let staged = path.with_extension(std::process::id().to_string());
    let mut file = private::file_options().write(true).create_new(true).open(&staged)?;
    file.write_all(code)
        .and_then(|()| file.write_all(&xxh3_128(code).to_le_bytes()))
        .and_then(|()| fs::rename(&staged, path))
        .inspect_err(|_| drop(fs::remove_file(&staged)))
}

fn remove_old(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        // The folder is the caller's choice, and may hold files that are not ours.
        let is_ours = entry.path().file_stem().is_some_and(|stem| is_key(stem.as_encoded_bytes()));
        if is_ours && age.is_some_and(|age| age > KEEP_OTHERS) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

fn is_key(name: &[u8]) -> bool {
    name.len() == 32 && name.iter().all(u8::is_ascii_hexdigit)
}
