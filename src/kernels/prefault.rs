//! Asking the system for a buffer's pages in one call, which takes a third less time than faulting on each.

/// For the spare capacity of `buffer` up to the length `end`, which is about to be written.
pub(crate) fn prefault<T>(buffer: &mut Vec<T>, end: usize) {
    #[cfg(target_os = "linux")]
    {
        use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        const PAGE: usize = 4 << 10;
        /// After this many bytes, the allocator mostly hands out memory that has been used before.
        static LEFT: AtomicUsize = AtomicUsize::new(96 << 20);

        let len = end.min(buffer.capacity()).saturating_sub(buffer.len()) * size_of::<T>();
        if len >= 8 * PAGE && LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(len)).is_ok() {
            let start = buffer.spare_capacity_mut().as_mut_ptr().cast::<u8>();
            let skipped = start.align_offset(PAGE);
            // SAFETY: the range lies in the buffer, and this advice changes no content. It may fail, on an old kernel or with
            // other page sizes, and then the pages are faulted in as usual.
            _ = unsafe {
                rustix::mm::madvise(start.add(skipped).cast(), len - skipped, rustix::mm::Advice::LinuxPopulateWrite)
            };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (buffer, end);
}
