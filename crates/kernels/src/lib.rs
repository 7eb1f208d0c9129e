//! Tight loops over bits, codes, views and compressed bytes, for unionscan. Their interface may change in any release.
//!
//! All of unionscan's `unsafe` lives here, behind safe functions. Each kernel has a portable path, and picks AVX2 and
//! BMI2 at run time where the processor has them.
//!
//! Other crates inline only what is generic or marked `#[inline]`.

pub mod bits;
pub mod decompress;
pub mod gather;
pub mod lanes;
pub mod recycle;
pub mod search;
pub mod unpack;
pub mod varint;
pub mod views;

#[cfg(test)]
mod tests;

#[cfg(test)]
thread_local! {
    static PORTABLE_ONLY: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn has_sse2() -> bool {
    #[cfg(test)]
    if PORTABLE_ONLY.get() {
        return false;
    }
    !cfg!(feature = "portable")
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn has_avx2() -> bool {
    use std::arch::is_x86_feature_detected as has;
    static HAS: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt"));
    has_sse2() && *HAS
}

/// Runs `body`, compiled a second time for AVX2. Mark the closure `#[inline(always)]`, or it is compiled only once.
#[inline(always)]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has these features.
        return unsafe { with_avx2(body) };
    }
    body()
}

#[inline(always)]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
