//! Which of Arrow's layouts stands for each type.

use arrow::datatypes::{DataType, Field, FieldRef};

/// The two fields of a variant.
pub(crate) const METADATA: &str = "metadata";
pub(crate) const VALUE: &str = "value";

/// The one layout that stands for all layouts of this type, at its top level.
pub(crate) fn without_layout(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Utf8 | LargeUtf8 => Utf8View,
        Binary | LargeBinary => BinaryView,
        Dictionary(_, values) => without_layout(values),
        RunEndEncoded(_, values) => without_layout(values.data_type()),
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Decimal256(precision @ ..=38, scale) => Decimal128(*precision, *scale),
        LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(Field::clone(item).into())
        }
        other => other.clone(),
    }
}

/// How a scan returns a variant: with nothing shredded.
pub(crate) fn variant_type() -> DataType {
    DataType::Struct([METADATA, VALUE].map(|name| Field::new(name, DataType::BinaryView, false)).to_vec().into())
}

/// In any layout. No other struct of a scan has fields that cannot be NULL.
pub(crate) fn is_variant_type(data_type: &DataType) -> bool {
    let is_part = |(field, name): (&FieldRef, &str)| {
        field.name() == name && !field.is_nullable() && without_layout(field.data_type()) == DataType::BinaryView
    };
    cfg!(feature = "variant")
        && matches!(data_type, DataType::Struct(fields) if fields.len() == 2 && fields.iter().zip([METADATA, VALUE]).all(is_part))
}
