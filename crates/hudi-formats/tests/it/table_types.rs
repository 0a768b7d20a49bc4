use crate::support::{assert_refused, column, declared, read, table, values};

#[test]
fn text_is_parsed_into_the_tables_types() {
    for (data_type, cell, expected) in [
        ("string", "007", r#""007""#),
        ("long", " 12.0 ", "12"),
        ("long", "1e3", "1000"),
        ("float", "0.1", "0.1"),
        ("float", "0.10000000149011612", "0.1"),
        ("double", "-inf", r#""-Infinity""#),
        ("double", "1.000000000000000056e-01", "0.1"),
        ("decimal(9,2)", "-1234567.800", "-1234567.80"),
        ("decimal(9,2)", "12,5", "12.50"),
        ("boolean", "Yes", "true"),
        ("binary", "0xCAFE", r#""cafe""#),
        ("binary", "", r#""""#),
        ("date", "20240131", r#""2024-01-31""#),
        ("date", "1969-12-31 00:00:00", r#""1969-12-31""#),
        ("time(3)", "1:02:03.4 pm", r#""13:02:03.400""#),
        ("timestamp(3)", "2024-01-02 03:04:05.678000 -0100", r#""2024-01-02T04:04:05.678Z""#),
        ("timestamp_ntz", "2024-01-02 03:04", r#""2024-01-02T03:04:00""#),
        ("array<int>", "[1, null]", "[1,null]"),
        ("map<string,date>", r#"{"k":"2024-01-02"}"#, r#"{"k":"2024-01-02"}"#),
        ("struct<x:int,y:int>", r#"{"z":true,"X":1}"#, r#"{"x":1,"y":null,"z":true}"#),
    ] {
        assert_eq!(values(&read("a.csv", column(&[cell]), &table(&format!("v {data_type}")))), expected, "{data_type}");
    }
}

#[test]
fn a_value_that_would_change_is_refused() {
    for (data_type, cell, part) in [
        ("long", "1.5", "rounded"),
        ("long", "abc", "not a number"),
        ("long", "n/a", "--null 'n/a'"),
        ("long", "9223372036854775808", "out of range"),
        ("long", "02134", "leading zero"),
        ("long", "1.23457E+15", "spreadsheet"),
        ("int", "99999999999999999999", "out of range"),
        ("float", "16777217", "rounded"),
        ("float", "1e39", "float"),
        ("double", "9007199254740993", "rounded"),
        ("double", "1e-400", "double"),
        ("decimal(9,2)", "1.234", "rounded"),
        ("decimal(9,2)", "12345678", "out of range"),
        ("boolean", "2", "true or false"),
        ("binary", "abc", "hexadecimal"),
        ("fixed(2)", "ab", "bytes"),
        ("date", "2024-01-02 03:04", "time of day"),
        ("date", "45000", "not a date"),
        ("time(3)", "01:02:03.0004", "cut"),
        ("timestamp(3)", "2024-01-02 03:04:05.678901", "cut"),
        ("timestamp_ntz", "2024-01-02T03:04:05+02:00", "time zone"),
        ("array<int>", "1,2", "JSON"),
        ("array<int>", "{}", "not an array"),
        ("array<int not null>", "[null]", "null"),
        ("map<string,int>", r#"{"k":1,"k":2}"#, "twice"),
    ] {
        let options = table(&format!("v {data_type}"));
        assert_refused("a.csv", column(&[cell]), &options, &["a.csv, row 1 (line 2), column \"v", part]);
    }
}

#[test]
fn an_int_column_widens_unless_it_is_declared() {
    let file = "a,b,c\n2147483648,2147483647,[-2147483649]\n";
    assert_eq!(read("a.csv", file, &table("a int, b int, c array<int>")).types(), "a:long,b:int,c:array<long>");
    assert_refused("a.csv", file, &declared("a int"), &["column \"a\"", "out of range"]);
}

#[test]
fn a_declared_type_wins() {
    let mut options = declared("zip long");
    options.table_schema = table("absent int, zip string, id int not null").table_schema;
    let read = read("a.csv", "id,zip\n1,02134\n", &options);
    assert_eq!((read.types(), read.json()), ("id:int,zip:long".into(), r#"{"id":1,"zip":2134}"#.into()));
    assert!(read.batch.schema().field(0).is_nullable());
}
