//! Rice codes for the gaps between sorted numbers: the high part in unary, and then the low bits as they are.

/// Gaps of about two to this power take the fewest bits.
pub(super) const LOW_BITS: u32 = 19;
const LOW_MASK: u64 = (1 << LOW_BITS) - 1;

/// Of each of `sorted` but the first. Bits fill a byte from its lowest.
pub(super) fn encode_gaps(sorted: &[u64]) -> Vec<u8> {
    let (mut bytes, mut at) = (Vec::new(), 0);
    for gap in sorted.windows(2).map(|pair| pair[1] - pair[0]) {
        // The zeros of the high part are there already. A one ends them.
        at += (gap >> LOW_BITS) as usize;
        let (start, code) = (at / 8, ((gap & LOW_MASK) << 1 | 1) << (at % 8));
        at += 1 + LOW_BITS as usize;
        bytes.resize(at.div_ceil(8), 0);
        bytes[start..].iter_mut().zip(code.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
    }
    bytes
}

/// `first`, and the numbers that follow it by the gaps in `bytes`.
pub(super) fn decode(first: u64, bytes: &[u8]) -> impl Iterator<Item = u64> {
    /// A word that starts anywhere in a byte has at least so many bits.
    const SURE_BITS: u32 = 56;
    let word_at = |at: usize| {
        let (rest, mut word) = (bytes.get(at / 8..).filter(|rest| !rest.is_empty())?, [0; 8]);
        match rest.first_chunk() {
            Some(whole) => word = *whole,
            None => word[..rest.len()].copy_from_slice(rest),
        }
        Some(u64::from_le_bytes(word) >> (at % 8))
    };
    let mut at = 0;
    std::iter::successors(Some(first), move |&before| {
        let start = at;
        loop {
            let zeros = word_at(at)?.trailing_zeros().min(SURE_BITS);
            at += zeros as usize;
            if zeros < SURE_BITS {
                break;
            }
        }
        let gap = ((at - start) as u64) << LOW_BITS | word_at(at)? >> 1 & LOW_MASK;
        at += 1 + LOW_BITS as usize;
        before.checked_add(gap)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_of_every_size_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in (1..200).chain([5000]) {
            let mut sorted = vec![rng.u64(..1 << 50)];
            for _ in 1..count {
                let bits = rng.u32(..28);
                sorted.push(sorted[sorted.len() - 1] + rng.u64(..1 << bits));
            }
            assert_eq!(decode(sorted[0], &encode_gaps(&sorted)).collect::<Vec<_>>(), sorted);
        }
    }
}
