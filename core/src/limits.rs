//! The stated limits. Each lies above what real conversations bring.

/// One message or response as JSON, media included.
pub const MESSAGE_BYTES_MAX: usize = 32 << 20;
/// Levels of arrays and objects in any JSON.
pub(crate) const NESTING_MAX: usize = 512;
/// A whole number in an option. Larger ones do not survive JavaScript.
pub(crate) const WHOLE_NUMBER_MAX: u64 = (1 << 53) - 1;
/// An entry's id.
pub(crate) const ID_BYTES_MAX: usize = 512;
/// Each of tenant, workspace and thread.
pub(crate) const ADDRESS_PART_BYTES_MAX: usize = 512;
/// A session's title.
pub(crate) const TITLE_BYTES_MAX: usize = 4096;
/// A session's meta, as JSON. Each card holds it.
pub(crate) const META_BYTES_MAX: usize = 8192;
/// The pinned parts and passages of one message.
pub(crate) const PASSAGES_MAX: usize = 256;
/// Rows, hits or cards in one page.
pub(crate) const PAGE_ROWS_MAX: usize = 10_000;
/// A page of rows or entries ends before it passes this, media included, unless it would then be empty.
pub(crate) const PAGE_BYTES_MAX: u64 = 32 << 20;
/// One line or list item of an imported file. Some harnesses write a message twice in one line.
pub(crate) const IMPORT_VALUE_BYTES_MAX: usize = 2 * MESSAGE_BYTES_MAX;
/// The text of one search.
pub(crate) const QUERY_BYTES_MAX: usize = 16 << 10;
/// The text of a redaction. A shorter one would be found where nobody meant it.
pub(crate) const REDACTED_BYTES_MIN: usize = 6;
pub(crate) const REDACTED_BYTES_MAX: usize = 1 << 20;
/// What stands in its place.
pub(crate) const REPLACEMENT_BYTES_MAX: usize = 100;
