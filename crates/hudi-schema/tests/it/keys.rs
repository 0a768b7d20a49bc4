//! Keys and partition paths, spelled as `spec/keys.md` says that Java spells them.

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use hudi_error::{ErrorKind, Result};
use hudi_schema::{KeyGenerator, KeySpelling, Partitioner, TimeGrain};
use hudi_timeline::{Properties, TableConfig, TableVersion, keys};

use crate::support::{array, batch, decimals};

/// 2031-03-04 05:06:07 UTC.
const SECONDS: i64 = 1_930_367_167;

fn properties(settings: &[(&str, &str)]) -> Properties {
    let mut properties = Properties::default();
    let defaults = [(keys::NAME, "t"), (keys::VERSION, "9"), (keys::KEY_FIELDS, "c")];
    defaults.iter().chain(settings).for_each(|(key, value)| properties.set(*key, *value));
    properties
}

fn config(settings: &[(&str, &str)]) -> TableConfig {
    TableConfig::new(properties(settings)).unwrap()
}

fn texts(values: &[Option<&str>]) -> ArrayRef {
    array(StringArray::from(values.to_vec()))
}

fn moment() -> ArrayRef {
    array(TimestampMicrosecondArray::from(vec![SECONDS * 1_000_000]).with_timezone("UTC"))
}

fn keys_of(settings: &[(&str, &str)], rows: &RecordBatch) -> Result<Vec<String>> {
    Ok(KeyGenerator::new(&config(settings))?.keys(rows)?.iter().flatten().map(str::to_owned).collect())
}

fn paths(config: &TableConfig, rows: &RecordBatch) -> Result<Vec<String>> {
    let found = Partitioner::new(config, rows.schema_ref())?.partitions(rows)?;
    Ok(found.of_row.iter().map(|index| found.paths[*index as usize].to_string()).collect())
}

#[test]
fn each_type_has_javas_text() {
    for (values, expected) in [
        (array(Int64Array::from(vec![-7])), "-7"),
        (array(BooleanArray::from(vec![true])), "true"),
        (array(Date32Array::from(vec![19_631])), "2023-10-01"),
        (moment(), "1930367167000000"),
        (decimals(vec![Some(1250)], 9, 2), "12.50"),
        (array(Float64Array::from(vec![2.0])), "2.0"),
        (array(BinaryArray::from_vec(vec![b"\x00\xff"])), "00ff"),
    ] {
        assert_eq!(keys_of(&[], &batch([("c", values)])).unwrap(), [expected]);
    }
}

#[test]
fn a_key_of_several_fields_names_them_and_may_lack_some_but_not_all() {
    let rows = batch([
        ("a", texts(&[Some("1"), None, Some("3"), None])),
        ("b", texts(&[Some("x,y"), Some("z"), Some(""), Some("")])),
    ]);
    let settings = [(keys::KEY_FIELDS, "a,b")];
    assert_eq!(keys_of(&settings, &rows.slice(0, 3)).unwrap(), ["a:1,b:x,y", "a:__null__,b:z", "a:3,b:__empty__"]);
    let error = keys_of(&settings, &rows).unwrap_err();
    assert_eq!((error.kind(), error.row()), (ErrorKind::InvalidInput, Some(3)));
}

