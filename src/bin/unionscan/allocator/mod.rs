//! The command's memory. A scan that takes milliseconds spends half of them touching new pages, so it uses few.
//!
//! Small blocks come from mimalloc, which is quickest at them. On Linux, pages and batches come from [`heap`], which
//! joins freed neighbours at once and so needs about half the memory.

#[cfg(target_os = "linux")]
mod by_size;
#[cfg(target_os = "linux")]
mod heap;
#[cfg(target_os = "linux")]
mod holes;
#[cfg(target_os = "linux")]
mod pages;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: by_size::BySize = by_size::BySize;

#[cfg(not(target_os = "linux"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
