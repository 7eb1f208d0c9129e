//! Getting a segment's pages from the system, in whichever size is cheaper just now.
//!
//! A huge page costs a sixth of the small ones that it replaces, unless a virtual machine's host has to supply it afresh.
//! Then it costs nearly three times as much. Nothing tells which but the time that it takes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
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
/// After a slow huge page, each segment takes this much in small ones.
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

/// How many huge pages have been asked for, how many of them have come, and how many of those were slow.
static ASKED: AtomicUsize = AtomicUsize::new(0);
static COME: AtomicUsize = AtomicUsize::new(0);
static SLOW_ONES: AtomicUsize = AtomicUsize::new(0);

/// Threads start together, and need not all learn the same lesson.
fn the_first_is_slow() -> bool {
    let (is_first, began) = (ASKED.fetch_add(1, Relaxed) == 0, Instant::now());
    let is_awaited = || !is_first && COME.load(Relaxed) == 0;
    while is_awaited() && began.elapsed() < SLOW / 4 {
        std::hint::spin_loop();
    }
    is_awaited()
}

pub struct Pages {
    supplied: usize,
    small_until: usize,
    slow_ones_seen: usize,
}

impl Pages {
    pub const fn new() -> Self {
        Self { supplied: 0, small_until: 0, slow_ones_seen: 0 }
    }

    /// Has the system supply a segment's first `len` bytes.
    ///
    /// # Safety
    /// [`map`] gave `start`, and `len` is at most [`SEGMENT`].
    pub unsafe fn supply(&mut self, start: *mut u8, len: usize) {
        while self.supplied < len {
            let (from, slow_ones) = (self.supplied, SLOW_ONES.load(Relaxed));
            self.small_until = self.small_until.max(HEAD);
            if from >= self.small_until
                && (std::mem::replace(&mut self.slow_ones_seen, slow_ones) < slow_ones || the_first_is_slow())
            {
                self.small_until = (from + PAUSE).min(HEAD + SEGMENT);
                // SAFETY: `map` leaves room to round up to a huge page.
                unsafe { advise(start, from..self.small_until, Advice::LinuxNoHugepage) };
            }
            let (is_huge, began) = (from >= self.small_until, Instant::now());
            self.supplied = if is_huge { from + HUGE } else { len.next_multiple_of(STEP).min(self.small_until) };
            // SAFETY: as above.
            unsafe { advise(start, from..self.supplied, Advice::LinuxPopulateWrite) };
            if is_huge {
                SLOW_ONES.fetch_add(usize::from(began.elapsed() > SLOW), Relaxed);
                COME.fetch_add(1, Relaxed);
            }
        }
    }
}
