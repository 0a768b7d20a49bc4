//! Avro whose own schema asks a decoder for too much.

use apache_avro::{Codec, DeflateSettings, Schema, Writer};
use hudi_error::{Error, ErrorKind};
use hudi_timeline::{Action, CommitMetadata, TableVersion, decode_archive_entries};

/// The greatest long.
const HUGE: &[u8] = b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01";

fn refusal(field_type: &str, datum: &[u8]) -> Error {
    let schema = format!(r#"{{"type":"record","name":"r","fields":[{{"name":"f","type":{field_type}}}]}}"#);
    let error = decode_archive_entries(&schema, &[datum]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
    error
}

#[test]
fn a_record_cannot_nest_without_end() {
    assert!(refusal(r#""r""#, &[]).message().contains("nests"));
    assert!(refusal(r#"["null","r"]"#, &[2; 100_000]).message().contains("nests"));
}

#[test]
fn a_count_cannot_make_values_from_no_bytes() {
    for items in [r#""null""#, r#"{"type":"record","name":"empty","fields":[]}"#] {
        assert!(refusal(&format!(r#"{{"type":"array","items":{items}}}"#), HUGE).message().contains("more values"));
    }
}

#[test]
fn a_long_symbol_cannot_be_repeated_at_a_byte_each() {
    let symbols = format!(r#"{{"type":"enum","name":"e","symbols":["{}"]}}"#, "s".repeat(100_000));
    let error = refusal(&format!(r#"{{"type":"array","items":{symbols}}}"#), &[HUGE, &[0; 100_000]].concat());
    assert!(error.message().contains("more values"));
}

#[test]
fn a_declared_length_is_not_allocated() {
    for kind in [r#""string""#, r#""bytes""#, r#"{"type":"fixed","name":"x","size":4000000000}"#] {
        assert!(refusal(kind, HUGE).message().contains("cut short"));
    }
}

#[test]
fn a_block_must_end_with_the_files_marker() {
    let mut bytes = CommitMetadata::default().encode(Action::Commit, TableVersion::V9).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    assert!(CommitMetadata::decode(&bytes).unwrap_err().message().contains("marker"));
}

#[test]
fn a_compressed_file_is_unsupported() {
    let mut writer = Writer::with_codec(&Schema::Int, Vec::new(), Codec::Deflate(DeflateSettings::default())).unwrap();
    writer.append_value(1).unwrap();
    assert_eq!(CommitMetadata::decode(&writer.into_inner().unwrap()).unwrap_err().kind(), ErrorKind::Unsupported);
}
