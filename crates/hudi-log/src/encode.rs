//! Arrow columns straight into Avro records.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::ArrowNativeType;
use hudi_error::{Error, Result};
use hudi_schema::avro::{AvroType, Nulls, Record};

use crate::cursor::{put_bytes, put_long, put_sized, put_unscaled};
use crate::records::CONTENT_VERSION;

/// Appends the value at one row of a column.
type Put<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + 'a>;

/// The content of an Avro block that holds `batch`, whose columns are the fields of `record`.
pub fn encode_rows(record: &Record, batch: &RecordBatch) -> Result<Vec<u8>> {
    let types = batch.columns().iter().map(|column| column.data_type().clone());
    if !types.eq(record.fields.iter().map(|field| field.kind.arrow_type(Nulls::Anywhere))) {
        return Err(Error::internal("the rows do not have the block's schema"));
    }
    let count = i32::try_from(batch.num_rows()).map_err(|_| Error::invalid_input("too many rows for one log block"))?;
    let mut content = [CONTENT_VERSION, count].map(i32::to_be_bytes).concat();
    let put = fields(record, batch.columns());
    (0..batch.num_rows())
        .try_for_each(|row| put_sized(&mut content, |out| put(row, out)).map_err(|it| it.at_row(row as u64)))?;
    Ok(content)
}

fn fields<'a>(record: &'a Record, columns: &'a [ArrayRef]) -> Put<'a> {
    let fields: Vec<_> =
        record.fields.iter().zip(columns).map(|(it, values)| (&it.name, column(&it.kind, values))).collect();
    Box::new(move |row, out| {
        fields.iter().try_for_each(|(name, put)| put(row, out).map_err(|error| error.in_column(name)))
    })
}

fn column<'a>(declared: &'a AvroType, values: &'a ArrayRef) -> Put<'a> {
    let (put, nulls) = (present(declared.non_null(), values), values.nulls());
    Box::new(move |row, out| {
        let is_null = nulls.is_some_and(|nulls| nulls.is_null(row));
        match declared {
            AvroType::Nullable(_, null_first) => put_long(out, (is_null != *null_first).into()),
            _ if is_null => return Err(Error::invalid_input("it is null, which the table's schema forbids")),
            _ => {}
        }
        if is_null { Ok(()) } else { put(row, out) }
    })
}

fn present<'a>(kind: &'a AvroType, values: &'a ArrayRef) -> Put<'a> {
    match kind {
        AvroType::Boolean => indexed(values.as_boolean(), |it, row, out| out.push(it.value(row).into())),
        AvroType::Int | AvroType::Date | AvroType::TimeMillis => {
            numbers(values, |it: i32, out| put_long(out, it.into()))
        }
        AvroType::Long | AvroType::TimeMicros | AvroType::Timestamp(..) => numbers(values, |it, out| put_long(out, it)),
        AvroType::Float => numbers(values, |it: f32, out| out.extend(it.to_le_bytes())),
        AvroType::Double => numbers(values, |it: f64, out| out.extend(it.to_le_bytes())),
        AvroType::Decimal(_, _, None) => numbers(values, |it, out| put_unscaled(out, it)),
        AvroType::Decimal(_, _, Some(fixed)) => numbers(values, |it: i128, out| {
            let size = usize::from(fixed.size);
            out.extend(std::iter::repeat_n(if it < 0 { 0xff } else { 0 }, size.saturating_sub(16)));
            out.extend(&it.to_be_bytes()[16_usize.saturating_sub(size)..]);
        }),
        AvroType::String => indexed(values.as_string::<i32>(), |it, row, out| put_bytes(out, it.value(row).as_bytes())),
        AvroType::Bytes => indexed(values.as_binary::<i32>(), |it, row, out| put_bytes(out, it.value(row))),
        AvroType::Fixed(_) => indexed(values.as_fixed_size_binary(), |it, row, out| out.extend(it.value(row))),
        AvroType::Enum(_, symbols) => Box::new(|row, out| {
            let text = values.as_string::<i32>().value(row);
            let index = symbols.iter().position(|symbol| symbol == text);
            put_long(
                out,
                index.ok_or_else(|| Error::invalid_input(format!("`{text}` is not in the table's enum")))? as i64,
            );
            Ok(())
        }),
        AvroType::Array(items) => {
            let list = values.as_list::<i32>();
            repeated(list.offsets(), vec![column(items, list.values())])
        }
        AvroType::Map(items) => {
            let map = values.as_map();
            repeated(map.offsets(), vec![column(&AvroType::String, map.keys()), column(items, map.values())])
        }
        AvroType::Record(record) => fields(record, values.as_struct().columns()),
        _ => Box::new(|_, _| Ok(())),
    }
}

fn indexed<'a, A: 'a>(values: A, put: impl Fn(&A, usize, &mut Vec<u8>) + 'a) -> Put<'a> {
    Box::new(move |row, out| {
        put(&values, row, out);
        Ok(())
    })
}

fn numbers<'a, N: ArrowNativeType>(values: &ArrayRef, put: impl Fn(N, &mut Vec<u8>) + 'a) -> Put<'a> {
    let data = values.to_data();
    let numbers = ScalarBuffer::<N>::new(data.buffers()[0].clone(), data.offset(), data.len());
    indexed(numbers, move |numbers, row, out| put(numbers[row], out))
}

fn repeated<'a>(offsets: &'a [i32], parts: Vec<Put<'a>>) -> Put<'a> {
    Box::new(move |row, out| {
        let items = offsets[row] as usize..offsets[row + 1] as usize;
        if !items.is_empty() {
            put_long(out, items.len() as i64);
        }
        items.flat_map(|item| parts.iter().map(move |put| (put, item))).try_for_each(|(put, item)| put(item, out))?;
        put_long(out, 0);
        Ok(())
    })
}
