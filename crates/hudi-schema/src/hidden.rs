//! Values under a null struct, list or map. Arrow lets them be anything, and they are no part of any row.

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::NullBuffer;
use arrow::compute::nullif;
use hudi_error::{Classify, Result};

/// Which of an array's values are under a null. By default none is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hidden(Option<NullBuffer>);

impl Hidden {
    /// The same for the fields of `parent`, which is the array.
    pub(crate) fn in_fields(&self, parent: &dyn Array) -> Self {
        Self(NullBuffer::union(self.0.as_ref(), parent.nulls()).filter(|nulls| nulls.null_count() > 0))
    }

    /// The same for the items of `parent`, counted from the first of its `offsets`.
    pub(crate) fn in_items(&self, parent: &dyn Array, offsets: &[i32]) -> Self {
        let lengths = || offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize);
        let hides_items = |rows: &NullBuffer| rows.iter().zip(lengths()).any(|(shown, length)| !shown && length > 0);
        Self(self.in_fields(parent).0.filter(hides_items).map(|rows| {
            let mut items = BooleanBufferBuilder::new(lengths().sum());
            rows.iter().zip(lengths()).for_each(|(shown, length)| items.append_n(length, shown));
            NullBuffer::new(items.finish())
        }))
    }

    /// The array, with a null for each hidden value.
    pub(crate) fn blank(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let Some(shown) = &self.0 else { return Ok(values.clone()) };
        nullif(values, &BooleanArray::new(!shown.inner(), None)).or_internal()
    }
}
