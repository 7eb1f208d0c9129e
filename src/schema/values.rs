//! A column's values as a decoder leaves them, before any conversion.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, BooleanBufferBuilder};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType;
use unionscan_kernels::gather::{Codes, Positions, gather, gather_array, spread_array};
use unionscan_kernels::{bits, lanes, views};

use super::copying::concat;
use super::keys::{array_of, keys_of};
use crate::error::{Error, Result, unexpected};

/// Arrays have the file's type, in the layout that is cheapest to decode: text is a `BinaryView` that nobody has
/// validated yet, a small decimal may be `Decimal64`, and a wide timestamp is nanoseconds in 64 or 128 bits. Where
/// there is no value at all, they may have the null type.
#[derive(Clone, Debug)]
pub(crate) enum Values {
    Plain(ArrayRef),
    /// Every code, under a NULL too, is below the dictionary's length, unless the dictionary is empty.
    Coded {
        dictionary: Arc<Dictionary>,
        codes: Codes,
        nulls: Option<NullBuffer>,
    },
    Nested(Nested),
}

#[derive(Clone, Debug)]
pub(crate) struct Nested {
    pub len: usize,
    pub nulls: Option<NullBuffer>,
    pub layout: Layout,
    pub children: Vec<Values>,
}

#[derive(Clone, Debug)]
pub(crate) enum Layout {
    /// Each child has a slot for each row.
    Struct,
    /// A list or a map: how many of the children's slots each row takes.
    Lengths(Vec<u32>),
    /// Which child holds each row. Each child has a slot for each row.
    #[cfg_attr(not(feature = "orc"), expect(dead_code))]
    Union(Vec<i8>),
}

/// The entries of a page or stripe dictionary, and what has been worked out about them.
#[derive(Debug)]
pub(crate) struct Dictionary {
    pub entries: ArrayRef,
    /// The entries in the unified type, if all of them convert.
    pub(super) converted: OnceLock<Option<ArrayRef>>,
    /// Those as an Arrow dictionary, with a row for each entry.
    pub(super) recoded: OnceLock<Option<ArrayRef>>,
    /// The length of its longest text.
    longest: OnceLock<u32>,
    /// By the address of what each was computed for.
    memos: Mutex<foldhash::HashMap<usize, Memo>>,
}

/// A result, beside what it was computed for. Holding the latter keeps its address from being reused.
type Memo = (Arc<dyn Any + Send + Sync>, Arc<dyn Any + Send + Sync>);

pub(crate) fn is_bytes(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8View | DataType::BinaryView | DataType::FixedSizeBinary(_))
}

/// An array whose type [`is_bytes`], in the one layout that filters and casts work on.
pub(crate) fn as_bytes(array: &dyn Array) -> BinaryViewArray {
    match array.data_type() {
        DataType::BinaryView => array.as_binary_view().clone(),
        DataType::Utf8View => array.as_string_view().clone().to_binary_view(),
        _ => array.as_fixed_size_binary().iter().collect(),
    }
}

/// What each row takes in an array, apart from long text and the items of lists that vary in length.
pub(crate) fn slot_bytes(data_type: &DataType) -> usize {
    match data_type {
        DataType::FixedSizeBinary(width) => *width as usize,
        DataType::BinaryView | DataType::Utf8View => 16,
        DataType::List(_) | DataType::Map(..) => 4,
        DataType::FixedSizeList(item, length) => slot_bytes(item.data_type()).saturating_mul(*length as usize),
        DataType::Struct(fields) => {
            fields.iter().map(|field| slot_bytes(field.data_type())).fold(0, usize::saturating_add)
        }
        other => other.primitive_width().unwrap_or(1),
    }
}

impl Dictionary {
    pub fn new(entries: ArrayRef) -> Arc<Self> {
        Arc::new(Self {
            entries,
            converted: OnceLock::new(),
            recoded: OnceLock::new(),
            longest: OnceLock::new(),
            memos: Mutex::default(),
        })
    }

