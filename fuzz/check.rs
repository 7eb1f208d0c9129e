//! Feeds libFuzzer's inputs to the check that `UNIONSCAN_TARGET` names. `run`, beside this file, starts it.

#![no_main]

use std::sync::LazyLock;

use unionscan_kernels::decompress::fuzz::Codec;

static CHECK: LazyLock<fn(&[u8]) -> bool> = LazyLock::new(|| {
    // libFuzzer's hook would abort on a library's panic, which a check takes as a refusal. Ours still abort.
    drop(std::panic::take_hook());
    match std::env::var("UNIONSCAN_TARGET").unwrap_or_default().as_str() {
        "zstd" => |input| Codec::Zstd.check(input),
        "snappy" => |input| Codec::Snappy.check(input),
        "thrift" => unionscan::fuzz::thrift,
        "runs" => unionscan::fuzz::runs,
        "filter" => unionscan::fuzz::filter,
        "split" => unionscan::fuzz::split,
        "encrypted" => unionscan::fuzz::encrypted,
        "keys" => unionscan::fuzz::keys,
        "variant" => unionscan::fuzz::variant,
        other => panic!("there is no target '{other}'"),
    }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    CHECK(input);
});
