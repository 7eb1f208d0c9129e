//! Snappy and zstd for processors with AVX2 and BMI2. The portable path is each codec's library.
//!
//! A page of numbers compresses to a few literal bytes and a short match for each value. The libraries spend most of their
//! time on that in mispredicted branches and in loads that wait for stores, which these decoders avoid. They can also stop
//! part of the way and go on later.

#[cfg(target_arch = "x86_64")]
mod copy;
#[cfg(all(any(test, fuzzing), target_arch = "x86_64"))]
pub mod fuzz;
#[cfg(target_arch = "x86_64")]
mod input;
mod sizes;
#[cfg(target_arch = "x86_64")]
mod snappy;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
#[cfg(target_arch = "x86_64")]
mod zstd;

pub use sizes::{LONGEST_HEADER, SLACK, STEP};

/// Decodes one input. It leaves rare features to the library, so its refusal does not prove damage.
pub struct Decoder(Kind);

enum Kind {
    #[cfg(target_arch = "x86_64")]
    Snappy(snappy::Decoder),
    #[cfg(target_arch = "x86_64")]
    Zstd(zstd::Decoder),
}

#[cfg(target_arch = "x86_64")]
impl Decoder {
    /// Takes the header off the front of `input`, as does [`Decoder::zstd`].
    pub fn snappy(input: &mut &[u8]) -> Option<Self> {
        snappy::Decoder::new(input).filter(|_| super::has_avx2()).map(Kind::Snappy).map(Self)
    }

    pub fn zstd(input: &mut &[u8]) -> Option<Self> {
        super::has_avx2().then(|| zstd::Decoder::new(input))?.map(Kind::Zstd).map(Self)
    }

    /// Whether the header agrees with the whole output's `len`, and no checksum at the end covers the earlier bytes.
    pub fn can_stop_short_of(&self, len: usize) -> bool {
        match &self.0 {
            Kind::Snappy(decoder) => decoder.len == len,
            Kind::Zstd(decoder) => !decoder.has_checksum && decoder.len.is_none_or(|stated| stated == len as u64),
        }
    }

    /// How much input [`Decoder::run`] needs to go on and then to tell this again, given how the input starts.
    pub fn step_len(&self, input: &[u8]) -> usize {
        match &self.0 {
            Kind::Snappy(_) => snappy::STEP_LEN,
            Kind::Zstd(_) => zstd::step_len(input).unwrap_or(usize::MAX),
        }
    }

    /// Whether more input follows what [`Decoder::run`] is given next.
    pub fn expect_more(&mut self, is_more: bool) {
        if let Kind::Snappy(decoder) = &mut self.0 {
            decoder.has_only_a_part = is_more;
        }
    }

    /// Whether it is quicker than the library at the whole input, given its first step.
    pub fn is_quicker(&self, input: &[u8]) -> bool {
        match &self.0 {
            Kind::Snappy(_) => true,
            Kind::Zstd(_) => zstd::is_quicker(input) == Some(true),
        }
    }

    /// Takes from the front of `input` and appends to `out`, until that has at least `wanted` bytes or a step's input is not
    /// all there. Returns whether the end has come, which is then also that of `input`. Each call takes the same `out`. The
    /// output may fill `room`, beyond which `out` needs the capacity for [`SLACK`].
    pub fn run(
        &mut self,
        input: &mut &[u8],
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
    pub fn snappy(_: &mut &[u8]) -> Option<Self> {
        None
    }

    pub fn zstd(_: &mut &[u8]) -> Option<Self> {
        None
    }

    pub fn expect_more(&mut self, _: bool) {
        match self.0 {}
    }

    pub fn is_quicker(&self, _: &[u8]) -> bool {
        match self.0 {}
    }

    pub fn can_stop_short_of(&self, _: usize) -> bool {
        match self.0 {}
    }

    pub fn step_len(&self, _: &[u8]) -> usize {
        match self.0 {}
    }

    pub fn run(&mut self, _: &mut &[u8], _: &mut Vec<u8>, _: std::ops::Range<usize>, _: usize) -> Option<bool> {
        match self.0 {}
    }
}
