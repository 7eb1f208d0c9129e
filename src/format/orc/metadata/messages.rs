//! Envelopes around `orc-rust`'s messages that leave the bulky parts encoded.
//!
//! So only the statistics of filtered columns are decoded, and bounds that are not UTF-8, which `orc-rust` rejects, cost
//! those statistics and not the file.

use bytes::Bytes;
use orc_rust::proto;
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use crate::error::{Error, Result};
use crate::limits::Limits;

/// A message that tells what it takes in memory before it is decoded. An item of a list may be stored in a byte or
/// two, which compress to nothing.
pub(crate) trait Measured: Message + Default {
    const LISTS: Lists;
}

/// The fields that are lists or hold some, each by its tag.
type Lists = &'static [(u32, List)];

pub(crate) enum List {
    /// Items of so many bytes, with the lists in each.
    Of(usize, Lists),
    /// Numbers, which may be packed into one field.
    Numbers,
}

const fn list_of<T>(lists: Lists) -> List {
    List::Of(size_of::<T>(), lists)
}

/// A type becomes a field and a column too.
const TYPE_BYTES: usize = 256;
const STREAMS: (u32, List) = (1, list_of::<proto::Stream>(&[]));
const ENCODINGS: (u32, List) = (2, list_of::<proto::ColumnEncoding>(&[]));
const ENCRYPTION: Lists = &[
    (1, list_of::<proto::DataMask>(&[(2, list_of::<String>(&[])), (3, List::Numbers)])),
    (2, list_of::<proto::EncryptionKey>(&[])),
    (3, list_of::<proto::EncryptionVariant>(&[(4, list_of::<proto::Stream>(&[]))])),
];

impl Measured for Footer {
    const LISTS: Lists = &[
        (3, list_of::<proto::StripeInformation>(&[(7, list_of::<Vec<u8>>(&[]))])),
        (4, List::Of(TYPE_BYTES, proto::Type::LISTS)),
        (5, list_of::<MetadataItem>(&[])),
        (7, list_of::<Bytes>(&[])),
        (10, List::Of(0, ENCRYPTION)),
    ];
}

impl Measured for proto::Type {
    const LISTS: Lists = &[(2, List::Numbers), (3, list_of::<String>(&[])), (7, list_of::<proto::StringPair>(&[]))];
}

impl Measured for proto::PostScript {
    const LISTS: Lists = &[(4, List::Numbers)];
}

impl Measured for proto::StripeFooter {
    const LISTS: Lists = &[STREAMS, ENCODINGS, (4, list_of::<proto::StripeEncryptionVariant>(&[STREAMS, ENCODINGS]))];
}

impl Measured for Metadata {
    const LISTS: Lists = &[(1, list_of::<StripeStatistics>(&[(1, list_of::<Bytes>(&[]))]))];
}

impl Measured for RowIndex {
    const LISTS: Lists = &[(1, list_of::<RowIndexEntry>(&[(1, List::Numbers)]))];
}

impl Measured for BloomFilterIndex {
    const LISTS: Lists = &[(1, list_of::<BloomFilter>(&[]))];
}

/// `what` names the message for the error.
pub(crate) fn decode<M: Measured>(bytes: Bytes, what: &str, limits: &Limits) -> Result<M> {
    limits.check_parsed(bytes.len(), TYPE_BYTES as u64 / 2, || measure(&bytes, M::LISTS))?;
    M::decode(bytes).map_err(|_| Error::corrupt(format_args!("{what} cannot be parsed")))
}

/// The bytes that the items of `lists` take, as far as `message` can be parsed.
fn measure(mut message: &[u8], lists: Lists) -> u64 {
    let mut next_field = || {
        let (tag, wire_type) = decode_key(&mut message).ok()?;
        let content = if wire_type == WireType::LengthDelimited {
            let len = decode_varint(&mut message).ok()?;
            message.split_off(..usize::try_from(len).ok()?)?
        } else {
            skip_field(wire_type, tag, &mut message, DecodeContext::default()).ok().map(|()| &[][..])?
        };
        Some(match lists.iter().find(|(own, _)| *own == tag) {
            Some((_, List::Of(bytes, inner))) => *bytes as u64 + measure(content, inner),
            Some((_, List::Numbers)) => 8 * content.iter().filter(|&&byte| byte < 0x80).count().max(1) as u64,
            None => 0,
        })
    };
    std::iter::from_fn(&mut next_field).sum()
}

pub(crate) fn statistics(encoded: Option<&Bytes>) -> Option<proto::ColumnStatistics> {
    /// No bounds worth having are longer, and a list of counts would take eight times as much once decoded.
    const LONGEST: usize = 1 << 20;
    proto::ColumnStatistics::decode(&encoded.filter(|encoded| encoded.len() <= LONGEST)?[..]).ok()
}

#[derive(Message)]
pub(crate) struct Footer {
    #[prost(message, repeated, tag = "3")]
    pub stripes: Vec<proto::StripeInformation>,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub types: Vec<Bytes>,
    #[prost(message, repeated, tag = "5")]
    pub metadata: Vec<MetadataItem>,
    #[prost(uint64, optional, tag = "6")]
    pub number_of_rows: Option<u64>,
    #[prost(bytes = "bytes", repeated, tag = "7")]
    pub statistics: Vec<Bytes>,
    #[prost(uint32, optional, tag = "8")]
    pub row_index_stride: Option<u32>,
    #[prost(uint32, optional, tag = "9")]
    pub writer: Option<u32>,
    #[prost(message, optional, tag = "10")]
    pub encryption: Option<proto::Encryption>,
    #[prost(int32, optional, tag = "11")]
    pub calendar: Option<i32>,
    #[prost(bytes = "vec", optional, tag = "12")]
    pub software_version: Option<Vec<u8>>,
}

#[derive(Message)]
pub(crate) struct MetadataItem {
    #[prost(bytes = "vec", tag = "1")]
    pub name: Vec<u8>,
    #[prost(bytes = "bytes", tag = "2")]
    pub value: Bytes,
}

#[derive(Message)]
pub(crate) struct Metadata {
    #[prost(message, repeated, tag = "1")]
    pub stripes: Vec<StripeStatistics>,
}

#[derive(Message)]
pub(crate) struct StripeStatistics {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub columns: Vec<Bytes>,
}

#[derive(Message)]
pub(crate) struct RowIndex {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<RowIndexEntry>,
}

#[derive(Message)]
pub(crate) struct RowIndexEntry {
    #[prost(uint64, repeated, tag = "1")]
    pub positions: Vec<u64>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub statistics: Option<Bytes>,
}

#[derive(Message)]
pub(crate) struct BloomFilterIndex {
    #[prost(message, repeated, tag = "1")]
    pub filters: Vec<BloomFilter>,
}

#[derive(Message)]
pub(crate) struct BloomFilter {
    #[prost(uint32, optional, tag = "1")]
    pub hash_functions: Option<u32>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub bits: Option<Bytes>,
}