#[test]
fn the_complex_generator_names_a_single_field_from_version_8() {
    let rows = batch([("c", texts(&[Some("7")]))]);
    let class = (keys::KEY_GENERATOR_CLASS, "org.apache.hudi.keygen.ComplexAvroKeyGenerator");
    assert_eq!(keys_of(&[class, (keys::VERSION, "6")], &rows).unwrap(), ["7"]);
    assert_eq!(keys_of(&[(keys::KEY_GENERATOR_TYPE, "COMPLEX")], &rows).unwrap(), ["c:7"]);
    let unknown = keys_of(&[(keys::KEY_GENERATOR_CLASS, "com.example.Mine")], &rows);
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_timestamp_key_has_four_spellings() {
    let (generator, rows) = (KeyGenerator::new(&config(&[])).unwrap(), batch([("c", moment())]));
    let spelled = KeySpelling::ALL.map(|it| generator.spelled(it).keys(&rows).unwrap().value(0).to_owned());
    assert_eq!(spelled, ["1930367167000000", "c:1930367167000000", "2031-03-04 05:06:07.0", "c:2031-03-04 05:06:07.0"]);
}

#[test]
fn a_folder_is_plain_or_in_hives_style_and_gives_its_value_back() {
    let values = [Some("a/b"), None, Some("50% R&D"), Some("a/b")];
    let rows = batch([("p", texts(&values))]);
    let plain = config(&[(keys::PARTITION_FIELDS, "p")]);
    let hive = config(&[(keys::PARTITION_FIELDS, "p"), (keys::HIVE_STYLE, "true"), (keys::URL_ENCODE, "true")]);
    for (config, expected) in [
        (plain, ["a/b", "__HIVE_DEFAULT_PARTITION__", "50% R&D", "a/b"]),
        (hive, ["p=a%2Fb", "p=__HIVE_DEFAULT_PARTITION__", "p=50%25 R&D", "p=a%2Fb"]),
    ] {
        assert_eq!(paths(&config, &rows).unwrap(), expected);
        let read_back = expected.map(|path| Partitioner::values_in(&config, &path.parse().unwrap()).remove(0).1);
        assert_eq!(read_back, values.map(|value| value.map(str::to_owned)));
    }
}

#[test]
fn a_value_that_leads_out_of_the_table_names_its_row_and_column() {
    let rows = batch([("p", texts(&[Some("a"), Some("a")])), ("q", texts(&[Some("b"), Some("..")]))]);
    let error = paths(&config(&[(keys::PARTITION_FIELDS, "p,q")]), &rows).unwrap_err();
    assert_eq!((error.kind(), error.row(), error.column()), (ErrorKind::InvalidInput, Some(1), Some("q")));
}

#[test]
fn a_time_is_formatted_with_the_tables_pattern_and_zone() {
    let folder = |values: ArrayRef, pattern, settings: &[(&str, &str)]| {
        let common = [
            (keys::PARTITION_FIELDS, "p"),
            (keys::KEY_GENERATOR_TYPE, "TIMESTAMP"),
            (keys::TIME_OUTPUT_FORMAT, pattern),
        ];
        paths(&config(&[&common, settings].concat()), &batch([("p", values)])).map(|paths| paths.concat())
    };
    let number = |value: Option<i64>| array(Int64Array::from(vec![value]));
    let seconds = (keys::TIME_TYPE, "UNIX_TIMESTAMP");
    assert_eq!(folder(number(Some(SECONDS)), "yyyy/MM/dd", &[seconds]).unwrap(), "2031/03/04");
    assert_eq!(folder(number(Some(SECONDS)), "dd'T'HH", &[seconds, (keys::TIME_ZONE, "GMT-8:00")]).unwrap(), "03T21");
    assert_eq!(folder(number(None), "yyyy-MM-dd", &[seconds]).unwrap(), "1970-01-01");
    let text = [(keys::TIME_INPUT_FORMAT, "yyyyMMdd, dd.MM.yyyy HH:mm"), (keys::TIME_OUTPUT_ZONE, "Asia/Tokyo")];
    assert_eq!(folder(texts(&[Some("04.03.2031 20:00")]), "yyMMdd-HH", &text).unwrap(), "310305-05");
    assert_eq!(folder(number(Some(0)), "ww", &[seconds]).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_new_tables_time_partitions_are_recorded_in_each_version() {
    let rows = batch([("city", texts(&[Some("oslo")])), ("at", moment())]);
    let levels = [("city".to_owned(), None), ("at".to_owned(), Some(TimeGrain::Hour))];
    for version in [TableVersion::V6, TableVersion::V8, TableVersion::V9] {
        let mut properties = properties(&[(keys::VERSION, &version.to_string())]);
        Partitioner::store(&levels, rows.schema_ref(), version, &mut properties).unwrap();
        let config = TableConfig::new(properties).unwrap();
        assert_eq!(paths(&config, &rows).unwrap(), ["oslo/2031-03-04-05"]);
        assert_eq!(Partitioner::describe(&config), ["city", "hour(at)"]);
    }
}
