//! String views that point into decompressed pages, so that no text is copied.

use arrow::array::{Array, BinaryViewArray, StringViewArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use memchr::memmem::Finder;

use super::bits::test_each;

/// The longest value that a view holds in itself.
const INLINE: usize = 12;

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
pub(crate) struct ViewBuilder {
    views: Vec<u128>,
    buffers: Vec<Buffer>,
}

impl ViewBuilder {
    pub fn len(&self) -> usize {
        self.views.len()
    }

    pub fn reserve(&mut self, values: usize) {
        self.views.reserve(values);
    }

    /// Adds a value for each (offset, length) in `buffer`, and keeps as much of the buffer as they reach.
    /// Returns false, having added nothing, if one lies outside it.
    #[inline]
    #[must_use]
    pub fn extend(&mut self, buffer: &Buffer, spans: impl Iterator<Item = (usize, usize)>) -> bool {
        let data = &buffer[..buffer.len().min(i32::MAX as usize)];
        let (before, index) = (self.views.len(), (self.buffers.len() as u128) << 64);
        let (mut reach, mut longest) = (0, 0);
        self.views.extend(spans.map(|(offset, len)| {
            let head = match data.get(offset..offset.wrapping_add(16)) {
                Some(bytes) => u128::from_le_bytes(bytes.try_into().expect("16 bytes")),
                None => padded(data.get(offset..).unwrap_or_default()),
            };
            reach = reach.max(offset.saturating_add(len));
            longest = longest.max(len);
            let place = if len > INLINE { index | (offset as u128) << 96 } else { 0 };
            len as u128 | (head << 32) & content_mask(len) | place
        }));
        if reach > data.len() {
            self.views.truncate(before);
            return false;
        }
        if longest > INLINE {
            self.buffers.push(buffer.slice_with_length(0, reach));
        }
        true
    }

    pub fn finish(self) -> BinaryViewArray {
        // SAFETY: `extend` keeps only views that lie inside their buffer, with the prefix or the zero-padded value
        // copied from it.
        unsafe { BinaryViewArray::new_unchecked(self.views.into(), self.buffers.into(), None) }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(0)))
}

/// The same values as text, or the position of one that is not UTF-8.
pub(crate) fn to_text(array: &BinaryViewArray) -> Result<StringViewArray, usize> {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
    let buffered: usize = array.data_buffers().iter().map(Buffer::len).sum();
    // Checking whole buffers is much quicker per byte, unless the values use little of them.
    let ascii = buffered <= array.len() * 512
        && array.views().iter().fold(0, |all, &view| all | view & content_mask(view as u32 as usize)) & HIGH_BITS == 0
        && array.data_buffers().iter().all(|buffer| buffer.is_ascii());
    let is_text = |bytes: &[u8]| bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok();
    if !ascii && let Some(invalid) = array.bytes_iter().position(|bytes| !is_text(bytes)) {
        if array.is_valid(invalid) {
            return Err(invalid);
        }
        // What lies under a NULL must be text too, so blank it.
        return to_text(&array.iter().collect());
    }
    // SAFETY: every value, NULL or not, is ASCII or was validated as UTF-8.
    Ok(unsafe { array.clone().to_string_view_unchecked() })
}

/// Which values equal `needle`.
pub(crate) fn equal_to(array: &BinaryViewArray, needle: &[u8]) -> BooleanBuffer {
    let wanted = needle.len() as u128 | (padded(needle) << 32) & content_mask(needle.len());
    if needle.len() <= INLINE {
        return test_each(array.views(), |view| view == wanted);
    }
    test_each(array.views(), |view| view as u64 == wanted as u64 && long_value(array.data_buffers(), view) == needle)
}

fn long_value(buffers: &[Buffer], view: u128) -> &[u8] {
    &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..][..view as u32 as usize]
}

/// Which values contain the finder's needle. Where values lie in order, each buffer is searched once, as a whole.
pub(crate) fn containing(array: &BinaryViewArray, finder: &Finder<'_>) -> BooleanBuffer {
    let (views, buffers, needle) = (array.views(), array.data_buffers(), finder.needle().len());
    // Buffer `searched` has no match that starts in `from..hit`.
    let (mut searched, mut from, mut hit) = (usize::MAX, 0, 0);
    BooleanBuffer::collect_bool(views.len(), |row| {
        let view = views[row];
        let (len, index, offset) = (view as u32 as usize, (view >> 64) as u32 as usize, (view >> 96) as usize);
        if len < needle {
            return false;
        }
        if len <= INLINE {
            return finder.find(&view.to_le_bytes()[4..4 + len]).is_some();
        }
        if index != searched || offset > hit {
            if searched != usize::MAX && index < searched {
                return finder.find(long_value(buffers, view)).is_some();
            }
            (searched, from) = (index, offset);
            hit = offset + finder.find(&buffers[index][offset..]).unwrap_or(i32::MAX as usize);
        }
        if offset < from { finder.find(long_value(buffers, view)).is_some() } else { hit + needle <= offset + len }
    })
}
