//! The calls that take a variant.

use std::sync::Arc;

use arrow::datatypes::DataType;

use super::scalar::{Role, Scalar};
use crate::error::Result;
use crate::functions::Function;
use crate::predicate::bind::Binder;
use crate::schema::Shape;
use crate::schema::variant::{VariantGet, as_json, variant_type};

impl Binder<'_> {
    /// `None` if the values do not suit it.
    pub(super) fn variant_get(
        &mut self,
        variant: &Arc<Scalar>,
        constants: &[Arc<Scalar>],
    ) -> Result<Option<Arc<Scalar>>> {
        let given: Vec<_> = constants.iter().map(|constant| constant.given()).collect();
        let get = match given.iter().map(|own| own.text_constant()).collect::<Vec<_>>()[..] {
            [Some(path)] => VariantGet::new(path, None)?,
            [Some(path), Some(type_name)] => VariantGet::new(path, Some(type_name))?,
            _ => return Ok(None),
        };
        Ok(match variant.as_input() {
            _ if variant.column.shape == Shape::Flat(DataType::Null) => Some(Scalar::null(&get.result)),
            _ if !variant.column.is_variant => None,
            Some(bound) if !get.result.is_variant => Some(Scalar::input(&self.column_in_variant(bound, get))),
            _ => {
                let (arguments, result) = ([std::slice::from_ref(variant), constants].concat(), get.result.clone());
                let parameters: Vec<_> = arguments.iter().map(|argument| argument.data_type()).collect();
                let function = Function::new(parameters, result.data_type(), move |own| get.apply(&own.arrays[0]));
                Scalar::call_as(function, Role::Named("variant_get"), &arguments, result)
            }
        })
    }
}

/// The cast to a string.
pub(super) fn to_json() -> Function {
    Function::new([variant_type()], DataType::Utf8View, |arguments| as_json(&arguments.arrays[0], arguments.room))
}
