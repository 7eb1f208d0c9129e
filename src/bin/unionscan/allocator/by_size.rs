//! Sending each block to the allocator that suits it.
//!
//! Pages and batches come from [`heap`], which needs half of mimalloc's memory for them. Small blocks come from glibc at
//! first, which starts a millisecond sooner, and later from mimalloc, which is quicker where another thread frees them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use mimalloc::MiMalloc;

use super::heap::{self, Segment};
use super::pages;

/// How many small blocks a thread takes from glibc.
const FIRST_BLOCKS: u32 = 50_000;

pub struct BySize;

#[derive(Clone, Copy)]
enum Maker {
    Heap(&'static Segment),
    MiMalloc,
    System,
}

/// To be called first of all.
pub fn tune() {
    let settings = [
        // Each of its arenas takes 64 MiB of addresses.
        (libc::M_ARENA_MAX, if pages::are_addresses_limited() { 1 } else { 8 }),
        // What is freed is soon needed again, so it is not given back to the system.
        (libc::M_MMAP_THRESHOLD, 32 << 20),
        (libc::M_TRIM_THRESHOLD, 256 << 20),
        // Each time that an arena grows, it waits for the other threads' new pages.
        (libc::M_TOP_PAD, 16 << 20),
    ];
    // SAFETY: these take only numbers, and no other thread runs yet.
    unsafe {
        for (setting, value) in settings {
            libc::mallopt(setting, value);
        }
        // mimalloc has turned huge pages off for the whole process, to do without them itself.
        libc::prctl(libc::PR_SET_THP_DISABLE, 0usize, 0usize, 0usize, 0usize);
    }
}

/// Whether a new block is for mimalloc.
#[inline]
fn takes_mimalloc(layout: Layout) -> bool {
    thread_local! {
        static LEFT: Cell<u32> = const { Cell::new(FIRST_BLOCKS) };
    }
    layout.size() < heap::SMALLEST && LEFT.replace(LEFT.get().saturating_sub(1)) == 0
}

#[inline]
fn maker_of(block: *mut u8, layout: Layout) -> Maker {
    if layout.size() >= heap::SMALLEST {
        return heap::segment_of(block).map_or(Maker::System, Maker::Heap);
    }
    // SAFETY: it takes any address.
    if unsafe { mimalloc::sys::mi_any_heap_contains(block.cast()) } { Maker::MiMalloc } else { Maker::System }
}

// SAFETY: all three are sound allocators, and a block's address tells which of them made it.
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match takes_mimalloc(layout) {
                true => MiMalloc.alloc(layout),
                false => heap::take(layout).unwrap_or_else(|| System.alloc(layout)),
            }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and a block of the heap has the layout's size.
        unsafe {
            match takes_mimalloc(layout) {
                true => MiMalloc.alloc_zeroed(layout),
                false => heap::take(layout)
                    .inspect(|block| block.write_bytes(0, layout.size()))
                    .unwrap_or_else(|| System.alloc_zeroed(layout)),
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match maker_of(block, layout) {
                Maker::Heap(segment) => segment.give_back(block, layout.size()),
                Maker::MiMalloc => MiMalloc.dealloc(block, layout),
                Maker::System => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on. They make the new layout valid, and both blocks have the
        // smaller size.
        unsafe {
            let resized = Layout::from_size_align_unchecked(size, layout.align());
            match maker_of(block, layout) {
                Maker::Heap(segment) if heap::suits(resized) && segment.resize(block, layout.size(), size) => {
                    return block;
                }
                Maker::MiMalloc if size < heap::SMALLEST => return MiMalloc.realloc(block, layout, size),
                Maker::System if !heap::suits(resized) => return System.realloc(block, layout, size),
                _ => {}
            }
            let moved = self.alloc(resized);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    /// Blocks of every allocator are resized, and freed by another thread.
    #[test]
    fn blocks_keep_their_bytes() {
        let (sender, receiver) = mpsc::sync_channel::<(u8, Vec<u8>)>(8);
        let check = |(mark, block): &(u8, Vec<u8>)| assert!(block.iter().step_by(61).all(|byte| byte == mark));
        std::thread::scope(|scope| {
            for seed in 0..3 {
                let sender = sender.clone();
                scope.spawn(move || {
                    let (mut random, mut kept) = (fastrand::Rng::with_seed(seed), Vec::new());
                    for round in 0..600 {
                        let small: Vec<_> = (0..super::FIRST_BLOCKS / 300).map(|_| Box::new(round)).collect();
                        assert!(small.iter().all(|boxed| **boxed == round));
                        let scale = if round % 200 == 0 { 24 } else { random.usize(10..20) };
                        check(&(0, vec![0; random.usize(1 << scale..3 << scale)]));
                        kept.push((random.u8(1..), Vec::new()));
                        let (index, len) = (random.usize(..kept.len()), random.usize(1 << scale..3 << scale));
                        let (mark, block) = &mut kept[index];
                        let added = vec![*mark; len.saturating_sub(block.len())];
                        block.extend_from_slice(&added);
                        block.truncate(len);
                        block.shrink_to_fit();
                        if kept.len() > 20 {
                            sender.send(kept.swap_remove(random.usize(..kept.len()))).unwrap();
                        }
                    }
                    kept.iter().for_each(check);
                });
            }
            drop(sender);
            receiver.iter().for_each(|block| check(&block));
        });
    }
}
