//! The numbers that `parquet.thrift` gives to variants and to fields, under its names for them.

// `Encoding`
pub(crate) const PLAIN: i64 = 0;
pub(crate) const PLAIN_DICTIONARY: i64 = 2;
pub(crate) const RLE: i64 = 3;
pub(crate) const BIT_PACKED: i64 = 4;
pub(crate) const DELTA_BINARY_PACKED: i64 = 5;
pub(crate) const DELTA_LENGTH_BYTE_ARRAY: i64 = 6;
pub(crate) const DELTA_BYTE_ARRAY: i64 = 7;
pub(crate) const RLE_DICTIONARY: i64 = 8;
pub(crate) const BYTE_STREAM_SPLIT: i64 = 9;
pub(crate) const ALP: i64 = 10;

// `PageType`
pub(crate) const DATA_PAGE: i64 = 0;
pub(crate) const DICTIONARY_PAGE: i64 = 2;
pub(crate) const DATA_PAGE_V2: i64 = 3;

pub(crate) mod file_metadata {
    pub const SCHEMA: i16 = 2;
    pub const NUM_ROWS: i16 = 3;
    pub const ROW_GROUPS: i16 = 4;
    pub const KEY_VALUE_METADATA: i16 = 5;
    pub const CREATED_BY: i16 = 6;
    pub const COLUMN_ORDERS: i16 = 7;
    pub const ENCRYPTION_ALGORITHM: i16 = 8;
    pub const FOOTER_SIGNING_KEY_METADATA: i16 = 9;
}

pub(crate) mod row_group {
    pub const COLUMNS: i16 = 1;
    pub const NUM_ROWS: i16 = 3;
}

pub(crate) mod column_chunk {
    pub const FILE_PATH: i16 = 1;
    pub const META_DATA: i16 = 3;
    pub const OFFSET_INDEX_OFFSET: i16 = 4;
    pub const OFFSET_INDEX_LENGTH: i16 = 5;
    pub const COLUMN_INDEX_OFFSET: i16 = 6;
    pub const COLUMN_INDEX_LENGTH: i16 = 7;
    pub const CRYPTO_METADATA: i16 = 8;
    pub const ENCRYPTED_COLUMN_METADATA: i16 = 9;
}

pub(crate) mod column_metadata {
    pub const ENCODINGS: i16 = 2;
    pub const CODEC: i16 = 4;
    pub const NUM_VALUES: i16 = 5;
    pub const TOTAL_UNCOMPRESSED_SIZE: i16 = 6;
    pub const TOTAL_COMPRESSED_SIZE: i16 = 7;
    pub const DATA_PAGE_OFFSET: i16 = 9;
    pub const DICTIONARY_PAGE_OFFSET: i16 = 11;
    pub const STATISTICS: i16 = 12;
    pub const ENCODING_STATS: i16 = 13;
    pub const BLOOM_FILTER_OFFSET: i16 = 14;
    pub const BLOOM_FILTER_LENGTH: i16 = 15;
}

pub(crate) mod page_encoding_stats {
    pub const PAGE_TYPE: i16 = 1;
    pub const ENCODING: i16 = 2;
    pub const COUNT: i16 = 3;
}

pub(crate) mod statistics {
    pub const MAX: i16 = 1;
    pub const MIN: i16 = 2;
    pub const NULL_COUNT: i16 = 3;
    pub const MAX_VALUE: i16 = 5;
    pub const MIN_VALUE: i16 = 6;
    pub const IS_MAX_VALUE_EXACT: i16 = 7;
    pub const IS_MIN_VALUE_EXACT: i16 = 8;
    pub const NAN_COUNT: i16 = 9;
}

pub(crate) mod page_header {
    pub const TYPE: i16 = 1;
    pub const UNCOMPRESSED_PAGE_SIZE: i16 = 2;
    pub const COMPRESSED_PAGE_SIZE: i16 = 3;
    pub const CRC: i16 = 4;
    pub const DATA_PAGE_HEADER: i16 = 5;
    pub const DICTIONARY_PAGE_HEADER: i16 = 7;
    pub const DATA_PAGE_HEADER_V2: i16 = 8;
}

