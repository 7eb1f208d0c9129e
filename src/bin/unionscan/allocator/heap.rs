//! Blocks the size of a page or of a batch's column.
//!
//! Each thread has a segment of its own, to which its blocks return whichever thread frees them. So a thread writes to
//! memory that is still in its own cache, which matters most where cores share none.

use std::alloc::Layout;
use std::cell::LazyCell;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::holes::Holes;
use super::pages::{self, Pages, SEGMENT};

pub const SMALLEST: usize = 8 << 10;
/// A larger block is left to glibc, which gives it pages only as they are written.
const LARGEST: usize = 4 << 20;
/// Once the segments have this many bytes of pages, a thread takes new ones only if no other's lie unused.
const GENEROUS: usize = 96 << 20;
const MOST_SEGMENTS: usize = 256;
/// Blocks start at multiples of this, and so share no cache line.
const GRAIN: usize = 128;

pub struct Segment {
    /// Its bound rests on no block being smaller than [`SMALLEST`]. Taking its lock also makes `start` visible.
    holes: Mutex<Holes<{ SEGMENT / SMALLEST + 1 }>>,
    pages: Mutex<Pages>,
    /// How far its pages have been supplied.
    supplied: AtomicUsize,
    start: AtomicPtr<u8>,
}

static SEGMENTS: [Segment; MOST_SEGMENTS] = [const {
    Segment {
        holes: Mutex::new(Holes::new()),
        pages: Mutex::new(Pages::new()),
        supplied: AtomicUsize::new(0),
        start: AtomicPtr::new(std::ptr::null_mut()),
    }
}; MOST_SEGMENTS];
/// The same as each segment's own, but on cache lines that are seldom written.
static STARTS: [AtomicUsize; MOST_SEGMENTS] = [const { AtomicUsize::new(0) }; MOST_SEGMENTS];
static OPENED: AtomicUsize = AtomicUsize::new(0);
static SUPPLIED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static HOME: LazyCell<Option<&'static Segment>> = const { LazyCell::new(open) };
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
    let (home, all) = (HOME.with(|home| **home), &SEGMENTS[..OPENED.load(Ordering::Relaxed)]);
    let lenders = if SUPPLIED.load(Ordering::Relaxed) < GENEROUS { &[] } else { all };
    let with_pages = home.into_iter().chain(lenders).map(|segment| (segment, segment.supplied.load(Ordering::Relaxed)));
    let mut choices = with_pages.chain(home.into_iter().chain(all).map(|segment| (segment, SEGMENT)));
    choices.find_map(|(segment, end)| segment.take(len, end)).or_else(|| open()?.take(len, SEGMENT))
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
    /// From before `end`.
    fn take(&self, len: u32, end: usize) -> Option<*mut u8> {
        let place = lock(&self.holes).take(len, end as u32)?;
        Some(self.prepare(place + len).wrapping_add(place as usize))
    }

    /// Returns the segment's start.
    fn prepare(&self, end: u32) -> *mut u8 {
        let start = self.start.load(Ordering::Relaxed);
        if end as usize > self.supplied.load(Ordering::Relaxed) {
            let mut pages = lock(&self.pages);
            // SAFETY: the start came from `map`, and the end lies within its length.
            let supplied = unsafe { pages.supply(start, end as usize) };
            SUPPLIED.fetch_add(supplied - self.supplied.swap(supplied, Ordering::Relaxed), Ordering::Relaxed);
        }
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
