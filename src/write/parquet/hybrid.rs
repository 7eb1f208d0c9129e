//! The RLE and bit-packing hybrid, in which levels and dictionary codes are stored.

/// Values are packed in groups of so many.
const GROUP: usize = 8;
/// Fewer equal values cost less among packed ones, to write and to read.
const SHORTEST_RUN: usize = 4 * GROUP;

pub struct Hybrid {
    width: u32,
    bytes: Vec<u8>,
    /// The latest value and how often it has come, while the next ones may be the same.
    run: (u32, usize),
}

impl Hybrid {
    pub fn new(largest: u32) -> Self {
        Self { width: u32::BITS - largest.leading_zeros(), bytes: Vec::new(), run: (0, 0) }
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn repeat(&mut self, value: u32, count: usize) {
        if value != self.run.0 {
            self.end_run();
        }
        self.run = (value, self.run.1 + count);
    }

    pub fn extend<T: Copy + Eq + Into<u32>>(&mut self, values: &[T]) {
        let (groups, rest) = values.as_chunks::<GROUP>();
        let (mut written, mut at) = (0, 0);
        while let Some(&[first, ..]) = groups.get(at) {
            let same = groups[at..].iter().take_while(|&&group| group == [first; GROUP]).count();
            if same * GROUP >= SHORTEST_RUN {
                self.pack(&groups[written..at]);
                self.repeat(first.into(), same * GROUP);
                written = at + same;
            }
            at += same.max(1);
        }
        self.pack(&groups[written..]);
        rest.iter().for_each(|&value| self.repeat(value.into(), 1));
    }

    fn pack<T: Copy + Into<u32>>(&mut self, groups: &[[T; GROUP]]) {
        if groups.is_empty() {
            return;
        }
        self.end_run();
        self.varint(groups.len() << 1 | 1);
        let (width, start) = (self.width as usize, self.bytes.len());
        self.bytes.resize(start + groups.len() * width + size_of::<u64>(), 0);
        let (out, mut word, mut bit) = (&mut self.bytes[start..], 0u64, 0);
        for &value in groups.as_flattened() {
            word |= u64::from(value.into()) << (bit % 8);
            out[bit / 8..][..8].copy_from_slice(&word.to_le_bytes());
            word >>= (bit % 8 + width) / 8 * 8;
            bit += width;
        }
        self.bytes.truncate(start + groups.len() * width);
    }

    fn end_run(&mut self) {
        if let (value, count @ 1..) = std::mem::take(&mut self.run) {
            self.varint(count << 1);
            self.bytes.extend_from_slice(&value.to_le_bytes()[..self.width.div_ceil(8) as usize]);
        }
    }

    fn varint(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    /// The bytes so far. It then starts anew.
    pub fn finish(&mut self) -> Vec<u8> {
        self.end_run();
        std::mem::take(&mut self.bytes)
    }
}