pub(crate) mod data_page_header {
    pub const NUM_VALUES: i16 = 1;
    pub const ENCODING: i16 = 2;
    pub const DEFINITION_LEVEL_ENCODING: i16 = 3;
    pub const REPETITION_LEVEL_ENCODING: i16 = 4;
}

pub(crate) mod dictionary_page_header {
    pub const NUM_VALUES: i16 = 1;
    pub const ENCODING: i16 = 2;
}

pub(crate) mod data_page_header_v2 {
    pub const NUM_VALUES: i16 = 1;
    pub const NUM_ROWS: i16 = 3;
    pub const ENCODING: i16 = 4;
    pub const DEFINITION_LEVELS_BYTE_LENGTH: i16 = 5;
    pub const REPETITION_LEVELS_BYTE_LENGTH: i16 = 6;
    pub const IS_COMPRESSED: i16 = 7;
}

pub(crate) mod schema_element {
    pub const TYPE: i16 = 1;
    pub const TYPE_LENGTH: i16 = 2;
    pub const REPETITION_TYPE: i16 = 3;
    pub const NAME: i16 = 4;
    pub const NUM_CHILDREN: i16 = 5;
    pub const CONVERTED_TYPE: i16 = 6;
    pub const SCALE: i16 = 7;
    pub const PRECISION: i16 = 8;
    pub const FIELD_ID: i16 = 9;
    pub const LOGICAL_TYPE: i16 = 10;
}

pub(crate) mod logical_type {
    pub const STRING: i16 = 1;
    pub const MAP: i16 = 2;
    pub const LIST: i16 = 3;
    pub const ENUM: i16 = 4;
    pub const DECIMAL: i16 = 5;
    pub const DATE: i16 = 6;
    pub const TIME: i16 = 7;
    pub const TIMESTAMP: i16 = 8;
    pub const INTEGER: i16 = 10;
    pub const UNKNOWN: i16 = 11;
    pub const JSON: i16 = 12;
    pub const BSON: i16 = 13;
    pub const UUID: i16 = 14;
    pub const FLOAT16: i16 = 15;
    pub const VARIANT: i16 = 16;
    pub const GEOMETRY: i16 = 17;
    pub const GEOGRAPHY: i16 = 18;
}

/// `GeometryType` has only the first.
pub(crate) mod geography_type {
    pub const CRS: i16 = 1;
    pub const ALGORITHM: i16 = 2;
}

pub(crate) mod decimal_type {
    pub const SCALE: i16 = 1;
    pub const PRECISION: i16 = 2;
}

pub(crate) mod time_type {
    pub const IS_ADJUSTED_TO_UTC: i16 = 1;
    pub const UNIT: i16 = 2;
}

pub(crate) mod time_unit {
    pub const MILLIS: i16 = 1;
    pub const MICROS: i16 = 2;
    pub const NANOS: i16 = 3;
}

pub(crate) mod int_type {
    pub const BIT_WIDTH: i16 = 1;
    pub const IS_SIGNED: i16 = 2;
}

pub(crate) mod converted_type {
    pub const UTF8: i64 = 0;
    pub const MAP: i64 = 1;
    pub const MAP_KEY_VALUE: i64 = 2;
    pub const LIST: i64 = 3;
    pub const ENUM: i64 = 4;
    pub const DECIMAL: i64 = 5;
    pub const DATE: i64 = 6;
    pub const TIME_MILLIS: i64 = 7;
    pub const TIME_MICROS: i64 = 8;
    pub const TIMESTAMP_MILLIS: i64 = 9;
    pub const TIMESTAMP_MICROS: i64 = 10;
    pub const UINT_8: i64 = 11;
    pub const UINT_64: i64 = 14;
    pub const INT_8: i64 = 15;
    pub const INT_64: i64 = 18;
    pub const JSON: i64 = 19;
    pub const BSON: i64 = 20;
    pub const INTERVAL: i64 = 21;
}

pub(crate) mod compression_codec {
    pub const UNCOMPRESSED: i64 = 0;
    pub const SNAPPY: i64 = 1;
    pub const GZIP: i64 = 2;
    pub const LZO: i64 = 3;
    pub const BROTLI: i64 = 4;
    pub const LZ4: i64 = 5;
    pub const ZSTD: i64 = 6;
    pub const LZ4_RAW: i64 = 7;
}
