//! Finds what is left in the unused bytes of a database file, by <https://sqlite.org/fileformat2.html>.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

const FILE_HEADER_BYTES: usize = 100;
/// The page that holds this offset is never used.
const LOCK_OFFSET: usize = 1 << 30;
const INDEX_INTERIOR: u8 = 2;
const TABLE_INTERIOR: u8 = 5;
const INDEX_LEAF: u8 = 10;
const TABLE_LEAF: u8 = 13;

pub struct Layout {
    pub page_bytes: usize,
    pub pages: usize,
    /// The first page of every table and index.
    pub roots: Vec<usize>,
}

/// The ranges of the file that mean nothing to SQLite and are not all zero.
///
/// They are about to be overwritten, so it fails unless every page, and every byte of a tree's pages, is accounted for
/// exactly once. That also rules out files with `auto_vacuum` or with reserved bytes.
pub fn leftovers(layout: &Layout, read: impl Fn(u64, &mut [u8]) -> Result<()>) -> Result<Vec<Range<u64>>> {
    let (page, seen) = (vec![0; layout.page_bytes], vec![false; layout.pages]);
    let mut walk = Walk { read, zeros: page.clone(), page, offset: 0, seen, found: Vec::new() };
    if let Some(seen) = walk.seen.get_mut(LOCK_OFFSET / layout.page_bytes) {
        *seen = true;
    }
    let mut header = [0; FILE_HEADER_BYTES];
    (walk.read)(0, &mut header)?;
    ensure!(header[20] == 0, "pages have reserved bytes");
    walk.free_list(number(&header, 32, 4)?)?;
    let mut pending = layout.roots.clone();
    while let Some(page) = pending.pop() {
        walk.tree_page(page, &mut pending)?;
    }
    ensure!(!walk.seen.contains(&false), "a page belongs to nothing");
    Ok(walk.found)
}

struct Walk<R> {
    read: R,
    /// The page that was loaded last, and where it lies.
    page: Vec<u8>,
    offset: u64,
    zeros: Vec<u8>,
    seen: Vec<bool>,
    found: Vec<Range<u64>>,
}

impl<R: Fn(u64, &mut [u8]) -> Result<()>> Walk<R> {
    fn load(&mut self, page: usize) -> Result<()> {
        let seen = self.seen.get_mut(page.wrapping_sub(1)).context("no such page")?;
        ensure!(!std::mem::replace(seen, true), "a page is used twice");
        self.offset = (page as u64 - 1) * self.page.len() as u64;
        (self.read)(self.offset, &mut self.page)
    }

    fn unused(&mut self, range: Range<usize>) -> Result<()> {
        let bytes = self.page.get(range.clone()).context("a page's parts overlap")?;
        if *bytes != self.zeros[..bytes.len()] {
            self.found.push(self.offset + range.start as u64..self.offset + range.end as u64);
        }
        Ok(())
    }

    fn free_list(&mut self, mut trunk: usize) -> Result<()> {
        while trunk != 0 {
            self.load(trunk)?;
            trunk = number(&self.page, 0, 4)?;
            let leaves = (0..number(&self.page, 4, 4)?).map(|index| number(&self.page, 8 + 4 * index, 4));
            let leaves = leaves.collect::<Result<Vec<_>>>()?;
            self.unused(8 + 4 * leaves.len()..self.page.len())?;
            for leaf in leaves {
                self.load(leaf)?;
                self.unused(0..self.page.len())?;
            }
        }
        Ok(())
    }

    fn tree_page(&mut self, page_number: usize, pending: &mut Vec<usize>) -> Result<()> {
        self.load(page_number)?;
        let TreePage { mut used, children, overflows } =
            TreePage::parse(&self.page, if page_number == 1 { FILE_HEADER_BYTES } else { 0 })?;
        // In this order, pages that were written one after another are read so too.
        pending.extend(children.into_iter().rev());
        used.sort_unstable_by_key(|range| range.start);
        let mut end = 0;
        for range in used {
            self.unused(end..range.start)?;
            end = range.end;
        }
        self.unused(end..self.page.len())?;
        overflows.into_iter().try_for_each(|overflow| self.overflow(overflow))
    }

