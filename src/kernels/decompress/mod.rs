//! Snappy and zstd for processors with AVX2 and BMI2. The portable path is each codec's library.
//!
//! A page of numbers compresses to a few literal bytes and a short match for each value. The libraries spend most of their
//! time on that in mispredicted branches and in loads that wait for stores, which these decoders avoid. They can also stop
//! part of the way and go on later.

#[cfg(target_arch = "x86_64")]
mod copy;
#[cfg(target_arch = "x86_64")]
mod snappy;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
#[cfg(target_arch = "x86_64")]
mod zstd;

/// Copies are done in whole vectors, so buffers have this many bytes to spare.
pub(crate) const SLACK: usize = 64;

/// Takes a little-endian number of up to eight bytes off the front of `input`.
#[cfg(target_arch = "x86_64")]
#[inline]
fn take_number(input: &mut &[u8], bytes: usize) -> Option<u64> {
    Some(input.split_off(..bytes)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// Decodes one input. It leaves rare features to the library, so its refusal does not prove damage.
pub(crate) struct Decoder(Kind);

enum Kind {
    #[cfg(target_arch = "x86_64")]
    Snappy(snappy::Decoder),
    #[cfg(target_arch = "x86_64")]
    Zstd(zstd::Decoder),
}

#[cfg(target_arch = "x86_64")]
impl Decoder {
    pub fn snappy(input: &[u8]) -> Option<Self> {
        snappy::Decoder::new(input).filter(|_| super::has_avx2()).map(Kind::Snappy).map(Self)
    }

    pub fn zstd(input: &[u8]) -> Option<Self> {
        super::has_avx2().then(|| zstd::Decoder::new(input))?.map(Kind::Zstd).map(Self)
    }

    /// Whether it is quicker than the library at the whole of `input`.
    pub fn is_quicker(&self, input: &[u8]) -> bool {
        match &self.0 {
            Kind::Snappy(_) => true,
            Kind::Zstd(decoder) => decoder.is_quicker(input) == Some(true),
        }
    }

    /// Appends to `out` until it has at least `wanted` bytes, and returns whether the input has ended. Each call takes the
    /// same `input` and `out`. The output may fill `room`, beyond which `out` needs the capacity for [`SLACK`].
    pub fn run(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        room: std::ops::Range<usize>,
        wanted: usize,
    ) -> Option<bool> {
        let mut out = copy::Output::new(out, room)?;
        // SAFETY: a decoder is only made where the processor has its features.
        unsafe {
            match &mut self.0 {
                Kind::Snappy(decoder) => decoder.run(input, &mut out, wanted),
                Kind::Zstd(decoder) => decoder.run(input, &mut out, wanted),
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Decoder {
    pub fn snappy(_: &[u8]) -> Option<Self> {
        None
    }

    pub fn zstd(_: &[u8]) -> Option<Self> {
        None
    }

    pub fn is_quicker(&self, _: &[u8]) -> bool {
        match self.0 {}
    }

    pub fn run(&mut self, _: &[u8], _: &mut Vec<u8>, _: std::ops::Range<usize>, _: usize) -> Option<bool> {
        match self.0 {}
    }
}
