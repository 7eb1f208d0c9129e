//! Sending each block to the allocator that suits its size.

use std::alloc::{GlobalAlloc, Layout, System};

use super::heap::{self, Segment};

pub struct BySize;

#[inline]
fn segment_of(block: *mut u8, layout: Layout) -> Option<&'static Segment> {
    heap::suits(layout).then(|| heap::segment_of(block))?
}

// SAFETY: both are sound allocators, and a block's address tells which of them made it.
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        heap::take(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, and a block of the heap has the layout's size.
        unsafe {
            let zeroed = heap::take(layout).inspect(|block| block.write_bytes(0, layout.size()));
            zeroed.unwrap_or_else(|| System.alloc_zeroed(layout))
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match segment_of(block, layout) {
                Some(segment) => segment.give_back(block, layout.size()),
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on. They make the new layout valid, and both blocks have the
        // smaller size.
        unsafe {
            let resized = Layout::from_size_align_unchecked(size, layout.align());
            match (segment_of(block, layout), heap::suits(resized)) {
                (None, false) => return System.realloc(block, layout, size),
                (Some(segment), true) if segment.resize(block, layout.size(), size) => return block,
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

    /// Blocks of both allocators are resized, and freed by another thread.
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
