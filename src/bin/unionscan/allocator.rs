//! The command's memory. A scan that takes milliseconds spends half of them touching new pages, so it uses few.
//!
//! Small blocks come from mimalloc, which is quickest at them. Pages and batches come from one heap of glibc's, which
//! joins freed neighbours whichever thread frees them, and so needs about half the memory.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod by_size {
    use std::alloc::{GlobalAlloc, Layout, System};

    use mimalloc::MiMalloc;

    const LARGE: usize = 8 << 10;

    pub struct BySize;

    macro_rules! by_size {
        ($size:expr, $method:ident($($argument:expr),*)) => {
            // SAFETY: the caller's promises are passed on, and a block's size always picks the allocator that made it.
            unsafe { if $size < LARGE { MiMalloc.$method($($argument),*) } else { System.$method($($argument),*) } }
        };
    }

    // SAFETY: both are sound allocators, and no block of one reaches the other.
    unsafe impl GlobalAlloc for BySize {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            by_size!(layout.size(), alloc(layout))
        }

        #[inline]
        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            by_size!(layout.size(), alloc_zeroed(layout))
        }

        #[inline]
        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            by_size!(layout.size(), dealloc(block, layout))
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            if (layout.size() < LARGE) == (size < LARGE) {
                return by_size!(size, realloc(block, layout, size));
            }
            // SAFETY: the caller promises that the new layout is valid, and both blocks have the smaller size.
            unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            }
        }
    }

    #[global_allocator]
    static ALLOCATOR: BySize = BySize;

    pub fn tune() {
        let settings = [
            (libc::M_ARENA_MAX, 1),
            // What is freed is soon needed again, so it is not given back to the system.
            (libc::M_MMAP_THRESHOLD, 32 << 20),
            (libc::M_TRIM_THRESHOLD, 256 << 20),
            (libc::M_TOP_PAD, 16 << 20),
        ];
        for (setting, value) in settings {
            // SAFETY: it takes only numbers, and no other thread runs yet.
            unsafe { libc::mallopt(setting, value) };
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// To be called first of all.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    by_size::tune();
}
