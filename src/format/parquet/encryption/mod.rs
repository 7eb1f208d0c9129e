//! Modular encryption. Each footer, page header, page, index and bloom filter is a *module*, encrypted by itself.

#[cfg_attr(not(feature = "encryption"), path = "no_cipher.rs")]
mod cipher;
mod file;
mod modules;

pub(super) use file::{FileKeys, Unlocked};
pub(super) use modules::{ChunkCipher, Module, module_len};
