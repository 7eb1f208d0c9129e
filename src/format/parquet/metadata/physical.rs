//! How Parquet stores a leaf's values, whatever they mean.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    Bytes,
    Fixed(usize),
}

impl Physical {
    pub fn new(code: Option<i64>, length: i64) -> Option<Self> {
        let plain = [Self::Boolean, Self::Int32, Self::Int64, Self::Int96, Self::Float, Self::Double, Self::Bytes];
        match code {
            Some(code @ 0..7) => Some(plain[code as usize]),
            Some(7) if (1..=1 << 24).contains(&length) => Some(Self::Fixed(length as usize)),
            _ => None,
        }
    }

    /// Bytes per value, where that is fixed and whole.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Boolean | Self::Bytes => None,
            Self::Int32 | Self::Float => Some(4),
            Self::Int64 | Self::Double => Some(8),
            Self::Int96 => Some(12),
            Self::Fixed(width) => Some(width),
        }
    }

    /// What a value takes once decoded, apart from its text.
    pub fn decoded_width(self) -> u64 {
        const VIEW: usize = 16;
        if self == Self::Boolean { 1 } else { self.width().unwrap_or(VIEW) as u64 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "BOOLEAN",
            Self::Int32 => "INT32",
            Self::Int64 => "INT64",
            Self::Int96 => "INT96",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::Bytes => "BYTE_ARRAY",
            Self::Fixed(_) => "FIXED_LEN_BYTE_ARRAY",
        }
    }
}
