//! Holds ORC's run-length decoders against `orc-rust`, on any bytes.

use bytes::Bytes;
use orc_rust::proto::column_encoding::Kind as EncodingKind;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind as OrcKind;
use orc_rust::{ArrowReaderBuilder, proto};
use prost::Message;

use super::MAGIC;
use super::encoding::byte_rle::ByteRuns;
use super::encoding::integers::Integers;
use super::encoding::runs::{Encoding, Run};
use super::encoding::stream::Stream;
use crate::format::fuzz::{by_library, check_picking};
use crate::storage::OpenFile;

/// Takes `data` as `count` bytes, and as `count` integers in both versions. Returns whether ours accepted any.
pub(crate) fn check_orc_runs(data: &[u8], count: usize, shape: u8) -> bool {
    let file = OpenFile::of_bytes(data);
    let stream = || Stream::new(0..file.len(), None, None);
    let mut is_accepted = false;
    if let Ok(ours) = ByteRuns::new(stream()).read(&file, count) {
        let theirs = by_library(|| values_by_library(data, count, OrcKind::Byte, EncodingKind::Direct));
        assert!(theirs.is_none_or(|theirs| theirs == ours), "bytes differ");
        is_accepted = true;
    }
    for kind in [EncodingKind::Direct, EncodingKind::DirectV2] {
        let encoding = Encoding { version_2: kind == EncodingKind::DirectV2, signed: true };
        let Ok(ours) = Integers::<i64>::new(stream(), encoding).read(&file, count) else { continue };
        let mut integers = Integers::new(stream(), encoding);
        check_picking(&ours, shape, |picks| integers.pick(&file, picks));
        let is_comparable = !(encoding.version_2 && runs_in(data).any(|run| run.starts_level()));
        if is_comparable && let Some(bytes) = by_library(|| values_by_library(data, count, OrcKind::Long, kind)) {
            let theirs: Vec<_> = bytes.as_chunks().0.iter().map(|&value| i64::from_ne_bytes(value)).collect();
            assert_eq!(ours, theirs, "{kind:?}");
        }
        is_accepted = true;
    }
    is_accepted
}

fn runs_in(mut data: &[u8]) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || Run::parse(data).inspect(|run| data = &data[run.bytes..]))
}

/// The bytes of the array that `orc-rust` makes. It decodes only whole files, so `data` becomes one.
fn values_by_library(data: &[u8], count: usize, kind: OrcKind, encoding: EncodingKind) -> Option<Vec<u8>> {
    let file = file_of_one_stream(data, count as u64, kind, encoding);
    let batch = ArrowReaderBuilder::try_new(file).ok()?.with_batch_size(count).build().next()?.ok()?;
    Some(batch.column(0).to_data().buffers()[0].to_vec())
}

fn file_of_one_stream(data: &[u8], rows: u64, kind: OrcKind, encoding: EncodingKind) -> Bytes {
    let encoded_as = |kind: EncodingKind| proto::ColumnEncoding { kind: Some(kind.into()), ..Default::default() };
    let stream =
        proto::Stream { kind: Some(StreamKind::Data.into()), column: Some(1), length: Some(data.len() as u64) };
    let stripe_footer = proto::StripeFooter {
        streams: vec![stream],
        columns: vec![encoded_as(EncodingKind::Direct), encoded_as(encoding)],
        ..Default::default()
    };
    let stripe = proto::StripeInformation {
        offset: Some(MAGIC.len() as u64),
        data_length: Some(data.len() as u64),
        footer_length: Some(stripe_footer.encoded_len() as u64),
        number_of_rows: Some(rows),
        ..Default::default()
    };
    let of_kind = |kind: OrcKind| proto::Type { kind: Some(kind.into()), ..Default::default() };
    let root = proto::Type { subtypes: vec![1], field_names: vec!["x".into()], ..of_kind(OrcKind::Struct) };
    let footer = proto::Footer {
        stripes: vec![stripe],
        types: vec![root, of_kind(kind)],
        number_of_rows: Some(rows),
        ..Default::default()
    };
    let postscript = proto::PostScript {
        footer_length: Some(footer.encoded_len() as u64),
        metadata_length: Some(0),
        ..Default::default()
    };
    let tail = [stripe_footer.encode_to_vec(), footer.encode_to_vec(), postscript.encode_to_vec()].concat();
    [MAGIC, data, &tail, &[postscript.encoded_len() as u8]].concat().into()
}
