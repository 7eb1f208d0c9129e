//! What a summary of some rows tells about a condition on them.

/// How many of the rows pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Never,
    Maybe,
    Always,
}

impl Verdict {
    /// Whether the rows pass, if they all fare alike.
    pub fn as_bool(self) -> Option<bool> {
        (self != Self::Maybe).then_some(self == Self::Always)
    }

    /// Metadata that nobody vouches for can skip rows, but cannot spare them their test.
    pub fn if_vouched(self, is_vouched: bool) -> Self {
        if self == Self::Always && !is_vouched { Self::Maybe } else { self }
    }
}

impl From<bool> for Verdict {
    fn from(passes: bool) -> Self {
        if passes { Self::Always } else { Self::Never }
    }
}
