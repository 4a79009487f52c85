//! DEFLATE (RFC 1951), a bit at a time. It is needed only to count a PDF's pages, and a fast decoder would be several
//! times the size in the WebAssembly.

const CODE_BITS_MAX: usize = 15;
/// The order in which a block gives the lengths of the code that its other lengths are written in.
const LENGTH_ORDER: [u8; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
const END_OF_BLOCK: usize = 256;
const BLOCK_COST_BYTES: usize = 1024;

/// What a zlib stream holds, up to its first damage or to about `budget` bytes. What it took is subtracted.
pub fn inflate(zlib: &[u8], budget: &mut usize) -> Vec<u8> {
    const HEADER_BYTES: usize = 2;
    let mut inflater = Inflater { input: zlib, bit: 8 * HEADER_BYTES, out: Vec::new(), bytes_max: *budget };
    while inflater.block() == Some(false) {}
    *budget = inflater.bytes_max.saturating_sub(inflater.out.len());
    inflater.out
}

struct Inflater<'a> {
    input: &'a [u8],
    bit: usize,
    out: Vec<u8>,
    bytes_max: usize,
}

/// A canonical Huffman code.
struct Code {
    /// How many symbols have each length.
    counts: [usize; CODE_BITS_MAX + 1],
    /// Shortest first.
    symbols: Vec<usize>,
}

impl Code {
    fn of(lengths: &[u8]) -> Self {
        let mut code = Self { counts: [0; CODE_BITS_MAX + 1], symbols: Vec::new() };
        for bits in 1..=CODE_BITS_MAX {
            for (symbol, _) in lengths.iter().enumerate().filter(|(_, length)| usize::from(**length) == bits) {
                code.counts[bits] += 1;
                code.symbols.push(symbol);
            }
        }
        code
    }
}

impl Inflater<'_> {
    fn bits(&mut self, count: usize) -> Option<usize> {
        let mut value = 0;
        for place in 0..count {
            value |= usize::from(self.input.get(self.bit / 8)? >> (self.bit % 8) & 1) << place;
            self.bit += 1;
        }
        Some(value)
    }

    fn symbol(&mut self, code: &Code) -> Option<usize> {
        // `rank` is the place among the codes of the length read so far.
        let (mut rank, mut shorter) = (0, 0);
        for count in &code.counts[1..] {
            rank = rank * 2 + self.bits(1)?;
            if rank < *count {
                return code.symbols.get(shorter + rank).copied();
            }
            (rank, shorter) = (rank - count, shorter + count);
        }
        None
    }

    /// Whether it was the last.
    fn block(&mut self) -> Option<bool> {
        // A block's codes take time to build, so one that gives nothing still counts against the limit.
        self.bytes_max = self.bytes_max.saturating_sub(BLOCK_COST_BYTES);
        let is_last = self.bits(1)? == 1;
        match self.bits(2)? {
            0 => self.stored()?,
            1 => {
                let mut lengths = [8; 288];
                lengths[144..256].fill(9);
                lengths[256..280].fill(7);
                self.coded(&Code::of(&lengths), &Code::of(&[5; 30]))?;
            }
            2 => self.dynamic()?,
            _ => return None,
        }
        (self.out.len() < self.bytes_max).then_some(is_last)
    }

    fn stored(&mut self) -> Option<()> {
        self.bit = self.bit.next_multiple_of(8);
        let (length, _complement) = (self.bits(16)?, self.bits(16)?);
        self.out.extend_from_slice(self.input.get(self.bit / 8..self.bit / 8 + length)?);
        self.bit += 8 * length;
        Some(())
    }

    fn dynamic(&mut self) -> Option<()> {
        let (literals, distances, given) = (self.bits(5)? + 257, self.bits(5)? + 1, self.bits(4)? + 4);
        let mut first_lengths = [0; LENGTH_ORDER.len()];
        for symbol in LENGTH_ORDER.iter().take(given) {
            first_lengths[usize::from(*symbol)] = self.bits(3)? as u8;
        }
        let (code, mut lengths) = (Code::of(&first_lengths), Vec::new());
        while lengths.len() < literals + distances {
            let (length, times) = match self.symbol(&code)? {
                16 => (*lengths.last()?, 3 + self.bits(2)?),
                17 => (0, 3 + self.bits(3)?),
                18 => (0, 11 + self.bits(7)?),
                length => (length as u8, 1),
            };
            lengths.resize(lengths.len() + times, length);
        }
        let (literals, distances) = lengths.split_at(literals);
        self.coded(&Code::of(literals), &Code::of(distances))
    }

    fn coded(&mut self, literals: &Code, distances: &Code) -> Option<()> {
        while self.out.len() < self.bytes_max {
            let length = match self.symbol(literals)? {
                byte @ ..END_OF_BLOCK => {
                    self.out.push(byte as u8);
                    continue;
                }
                END_OF_BLOCK => return Some(()),
                285 => 258,
                symbol => 3 + self.amount(symbol - 257, 4)?,
            };
            let symbol = self.symbol(distances).filter(|symbol| *symbol < 30)?;
            let from = self.out.len().checked_sub(1 + self.amount(symbol, 2)?)?;
            for at in from..from + length {
                self.out.push(self.out[at]);
            }
        }
        None
    }

    /// A length or a distance. After the first two groups of symbols, each group takes one more extra bit.
    fn amount(&mut self, symbol: usize, group: usize) -> Option<usize> {
        let Some(extra) = (symbol / group).checked_sub(1) else { return Some(symbol) };
        Some(((group + symbol % group) << extra) + self.bits(extra)?)
    }
}

#[cfg(test)]
mod tests {
    use miniz_oxide::deflate::compress_to_vec_zlib;

    use super::inflate;

    #[test]
    fn reads_what_another_library_packed_and_survives_damage() {
        let mut random = fastrand::Rng::with_seed(1);
        for case in 0..100 {
            let (mut plain, bytes) = (vec![0], 1 << (case % 18));
            while plain.len() < bytes {
                let from = random.usize(..plain.len());
                plain.extend_from_within(from..plain.len().min(from + random.usize(..400)));
                plain.extend((0..random.usize(..20)).map(|_| random.u8(..)));
            }
            let mut packed = compress_to_vec_zlib(&plain, [0, 1, 6, 9, 10][case % 5]);
            assert_eq!(inflate(&packed, &mut (1 << 20)), plain, "case {case}");
            assert!(plain.starts_with(&inflate(&packed[..packed.len() / 2], &mut (1 << 20))));
            let at = random.usize(..packed.len().min(60));
            packed[at] = random.u8(..);
            assert!(inflate(&packed, &mut 2000).len() <= 2000 + usize::from(u16::MAX));
        }
    }
}