    /// Computes something once for each `subject`. `None` if there is no room for another result of a byte an entry.
    pub fn memo<S: Any + Send + Sync, T: Any + Send + Sync>(
        &self,
        subject: &Arc<S>,
        compute: impl FnOnce() -> T,
    ) -> Option<Arc<T>> {
        const ROOM: usize = 4 << 20;
        let mut memos = self.memos.lock().unwrap_or_else(PoisonError::into_inner);
        let address = Arc::as_ptr(subject).addr();
        if !memos.contains_key(&address) && memos.len() < (ROOM / (self.entries.len() + 64)).max(16) {
            memos.insert(address, (subject.clone(), Arc::new(compute())));
        }
        memos.get(&address)?.1.clone().downcast().ok()
    }
}

impl Values {
    pub fn coded(dictionary: Arc<Dictionary>, codes: Vec<u32>) -> Result<Self> {
        let codes = Codes::new(codes);
        if codes.bound() > dictionary.entries.len() {
            return Err(Error::corrupt("a code points past the end of its dictionary"));
        }
        Ok(Self::Coded { dictionary, codes, nulls: None })
    }

    pub fn none() -> Self {
        Self::Plain(Arc::new(arrow::array::NullArray::new(0)))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Plain(array) => array.len(),
            Self::Coded { codes, .. } => codes.len(),
            Self::Nested(nested) => nested.len,
        }
    }

    pub fn nulls(&self) -> Option<NullBuffer> {
        match self {
            Self::Plain(array) => array.logical_nulls(),
            Self::Coded { nulls, .. }
            | Self::Nested(Nested { nulls, layout: Layout::Struct | Layout::Lengths(_), .. }) => nulls.clone(),
            // An Arrow union has no NULLs of its own, so a NULL member makes a NULL row.
            Self::Nested(Nested { layout: Layout::Union(tags), children, .. }) => {
                let members: Vec<_> = children.iter().map(Self::nulls).collect();
                let is_valid =
                    |(row, &tag): (usize, &i8)| members[tag as usize].as_ref().is_none_or(|nulls| nulls.is_valid(row));
                Some(tags.iter().enumerate().map(is_valid).collect())
            }
        }
    }

    pub fn null_count(&self) -> usize {
        self.nulls().map_or(0, |nulls| nulls.null_count())
    }

    /// Flat values as one array. Of nested ones it keeps only which rows are NULL.
    pub fn flatten(&self) -> Result<ArrayRef> {
        match self {
            Self::Plain(array) => Ok(array.clone()),
            Self::Coded { dictionary, codes, nulls } => {
                gather_array(&dictionary.entries, codes.as_slice(), nulls.clone()).map_err(unexpected)
            }
            Self::Nested(nested) => {
                Ok(Arc::new(arrow::array::BooleanArray::new(BooleanBuffer::new_set(nested.len), self.nulls())))
            }
        }
    }

    /// The first `rows` rows.
    pub fn head(&self, rows: usize) -> Result<Self> {
        let Self::Nested(Nested { nulls, layout, children, .. }) = self else {
            return Ok(Self::Plain(self.flatten()?.slice(0, rows)));
        };
        let (layout, slots) = match layout {
            Layout::Struct => (Layout::Struct, rows),
            Layout::Union(tags) => (Layout::Union(tags[..rows].to_vec()), rows),
            Layout::Lengths(lengths) => {
                (Layout::Lengths(lengths[..rows].to_vec()), lengths[..rows].iter().map(|&length| length as usize).sum())
            }
        };
        let children = children.iter().map(|child| child.head(slots)).collect::<Result<_>>()?;
        Ok(Self::Nested(Nested {
            len: rows,
            nulls: nulls.as_ref().map(|nulls| nulls.slice(0, rows)),
            layout,
            children,
        }))
    }

    /// The rows at the set positions of `mask`.
    pub fn keep(&self, mask: &BooleanBuffer) -> Result<Self> {
        let positions = bits::positions(mask);
        if positions.len() == mask.len() {
            return Ok(self.clone());
        }
        let nulls = self
            .nulls()
            .map(|nulls| NullBuffer::new(bits::compress(nulls.inner(), mask)))
            .filter(|nulls| nulls.null_count() > 0);
        Ok(match self {
            Self::Coded { dictionary, codes, .. } => {
                Self::Coded { dictionary: dictionary.clone(), codes: Codes::new(gather(codes, &positions)), nulls }
            }
            Self::Plain(array) => {
                Self::Plain(gather_array(array, Positions::of(&positions), nulls).map_err(unexpected)?)
            }
            Self::Nested(Nested { layout, children, .. }) => {
                let (layout, slots) = match layout {
                    Layout::Struct => (Layout::Struct, mask.clone()),
                    Layout::Union(tags) => (Layout::Union(gather(tags, &positions)), mask.clone()),
                    Layout::Lengths(lengths) => {
                        let mut items = BooleanBufferBuilder::new(children.first().map_or(0, Self::len));
                        lengths
                            .iter()
                            .zip(mask)
                            .for_each(|(&length, is_kept)| items.append_n(length as usize, is_kept));
                        (Layout::Lengths(gather(lengths, &positions)), items.build())
                    }
                };
                let children = children.iter().map(|child| child.keep(&slots)).collect::<Result<_>>()?;
                Self::Nested(Nested { len: positions.len(), nulls, layout, children })
            }
        })
    }

    /// Moves the values to the set positions of `valid`, which has one for each, and makes the others NULL.
    pub fn spread(self, valid: Option<&BooleanBuffer>) -> Result<Self> {
        let Some(valid) = valid.filter(|valid| valid.len() != self.len()) else { return Ok(self) };
        let inner = self.nulls().filter(|nulls| nulls.null_count() > 0);
        let nulls =
            NullBuffer::new(inner.as_ref().map_or_else(|| valid.clone(), |inner| bits::expand(inner.inner(), valid)));
        Ok(match self {
            Self::Plain(array) if inner.is_none() => Self::Plain(spread_array(&array, nulls).map_err(unexpected)?),
            Self::Plain(array) => {
                let in_order: Vec<u32> = (0..array.len() as u32).collect();
                let positions = lanes::spread(&in_order, valid);
                Self::Plain(gather_array(&array, Positions::of(&positions), Some(nulls)).map_err(unexpected)?)
            }
            Self::Coded { dictionary, codes, .. } => {
                Self::Coded { dictionary, codes: Codes::new(lanes::spread(&codes, valid)), nulls: Some(nulls) }
            }
            Self::Nested(Nested { layout, children, .. }) => {
                let spread_all = |children: Vec<Self>| {
                    children.into_iter().map(|child| child.spread(Some(valid))).collect::<Result<_>>()
                };
                let (layout, children) = match layout {
                    Layout::Struct => (Layout::Struct, spread_all(children)?),
                    Layout::Lengths(lengths) => (Layout::Lengths(lanes::spread(&lengths, valid)), children),
                    Layout::Union(tags) => (Layout::Union(lanes::spread(&tags, valid)), spread_all(children)?),
                };
                Self::Nested(Nested { len: valid.len(), nulls: Some(nulls), layout, children })
            }
        })
    }

    /// Flat values of one type, one after the other.
    pub fn concat(mut parts: Vec<Self>) -> Result<Self> {
        if parts.len() <= 1 {
            return Ok(parts.pop().unwrap_or_else(Self::none));
        }
        let mut arrays = parts.iter().map(Self::flatten).collect::<Result<Vec<_>>>()?;
        // Wide timestamps take 128 bits only in the parts that need them.
        if arrays.windows(2).any(|pair| pair[0].data_type() != pair[1].data_type()) {
            let widen = |array: &ArrayRef| array_of(&keys_of(array), &Self::WIDE_NANOS, array.nulls().cloned());
            arrays = arrays.iter().map(widen).collect::<Result<_>>()?;
        }
        concat(&arrays).map(Self::Plain).map_err(unexpected)
    }

    /// The layout of wide timestamps that 64 bits cannot hold.
    pub const WIDE_NANOS: DataType = DataType::Decimal128(38, 0);

    /// The bytes of flat values' text, counted for each value even where they share it.
    pub fn text_bytes(&self) -> u64 {
        /// Where no entry is longer, counting each as the longest is near enough.
        const SHORT: u32 = 64;
        let (entries, coded) = match self {
            Self::Plain(array) => (array, None),
            Self::Coded { dictionary, codes, .. } => (&dictionary.entries, Some((dictionary, codes))),
            Self::Nested(_) => return 0,
        };
        if let DataType::FixedSizeBinary(width) = entries.data_type() {
            return *width as u64 * self.len() as u64;
        }
        // Without buffers, each value lies in its view.
        let Some(entries) = entries.as_binary_view_opt().filter(|entries| !entries.data_buffers().is_empty()) else {
            return 0;
        };
        let Some((dictionary, codes)) = coded else { return views::total_len(entries) };
        let find_longest = || *dictionary.longest.get_or_init(|| entries.lengths().max().unwrap_or(0));
        match (entries.len() <= codes.len() * 4).then(find_longest) {
            Some(longest @ ..=SHORT) => u64::from(longest) * codes.len() as u64,
            _ => {
                let length = |row: usize| u64::from(entries.views()[codes[row] as usize] as u32);
                match self.nulls() {
                    Some(nulls) => nulls.valid_indices().map(length).sum(),
                    None => (0..codes.len()).map(length).sum(),
                }
            }
        }
    }

    /// About how many bytes these values keep in memory, with their share of a dictionary's text.
    pub fn bytes(&self) -> usize {
        let of_array = |array: &ArrayRef| {
            let text: usize = array
                .as_binary_view_opt()
                .iter()
                .flat_map(|views| views.data_buffers().iter())
                .map(|buffer| buffer.len())
                .sum();
            array.len() * slot_bytes(array.data_type()).max(8) + text
        };
        match self {
            Self::Plain(array) => of_array(array),
            Self::Coded { dictionary, codes, .. } => {
                of_array(&dictionary.entries) / dictionary.entries.len().max(1) * codes.len()
            }
            Self::Nested(nested) => nested.len * 4 + nested.children.iter().map(Self::bytes).sum::<usize>(),
        }
    }

    /// Of the dictionaries that its text lies in.
    pub fn dictionary_bytes(&self) -> usize {
        match self {
            Self::Plain(_) => 0,
            Self::Coded { dictionary, .. } => {
                let buffers = dictionary.entries.as_binary_view_opt().map(|entries| entries.data_buffers().iter());
                buffers.into_iter().flatten().map(|buffer| buffer.len()).sum()
            }
            Self::Nested(nested) => nested.children.iter().map(Self::dictionary_bytes).sum(),
        }
    }

    /// The same values, with their text copied out of any page or dictionary of which they use only a little.
    pub fn unpinned(self) -> Result<Self> {
        let pinned = |array: &ArrayRef| -> usize {
            array
                .as_binary_view_opt()
                .iter()
                .flat_map(|views| views.data_buffers().iter())
                .map(|buffer| buffer.capacity())
                .sum()
        };
        match self {
            Self::Nested(nested) => Ok(Self::Nested(Nested {
                children: nested.children.into_iter().map(Self::unpinned).collect::<Result<_>>()?,
                ..nested
            })),
            Self::Plain(ref array) if pinned(array) == 0 => Ok(self),
            Self::Coded { ref dictionary, .. } if pinned(&dictionary.entries) <= 4096 => Ok(self),
            _ => {
                let array = self.flatten()?;
                let is_sparse = array.as_binary_view().total_buffer_bytes_used() < pinned(&array) / 2;
                Ok(Self::Plain(if is_sparse { Arc::new(array.as_binary_view().gc()) } else { array }))
            }
        }
    }
}
