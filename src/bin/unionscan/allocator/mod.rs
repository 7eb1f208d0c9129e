//! The command's memory. A scan that takes milliseconds spends half of them touching new pages, so it uses few.
//!
//! With glibc, pages and batches come from [`heap`]. Other systems' allocators are slow under threads, and give way to
//! mimalloc, which here would add a millisecond to start-up and need twice the memory.

cfg_select! {
    all(target_os = "linux", target_env = "gnu") => {
        mod by_size;
        mod heap;
        mod holes;
        mod pages;

        #[global_allocator]
        static ALLOCATOR: by_size::BySize = by_size::BySize;

        /// To be called first of all. Each time that glibc extends a thread's arena, it waits for the others' new pages.
        pub fn tune() {
            // SAFETY: it takes only numbers, and no other thread runs yet.
            unsafe { libc::mallopt(libc::M_TOP_PAD, 16 << 20) };
        }
    }
    _ => {
        #[global_allocator]
        static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

        pub fn tune() {}
    }
}
