//! Getting a segment's pages from the system, in whichever size is cheaper just now.
//!
//! A huge page costs a sixth of the small ones that it replaces, unless a virtual machine's host has to supply it afresh.
//! Then it costs nearly three times as much. Nothing tells which but the time that it takes.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

pub const SEGMENT: usize = 64 << 20;
const HUGE: usize = 2 << 20;
/// A segment starts with this much in small pages, as a short scan could not make up for one slow huge page.
const HEAD: usize = 4 * HUGE;
/// Small pages are asked for this many bytes at a time, which takes a third less time than faulting on each.
const STEP: usize = 64 << 10;
/// About what small pages would have taken.
const SLOW: Duration = Duration::from_millis(1);
/// After a slow huge page, each segment takes this much in small ones.
const PAUSE: usize = 4 * HUGE;

pub fn are_addresses_limited() -> bool {
    static LIMITED: LazyLock<bool> = LazyLock::new(|| getrlimit(Resource::As).current.is_some());
    *LIMITED
}

/// Addresses for a segment, which take no memory yet. A process that may have only so many cannot spare them.
pub fn map() -> Option<*mut u8> {
    if are_addresses_limited() {
        return None;
    }
    let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::NORESERVE);
    // SAFETY: the system picks the address, so nothing is replaced.
    let mapped = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), SEGMENT + HUGE, access, flags) }.ok()?.cast::<u8>();
    let start = mapped.map_addr(|address| address.next_multiple_of(HUGE));
    // SAFETY: the spare huge page leaves room to align.
    unsafe {
        advise(start, 0..HEAD, Advice::LinuxNoHugepage);
        advise(start, HEAD..SEGMENT, Advice::LinuxHugepage);
    }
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

/// A slow huge page is a lesson for all threads.
static SLOW_ONES: AtomicUsize = AtomicUsize::new(0);

pub struct Pages {
    supplied: usize,
    small_until: usize,
    slow_ones_seen: usize,
}

impl Pages {
    pub const fn new() -> Self {
        Self { supplied: 0, small_until: 0, slow_ones_seen: 0 }
    }

    /// Has the system supply a segment's first `len` bytes, or more. Returns how many it has by now.
    ///
    /// # Safety
    /// [`map`] gave `start`, and `len` is at most [`SEGMENT`].
    pub unsafe fn supply(&mut self, start: *mut u8, len: usize) -> usize {
        while self.supplied < len {
            let (from, slow_ones) = (self.supplied, SLOW_ONES.load(Relaxed));
            self.small_until = self.small_until.max(HEAD);
            if from >= self.small_until && std::mem::replace(&mut self.slow_ones_seen, slow_ones) < slow_ones {
                self.small_until = (from + PAUSE).min(SEGMENT);
                // SAFETY: the range lies in the segment.
                unsafe { advise(start, from..self.small_until, Advice::LinuxNoHugepage) };
            }
            let (is_huge, began) = (from >= self.small_until, Instant::now());
            self.supplied = if is_huge { from + HUGE } else { len.next_multiple_of(STEP).min(self.small_until) };
            // SAFETY: a segment is a whole number of huge pages, and small ones end at the start of one.
            unsafe { advise(start, from..self.supplied, Advice::LinuxPopulateWrite) };
            if is_huge && began.elapsed() > SLOW {
                SLOW_ONES.fetch_add(1, Relaxed);
            }
        }
        self.supplied
    }
}
