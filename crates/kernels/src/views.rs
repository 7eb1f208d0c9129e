//! String views that point into decompressed pages, so that no text is copied.

use std::hint::select_unpredictable;

use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{Array, BinaryViewArray, GenericByteArray, GenericByteViewArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, OffsetBuffer};

use super::bits::{retain, test_each, test_pairs, top_bits};
use super::unpack::load;
use super::{recycle, vectorized};

/// The longest value that a view holds in itself.
pub(crate) const INLINE: usize = 12;

/// For each length, the bytes of a view that hold the value or its prefix. The last entry serves all longer ones.
static CONTENT: [u128; INLINE + 2] = {
    let (mut masks, mut len) = ([(u32::MAX as u128) << 32; INLINE + 2], 0);
    while len <= INLINE {
        masks[len] = ((1 << (8 * len)) - 1) << 32;
        len += 1;
    }
    masks
};

#[inline(always)]
fn content_mask(len: usize) -> u128 {
    CONTENT[len.min(INLINE + 1)]
}

#[derive(Default)]
pub struct ViewBuilder {
    views: Vec<u128>,
    buffers: Vec<Buffer>,
}

impl ViewBuilder {
    #[inline]
    pub fn len(&self) -> usize {
        self.views.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    #[inline]
    pub fn reserve(&mut self, values: usize) {
        recycle::reserve(&mut self.views, values);
    }

    /// Adds `count` values, each the (offset, length) in `buffer` that `next` gives, and keeps as much of the buffer as
    /// they reach. Returns false, having added nothing, if one lies outside it.
    #[inline(always)]
    #[must_use]
    pub fn extend(&mut self, buffer: &Buffer, count: usize, mut next: impl FnMut() -> (usize, usize)) -> bool {
        let data = &buffer[..buffer.len().min(i32::MAX as usize)];
        let (index, mut reach) = (self.buffers.len() as u64, 0);
        self.reserve(count);
        // A plain loop, because an iterator chain keeps its state in memory and takes three times as long.
        for slot in &mut self.views.spare_capacity_mut()[..count] {
            let (offset, len) = next();
            let Some(rest) = data.get(offset..).filter(|rest| len <= rest.len()) else { return false };
            let head = rest.first_chunk().map_or_else(|| padded(rest), |bytes| u128::from_le_bytes(*bytes));
            let is_long = len > INLINE;
            reach = reach.max(select_unpredictable(is_long, offset + len, 0));
            let place = select_unpredictable(is_long, index | (offset as u64) << 32, 0);
            slot.write(len as u128 | (head << 32) & content_mask(len) | u128::from(place) << 64);
        }
        // SAFETY: the loop wrote `count` more views.
        unsafe { self.views.set_len(self.views.len() + count) };
        if reach > 0 {
            self.buffers.push(buffer.slice_with_length(0, reach));
        }
        true
    }

    /// Like [`ViewBuilder::extend`], for values of these `lengths` that follow one another from the buffer's start.
    #[must_use]
    pub fn extend_adjacent(&mut self, buffer: &Buffer, lengths: &[u32]) -> bool {
        let (shortest, total) = vectorized(
            #[inline(always)]
            || {
                lengths
                    .iter()
                    .fold((u32::MAX, 0), |(shortest, total), &len| (shortest.min(len), total + u64::from(len)))
            },
        );
        let Some(data) = buffer.get(..total as usize).filter(|_| total <= i32::MAX as u64) else { return false };
        let mut end = 0;
        let mut places = lengths.iter().map(move |&len| {
            end += len as usize;
            (end - len as usize, len as usize)
        });
        if shortest as usize <= INLINE || lengths.is_empty() {
            return self.extend(buffer, lengths.len(), move || places.next().unwrap_or_default());
        }
        // Where none is inline, a view takes a third of the work.
        let index = self.buffers.len() as u64;
        self.reserve(lengths.len());
        for (slot, (start, len)) in self.views.spare_capacity_mut().iter_mut().zip(places) {
            let prefix = data[start..].first_chunk().map_or(0, |prefix| u32::from_le_bytes(*prefix));
            slot.write(
                u128::from(len as u64 | u64::from(prefix) << 32) | u128::from(index | (start as u64) << 32) << 64,
            );
        }
        // SAFETY: the loop wrote a view for each length.
        unsafe { self.views.set_len(self.views.len() + lengths.len()) };
        self.buffers.push(buffer.slice_with_length(0, data.len()));
        true
    }

    /// Adds the `count` values at the start of `buffer`, each after its four-byte length, and returns the bytes that they
    /// take. `None`, having added nothing, if one lies outside it.
    pub fn extend_prefixed(&mut self, buffer: &Buffer, count: usize) -> Option<usize> {
        let data = &buffer[..buffer.len().min(i32::MAX as usize)];
        let (index, mut at, mut longest) = (self.buffers.len() as u64, 0_u64, 0);
        self.reserve(count);
        for slot in &mut self.views.spare_capacity_mut()[..count] {
            // `at` has 64 bits, as a length from the file could wrap a 32-bit `usize` back into the buffer.
            let from = usize::try_from(at).ok()?;
            // A length and the twelve bytes after it are already laid out as a view is.
            let head = match data.get(from..from.wrapping_add(16)) {
                Some(head) => u128::from_le_bytes(head.try_into().ok()?),
                None => padded(data.get(from..)?),
            };
            let (len, start) = (head as u32 as usize, at + 4);
            let kept = head & (content_mask(len) | u128::from(u32::MAX));
            let high = select_unpredictable(len > INLINE, index | start << 32, (kept >> 64) as u64);
            slot.write(u128::from(kept as u64) | u128::from(high) << 64);
            at = start + len as u64;
            longest = longest.max(len);
        }
        // The values follow one another, so none ends later than the last.
        let used = usize::try_from(at).ok().filter(|&used| used <= data.len())?;
        // SAFETY: the loop wrote `count` more views.
        unsafe { self.views.set_len(self.views.len() + count) };
        if longest > INLINE {
            self.buffers.push(buffer.slice_with_length(0, used));
        }
        Some(used)
    }

    pub fn finish(self) -> BinaryViewArray {
        // SAFETY: those that extend keep only views that lie inside their buffer, with the prefix or the zero-padded value
        // copied from it.
        unsafe { BinaryViewArray::new_unchecked(recycle::scalars(self.views), self.buffers.into(), None) }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(0)))
}

