//! What the fuzz targets share. See `docs/fuzzing.md`.

mod allocator;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int32Array, Int64Array,
    RecordBatch, StringArray, StructArray, TimestampMicrosecondArray,
};
use bytes::Bytes;
use hudi_error::{ErrorKind, Result};
// Instrumented code calls into libFuzzer, whichever program it is part of.
use libfuzzer_sys as _;

/// The value, if the input was accepted. No input may be answered with an internal error.
#[track_caller]
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
    outcome.ok()
}

/// Ranged reads of `data`, which panic if a parser asks for bytes outside it.
pub fn ranges_of(data: &[u8]) -> impl Fn(Range<u64>) -> Result<Bytes> + use<> {
    let bytes = Bytes::copy_from_slice(data);
    move |range| Ok(bytes.slice(range.start as usize..range.end as usize))
}

/// Splits an input of the form "text, NUL, bytes".
pub fn text_and_bytes(data: &[u8]) -> Option<(&str, &[u8])> {
    let end = data.iter().position(|byte| *byte == 0)?;
    Some((std::str::from_utf8(&data[..end]).ok()?, &data[end + 1..]))
}

/// Three rows with a column of each common type: an ordinary value, an extreme one, and null.
pub fn sample_rows() -> RecordBatch {
    fn column<A: From<Vec<Option<T>>>, T>(ordinary: T, extreme: T) -> A {
        vec![Some(ordinary), Some(extreme), None].into()
    }
    let id: ArrayRef = Arc::new(column::<Int32Array, _>(7, i32::MIN));
    let price = column::<Decimal128Array, _>(1250, 10_i128.pow(38) - 1).with_precision_and_scale(38, 2).unwrap();
    let at = column::<TimestampMicrosecondArray, _>(1_930_367_167_000_000, i64::MAX).with_timezone("UTC");
    let columns: [(&str, ArrayRef); 10] = [
        ("id", id.clone()),
        ("ts", Arc::new(column::<Int64Array, _>(1_930_367_167, i64::MAX))),
        ("city", Arc::new(column::<StringArray, _>("2031-03-04", "ø/%"))),
        ("score", Arc::new(column::<Float64Array, _>(0.5, f64::NAN))),
        ("ok", Arc::new(column::<BooleanArray, _>(true, false))),
        ("raw", Arc::new(column::<BinaryArray, &[u8]>(b"a", b"\xff"))),
        ("day", Arc::new(column::<Date32Array, _>(22_342, i32::MAX))),
        ("price", Arc::new(price)),
        ("at", Arc::new(at)),
        ("inner", Arc::new(StructArray::try_from(vec![("id", id)]).unwrap())),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}
