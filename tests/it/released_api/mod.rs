//! The public Rust API of each release. If this stops compiling, so does some user's code.
//!
//! Add a module at each release, and change nothing that is here. A type parameter stands for every type that a caller
//! may pass as an `impl Trait` argument.

#![allow(dead_code, reason = "most of these functions only have to compile")]
#![allow(clippy::type_complexity, reason = "signatures are written out in full")]

/// Compiles only if the type has these traits, and those that every public type has.
macro_rules! implements {
    ($type:ty: $($traits:tt)+) => {{
        fn check<T: Debug + Send + Sync + Unpin + 'static + $($traits)+>() {}
        check::<$type>();
    }};
}

mod first;
mod second;
#[cfg(feature = "write")]
mod second_writing;