/// Which values equal `needle`.
pub fn equal_to(array: &BinaryViewArray, needle: &[u8]) -> BooleanBuffer {
    let wanted = needle.len() as u128 | (padded(needle) << 32) & content_mask(needle.len());
    if needle.len() <= INLINE {
        return test_each(array.views(), |view| view == wanted);
    }
    test_each(array.views(), |view| view as u64 == wanted as u64 && long_value(array.data_buffers(), view) == needle)
}

#[inline]
pub(crate) fn long_value(buffers: &[Buffer], view: u128) -> &[u8] {
    &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..][..view as u32 as usize]
}

/// The first four bytes of a value, padded with zeros, as a number. Values whose numbers differ sort as those do.
#[inline(always)]
pub fn prefix(view: u128) -> u32 {
    ((view >> 32) as u32).swap_bytes()
}

/// Which values sort before `bound`.
pub fn less_than(array: &BinaryViewArray, bound: &[u8]) -> BooleanBuffer {
    let wanted = prefix(padded(bound) << 32);
    let less = test_each(array.views(), |view| prefix(view) < wanted);
    let ties = test_each(array.views(), |view| prefix(view) == wanted);
    &less | &retain(&ties, |row| array.value(row) < bound)
}

/// The rows in which the two values are equal.
pub fn equal_pairs(left: &BinaryViewArray, right: &BinaryViewArray) -> BooleanBuffer {
    let is_inline = |view: u128| view as u32 as usize <= INLINE;
    let may_be =
        test_pairs(left.views(), right.views(), |a, b| if is_inline(a) { a == b } else { a as u64 == b as u64 });
    retain(&may_be, |row| is_inline(left.views()[row]) || left.value(row) == right.value(row))
}

