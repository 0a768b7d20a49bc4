//! An Avro data block, as its schema, NUL, and its content.
#![no_main]

use std::collections::HashMap;

use arrow::array::RecordBatch;
use hudi_fuzz::{accepted, ranges_of, text_and_bytes};
use hudi_log::{RecordReader, RowDecoder, encode_rows};
use hudi_schema::avro::{AvroType, Fixed, Record};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Some((schema, content)) = text_and_bytes(data) else { return };
    let Some(record) = accepted(Record::parse(schema)) else { return };
    if is_strictly_valid(&AvroType::Record(record.clone()), &mut HashMap::new()) {
        assert_eq!(Record::parse(&record.to_json()).unwrap().to_json(), record.to_json());
    }
    let odd_columns = decode(&record, content, |column| column % 2 == 1);
    let Some(batches) = decode(&record, content, |_| true) else { return };
    let odd: Vec<_> = (1..record.fields.len()).step_by(2).collect();
    for (batch, part) in batches.iter().zip(odd_columns.expect("what decodes can be stepped over")) {
        assert_eq!(batch.project(&odd).unwrap().columns(), part.columns());
        let encoded = encode_rows(&record, batch).unwrap();
        assert_eq!(decode(&record, &encoded, |_| true).unwrap(), std::slice::from_ref(batch));
    }
}

fn decode(record: &Record, content: &[u8], wanted: fn(usize) -> bool) -> Option<Vec<RecordBatch>> {
    let decoder = RowDecoder::new(record.clone(), wanted);
    let chunks = accepted(RecordReader::new(0..content.len() as u64, ranges_of(content)))?;
    accepted(chunks.map(|chunk| decoder.decode(chunk?.iter())).collect())
}

/// Whether each name is well formed and means one type. The parser is more lenient than Avro on both points.
fn is_strictly_valid<'a>(kind: &'a AvroType, seen: &mut HashMap<&'a str, &'a AvroType>) -> bool {
    let mut names_it = |name: &'a str| {
        name.contains('.') && !name.split('.').any(str::is_empty) && *seen.entry(name).or_insert(kind) == kind
    };
    match kind {
        AvroType::Nullable(inner, _) => **inner != AvroType::Null && is_strictly_valid(inner, seen),
        AvroType::Array(inner) | AvroType::Map(inner) => is_strictly_valid(inner, seen),
        AvroType::Enum(name, _) | AvroType::Fixed(Fixed { name, .. }) => names_it(name),
        AvroType::Decimal(_, _, Some(fixed)) => names_it(&fixed.name),
        AvroType::Record(it) => names_it(&it.name) && it.fields.iter().all(|it| is_strictly_valid(&it.kind, seen)),
        _ => true,
    }
}
