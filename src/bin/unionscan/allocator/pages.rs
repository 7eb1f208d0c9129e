//! Getting a segment's pages from the system, in whichever size is cheaper just now.
//!
//! A huge page costs a sixth of the small ones that it replaces, unless a virtual machine's host has to supply it afresh.
//! Then it costs twice as much. Nothing tells which but the time that it takes.

use std::ops::Range;
use std::time::{Duration, Instant};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

pub const SEGMENT: usize = 64 << 20;
const HUGE: usize = 2 << 20;
/// A segment starts with this much in small pages, so that a thread which needs little takes no huge one.
const HEAD: usize = 256 << 10;
/// Small pages are asked for this many bytes at a time, which takes a third less time than faulting on each.
const STEP: usize = 64 << 10;
/// About what small pages would have taken.
const SLOW: Duration = Duration::from_millis(1);
/// After a slow huge page, this much is taken in small ones.
const PAUSE: usize = 4 * HUGE;

/// Addresses for a segment, which take no memory yet.
pub fn map() -> Option<*mut u8> {
    let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
    // SAFETY: the system picks the address, so nothing is replaced.
    let mapped =
        unsafe { mm::mmap_anonymous(std::ptr::null_mut(), SEGMENT + 2 * HUGE, access, flags) }.ok()?.cast::<u8>();
    let start = mapped.map_addr(|address| (address + HEAD).next_multiple_of(HUGE) - HEAD);
    // SAFETY: the two spare huge pages leave room both to align and to round up.
    unsafe { advise(start, HEAD..HEAD + SEGMENT, Advice::LinuxHugepage) };
    Some(start)
}

/// Advice may be refused, by an old kernel or with other page sizes. Pages are then faulted in as usual.
///
/// # Safety
/// The range is mapped, and the advice changes no content.
unsafe fn advise(start: *mut u8, range: Range<usize>, advice: Advice) {
    // SAFETY: as the caller promises.
    _ = unsafe { mm::madvise(start.add(range.start).cast(), range.len(), advice) };
}

pub struct Pages {
    supplied: usize,
    small_until: usize,
}

impl Pages {
    pub const fn new() -> Self {
        Self { supplied: 0, small_until: 0 }
    }

    /// Has the system supply a segment's first `len` bytes.
    ///
    /// # Safety
    /// [`map`] gave `start`, and `len` is at most [`SEGMENT`].
    pub unsafe fn supply(&mut self, start: *mut u8, len: usize) {
        while self.supplied < len {
            let (from, small_until) = (self.supplied, self.small_until.max(HEAD));
            self.supplied = if from < small_until { len.next_multiple_of(STEP).min(small_until) } else { from + HUGE };
            let began = Instant::now();
            // SAFETY: `map` leaves room to round up to a huge page.
            unsafe { advise(start, from..self.supplied, Advice::LinuxPopulateWrite) };
            if from >= small_until && began.elapsed() > SLOW {
                self.small_until = (self.supplied + PAUSE).min(HEAD + SEGMENT);
                // SAFETY: as above.
                unsafe { advise(start, self.supplied..self.small_until, Advice::LinuxNoHugepage) };
            }
        }
    }
}