/// The rows in which the left value sorts before the right one.
pub fn ascending_pairs(left: &BinaryViewArray, right: &BinaryViewArray) -> BooleanBuffer {
    let less = test_pairs(left.views(), right.views(), |a, b| prefix(a) < prefix(b));
    let ties = test_pairs(left.views(), right.views(), |a, b| prefix(a) == prefix(b));
    &less | &retain(&ties, |row| left.value(row) < right.value(row))
}

/// Appends the value in `row`, and tells whether any of its bytes is special. It takes 16 bytes at a time.
#[inline(always)]
pub fn append_and_search(
    array: &StringViewArray,
    row: usize,
    out: &mut Vec<u8>,
    is_special: impl Fn(u8) -> bool,
) -> bool {
    let (view, start) = (array.views()[row], out.len());
    let len = view as u32 as usize;
    let mut append = |block: &[u8; 16], wanted: usize| {
        let mut flags = [0u8; 16];
        for (flag, &byte) in flags.iter_mut().zip(block) {
            *flag = u8::from(is_special(byte)).wrapping_neg();
        }
        out.extend_from_slice(block);
        top_bits(&flags) & ((1 << wanted) - 1)
    };
    let found = if len <= INLINE {
        append(&(view >> 32).to_le_bytes(), len)
    } else {
        let rest = &array.data_buffers()[(view >> 64) as u32 as usize][(view >> 96) as usize..];
        let whole = rest[..len].as_chunks().0.iter().fold(0, |found, block| found | append(block, 16));
        whole | append(&load(rest, len / 16 * 16), len % 16)
    };
    out.truncate(start + len);
    found != 0
}

/// Of all values together, those under a NULL too.
pub fn total_len(array: &BinaryViewArray) -> u64 {
    sum_of_lengths(array.views())
}

fn sum_of_lengths(views: &[u128]) -> u64 {
    vectorized(
        #[inline(always)]
        || views.iter().map(|&view| u64::from(view as u32)).sum(),
    )
}

/// The same values, back to back behind 32-bit offsets. `None` if those cannot reach them all.
pub fn with_offsets<V, B>(array: &GenericByteViewArray<V>) -> Option<GenericByteArray<B>>
where
    V: ByteViewType,
    B: ByteArrayType<Native = V::Native, Offset = i32>,
{
    let mut emptied = Vec::new();
    let views: &[u128] = match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => array.views(),
        Some(nulls) => {
            emptied.extend(array.views().iter().zip(nulls).map(|(&view, is_valid)| if is_valid { view } else { 0 }));
            &emptied
        }
    };
    let total = i32::try_from(sum_of_lengths(views)).ok()? as usize;
    // A value is copied with whatever follows it, up to a fixed length, and the next one overwrites that.
    const BLOCK: usize = 64;
    let (mut text, mut end) = (recycle::bytes_to_overwrite(total + BLOCK).ok()?, 0);
    let (mut offsets, buffers) = (recycle::with_capacity(views.len() + 1), array.data_buffers());
    let room = &mut text[..];
    offsets.push(0);
    offsets.extend(views.iter().map(move |&view| {
        let len = view as u32 as usize;
        if len <= INLINE {
            room[end..][..size_of::<u128>()].copy_from_slice(&(view >> 32).to_le_bytes());
        } else {
            let rest = &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..];
            match rest.first_chunk::<BLOCK>().filter(|_| len <= BLOCK) {
                Some(block) => room[end..][..BLOCK].copy_from_slice(block),
                None => room[end..][..len].copy_from_slice(&rest[..len]),
            }
        }
        end += len;
        end as i32
    }));
    let (offsets, text) = (recycle::scalars(offsets), Buffer::from(recycle::shared_bytes(text, total)));
    // SAFETY: the offsets rise from 0 to `total`, one for each row and one more. Between two of them lies a whole value of
    // `array`, which is UTF-8 if `B` needs that, as both have the same `Native`.
    Some(unsafe { GenericByteArray::new_unchecked(OffsetBuffer::new_unchecked(offsets), text, array.nulls().cloned()) })
}
