//! Blocks the size of a page or of a batch's column.
//!
//! Each thread has a segment of its own, to which its blocks return whichever thread frees them. So a thread writes to
//! memory that is still in its own cache, which matters most where cores share none.

use std::alloc::Layout;
use std::cell::Cell;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::holes::Holes;
use super::pages::{self, Pages, SEGMENT};

const SMALLEST: usize = 8 << 10;
/// A larger block is left to the system, which takes it back when it is freed.
const LARGEST: usize = 32 << 20;
const MOST_SEGMENTS: usize = 256;
/// Blocks start at multiples of this, and so share no cache line.
const GRAIN: usize = 128;

pub struct Segment {
    holes: Mutex<Holes<{ SEGMENT / SMALLEST + 1 }>>,
    pages: Mutex<Pages>,
    start: AtomicPtr<u8>,
}

static SEGMENTS: [Segment; MOST_SEGMENTS] = [const {
    Segment {
        holes: Mutex::new(Holes::new()),
        pages: Mutex::new(Pages::new()),
        start: AtomicPtr::new(std::ptr::null_mut()),
    }
}; MOST_SEGMENTS];
/// The same as each segment's own, but on cache lines that are seldom written.
static STARTS: [AtomicUsize; MOST_SEGMENTS] = [const { AtomicUsize::new(0) }; MOST_SEGMENTS];
static OPENED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HOME: Cell<Option<&'static Segment>> = const { Cell::new(None) };
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn rounded(size: usize) -> u32 {
    size.next_multiple_of(GRAIN) as u32
}

#[inline]
pub fn suits(layout: Layout) -> bool {
    (SMALLEST..=LARGEST).contains(&layout.size()) && layout.align() <= GRAIN
}

/// `None` if the layout does not suit, or no memory is to be had.
#[inline]
pub fn take(layout: Layout) -> Option<*mut u8> {
    suits(layout).then(|| take_anywhere(rounded(layout.size())))?
}

fn take_anywhere(len: u32) -> Option<*mut u8> {
    if HOME.get().is_none() {
        HOME.set(open());
    }
    let mut all = HOME.get().into_iter().chain(&SEGMENTS[..OPENED.load(Ordering::Relaxed)]);
    all.find_map(|segment| segment.take(len)).or_else(|| open()?.take(len))
}

fn open() -> Option<&'static Segment> {
    static OPENING: Mutex<()> = Mutex::new(());
    let _alone = lock(&OPENING);
    let index = OPENED.load(Ordering::Relaxed);
    let (segment, start) = (SEGMENTS.get(index)?, pages::map()?);
    segment.start.store(start, Ordering::Relaxed);
    STARTS[index].store(start.addr(), Ordering::Relaxed);
    OPENED.store(index + 1, Ordering::Release);
    lock(&segment.holes).add(0..SEGMENT as u32);
    Some(segment)
}

pub fn segment_of(block: *mut u8) -> Option<&'static Segment> {
    let holds = |start: &AtomicUsize| block.addr().wrapping_sub(start.load(Ordering::Relaxed)) < SEGMENT;
    STARTS[..OPENED.load(Ordering::Acquire)].iter().position(holds).map(|index| &SEGMENTS[index])
}

impl Segment {
    fn take(&self, len: u32) -> Option<*mut u8> {
        let place = lock(&self.holes).take(len)?;
        Some(self.prepare(place + len).wrapping_add(place as usize))
    }

    /// Returns the segment's start.
    fn prepare(&self, end: u32) -> *mut u8 {
        let start = self.start.load(Ordering::Relaxed);
        // SAFETY: the start came from `map`, and the end lies within its length.
        unsafe { lock(&self.pages).supply(start, end as usize) };
        start
    }

    fn place_of(&self, block: *mut u8) -> u32 {
        (block.addr() - self.start.load(Ordering::Relaxed).addr()) as u32
    }

    /// # Safety
    /// The block is this segment's, has this size, and is not used again.
    pub unsafe fn give_back(&self, block: *mut u8, size: usize) {
        let place = self.place_of(block);
        lock(&self.holes).add(place..place + rounded(size));
    }

    /// Returns whether the block could have the new size where it is.
    ///
    /// # Safety
    /// The block is this segment's and has the `old` size, and the `new` one [`suits`]. What it loses is not used again.
    pub unsafe fn resize(&self, block: *mut u8, old: usize, new: usize) -> bool {
        let [old_end, new_end] = [old, new].map(|size| self.place_of(block) + rounded(size));
        if new_end < old_end {
            lock(&self.holes).add(new_end..old_end);
        }
        let fits = new_end <= old_end || lock(&self.holes).take_range(old_end..new_end);
        if fits {
            self.prepare(new_end);
        }
        fits
    }
}
