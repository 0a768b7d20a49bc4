//! Input as people have it.

use serde_json::json;

use crate::support::{HEADER, Sandbox, succeeded};

#[test]
fn a_postal_code_keeps_its_zero_and_a_long_id_its_digits() {
    let (sandbox, rows) = (Sandbox::new(), ["12345678901234567890123,01234,9007199254740993", "7,90210,1"]);
    sandbox.put("a.csv", format!("id,zip,account\n{}\n", rows.join("\n")));
    sandbox.put("a.jsonl", r#"{"id":12345678901234567890123,"zip":"01234","account":9007199254740993}"#);
    sandbox.ok("write from_csv a.csv --key id");
    sandbox.ok("write from_json a.jsonl --key id");
    assert_eq!(sandbox.rows("from_csv"), rows);
    assert_eq!(sandbox.rows("from_json"), rows[..1]);
}

#[test]
fn later_batches_are_read_with_the_types_of_the_table() {
    let sandbox = Sandbox::new();
    sandbox.put("first.csv", "id,code,price,day\nA1,x,1.25,2031-03-04\n");
    sandbox.put("second.csv", "day,price,code,id\n,3,1.50,42\n");
    sandbox.put("third.jsonl", r#"{"id":"7","code":"true","price":0.1,"day":"2031-03-05"}"#);
    sandbox.ok("write t first.csv --key id --schema \"price decimal(9,2)\"");
    let columns = sandbox.json("info t")["columns"].clone();
    sandbox.ok("write t second.csv third.jsonl");
    assert_eq!(sandbox.rows("t"), ["42,1.50,3.00,", "7,true,0.10,2031-03-05", "A1,x,1.25,2031-03-04"]);
    assert_eq!(sandbox.json("info t")["columns"], columns);
}

#[test]
fn every_format_goes_out_and_in_through_files_and_pipes() {
    let (sandbox, _) = Sandbox::with_users();
    for format in ["csv", "jsonl", "parquet", "arrow"] {
        sandbox.ok(&format!("read users --output copy.{format}"));
        sandbox.ok(&format!("write filed_{format} copy.{format} --key id"));
        let printed = sandbox.run(&format!("read users --format {format}")).stdout;
        succeeded(sandbox.pipe(&printed, &format!("write piped_{format} - --key id")));
        for table in [format!("filed_{format}"), format!("piped_{format}")] {
            assert_eq!(sandbox.rows(&table), ["1,Alice,USA,1", "2,Bob,UK,1", "3,Charlie,USA,1"], "{table}");
        }
    }
}

#[test]
fn each_operation_does_what_its_name_says() {
    let cases = [
        ("--op upsert", "1,Al,USA,2", "Al Bob Charlie"),
        ("--op insert", "1,Al,USA,2", "Al Alice Bob Charlie"),
        ("--op bulk-insert", "1,Al,USA,2", "Al Alice Bob Charlie"),
        ("--op delete", "1,,USA,2", "Bob Charlie"),
        ("--op delete-partition", ",,USA,", "Bob"),
        ("--op overwrite", "5,Eve,USA,0", "Bob Eve"),
        ("--op overwrite-table", "5,Eve,USA,0", "Eve"),
    ];
    for (option, row, names) in cases {
        let (sandbox, _) = Sandbox::with_users();
        succeeded(sandbox.pipe(format!("{HEADER}{row}\n").as_bytes(), &format!("write users - {option}")));
        assert_eq!(sandbox.rows("users --columns name").join(" "), names, "{option}");
    }
}

#[test]
fn a_write_reports_what_became_of_each_row() {
    let (sandbox, _) = Sandbox::with_users();
    let rows = "1,Al,USA,2,false\n2,,UK,2,true\n3,Old,USA,0,false\n4,Di,UK,1,\n5,Ed,UK,1,false\n";
    sandbox.put("mixed.csv", format!("id,name,country,ts,gone\n{rows}"));
    let result = sandbox.json("write users mixed.csv --delete-if gone");
    let counts = ["committed", "inserted", "updated", "deleted", "skipped"].map(|name| result[name].clone());
    assert_eq!(json!(counts), json!([true, 2, 1, 1, 1]));
    assert_eq!(sandbox.rows("users"), ["1,Al,USA,2", "3,Charlie,USA,1", "4,Di,UK,1", "5,Ed,UK,1"]);
}

#[test]
fn a_file_with_no_rows_succeeds_and_commits_nothing() {
    let (sandbox, loaded) = Sandbox::with_users();
    sandbox.put("empty.csv", HEADER);
    assert_eq!(sandbox.ok("write users empty.csv").trim(), loaded);
    assert_eq!(sandbox.json("info users")["commits"], 1);
}

#[test]
fn a_header_alone_creates_no_table_unless_the_types_are_given() {
    let sandbox = Sandbox::new();
    sandbox.put("header.csv", "id,at\n");
    sandbox.put("rows.csv", "id,at\n10,2031-03-04\n");
    let output = sandbox.run("write t header.csv --key id --partition-by day(at)");
    assert!(String::from_utf8_lossy(&output.stderr).contains("no table was created"));
    succeeded(output);
    assert!(!sandbox.path("t").exists());
    sandbox.ok("write t header.csv rows.csv --key id --partition-by day(at)");
    sandbox.ok("write typed header.csv --key id --schema \"id long, at date\"");
    assert_eq!(sandbox.ok("read t --json"), "{\"id\":10,\"at\":\"2031-03-04\"}\n");
    assert_eq!(sandbox.json("info typed")["columns"], sandbox.json("info t")["columns"]);
}

#[test]
fn an_empty_column_of_text_takes_the_type_that_a_parquet_file_gives_it() {
    let (sandbox, _) = Sandbox::with_users();
    sandbox.ok("read users --columns id,ts --where \"id = 1\" --output typed.parquet");
    sandbox.put("gaps.csv", "id,ts\n9,\n");
    sandbox.ok("write t gaps.csv typed.parquet --key id");
    assert_eq!(sandbox.rows("t --where \"ts = 1 or ts is null\""), ["1,1", "9,"]);
}