    fn overflow(&mut self, Overflow { mut page, mut bytes }: Overflow) -> Result<()> {
        loop {
            self.load(page)?;
            if 4 + bytes <= self.page.len() {
                return self.unused(4 + bytes..self.page.len());
            }
            (page, bytes) = (number(&self.page, 0, 4)?, bytes + 4 - self.page.len());
        }
    }
}

/// The part of a row that its own page has no room for.
struct Overflow {
    page: usize,
    bytes: usize,
}

#[derive(Default)]
struct TreePage {
    used: Vec<Range<usize>>,
    children: Vec<usize>,
    overflows: Vec<Overflow>,
}

impl TreePage {
    fn parse(page: &[u8], header: usize) -> Result<Self> {
        let kind = page[header];
        ensure!([INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF].contains(&kind), "a page of no known kind");
        let pointers = header + if is_interior(kind) { 12 } else { 8 };
        let pointers = pointers..pointers + 2 * number(page, header + 3, 2)?;
        let mut parsed = Self::default();
        for pointer in pointers.clone().step_by(2) {
            parsed.cell(page, kind, number(page, pointer, 2)?)?;
        }
        if is_interior(kind) {
            parsed.children.push(number(page, header + 8, 4)?);
        }
        // Zero stands for 65,536.
        let content = (number(page, header + 5, 2)? + 0xffff) % 0x1_0000 + 1;
        let fragments = usize::from(page[header + 7]);
        let mut total = content + fragments + parsed.used.iter().map(Range::len).sum::<usize>();
        let mut block = number(page, header + 1, 2)?;
        while block != 0 {
            parsed.used.push(block..block + 4);
            total += number(page, block + 2, 2)?;
            let next = number(page, block, 2)?;
            ensure!(next == 0 || next > block, "free blocks are out of order");
            block = next;
        }
        ensure!(total == page.len(), "a page's parts do not add up");
        parsed.used.push(0..pointers.end);
        Ok(parsed)
    }

    fn cell(&mut self, page: &[u8], kind: u8, start: usize) -> Result<()> {
        let mut end = start;
        if is_interior(kind) {
            self.children.push(number(page, start, 4)?);
            end += 4;
        }
        let payload = if kind == TABLE_INTERIOR { 0 } else { u32::try_from(varint(page, &mut end)?)? as usize };
        if matches!(kind, TABLE_INTERIOR | TABLE_LEAF) {
            varint(page, &mut end)?;
        }
        let local = local_bytes(payload, kind, page.len());
        end += local;
        if local < payload {
            self.overflows.push(Overflow { page: number(page, end, 4)?, bytes: payload - local });
            end += 4;
        }
        self.used.push(start..end.max(start + 4));
        Ok(())
    }
}

fn is_interior(kind: u8) -> bool {
    matches!(kind, INDEX_INTERIOR | TABLE_INTERIOR)
}

/// How much of a payload lies in its cell.
fn local_bytes(payload: usize, kind: u8, page_bytes: usize) -> usize {
    let most = if kind == TABLE_LEAF { page_bytes - 35 } else { (page_bytes - 12) * 64 / 255 - 23 };
    if payload <= most {
        return payload;
    }
    let least = (page_bytes - 12) * 32 / 255 - 23;
    let filling = least + (payload - least) % (page_bytes - 4);
    if filling <= most { filling } else { least }
}

fn number(page: &[u8], at: usize, length: usize) -> Result<usize> {
    let bytes = page.get(at..at + length).context("a number lies outside its page")?;
    Ok(bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// Moves `at` past it.
fn varint(page: &[u8], at: &mut usize) -> Result<u64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = number(page, *at, 1)? as u64;
        (value, *at) = (value << 7 | byte & 0x7f, *at + 1);
        if byte < 0x80 {
            return Ok(value);
        }
    }
    *at += 1;
    Ok(value << 8 | number(page, *at - 1, 1)? as u64)
}
