//! The command's memory. A scan that takes milliseconds spends half of them touching new pages, so it uses few.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod by_size;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod holes;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod pages;

cfg_select! {
    all(target_os = "linux", target_env = "gnu") => {
        pub use by_size::tune;

        #[global_allocator]
        static ALLOCATOR: by_size::BySize = by_size::BySize;
    }
    _ => {
        #[global_allocator]
        static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

        pub fn tune() {}
    }
}
