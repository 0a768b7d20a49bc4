use crate::support::{Files, Read, assert_refused, column, inferring, options, read, values};

#[track_caller]
fn check(cells: &[&str], data_type: &str, expected: &str) {
    let read = read("a.csv", column(cells), &inferring());
    assert_eq!((read.types(), values(&read)), (format!("v:{data_type}"), expected.to_owned()));
}

#[track_caller]
fn stays_text(cells: &[&str]) {
    check(cells, "string", &cells.iter().map(|cell| format!("\"{cell}\"")).collect::<Vec<_>>().join(" "));
}

#[test]
fn numbers() {
    check(&["1", "-9223372036854775808", "NULL", ""], "long", "1 -9223372036854775808 null null");
    check(&["1", "2.5", "1e3", "0.30000000000000004", "NaN"], "double", "1.0 2.5 1000.0 0.30000000000000004 \"NaN\"");
    check(&["12345678901234567.89", "1"], "decimal(38,2)", "12345678901234567.89 1.00");
    check(&["9007199254740993", "0.5"], "decimal(38,1)", "9007199254740993.0 0.5");
    check(&["1,234.5", "(7.25)", "3.5-", "−2", "１２"], "double", "1234.5 -7.25 -3.5 -2.0 12.0");
    check(&["1,234,567", "1,000"], "long", "1234567 1000");
    check(&["TRUE", "false"], "boolean", "true false");
}

#[test]
fn codes_stay_text() {
    stays_text(&["10001", "02134"]);
    stays_text(&["1", "9223372036854775808"]);
    stays_text(&["+4930123456"]);
    stays_text(&["+49", "+1"]);
    stays_text(&["192.168.100.200"]);
    stays_text(&["123 456 789"]);
    stays_text(&["1,2", "3"]);
    stays_text(&["12e345", "1"]);
    stays_text(&["2024.1.3"]);
    stays_text(&["2024-02-30"]);
    stays_text(&["2024-01-02T03:04:05.123456789Z"]);
    stays_text(&["Nan", "inf"]);
    stays_text(&["true", "1"]);
    stays_text(&["yes", "no"]);
}

#[test]
fn dates() {
    check(
        &["2024-02-29", "2024/03/01", "2 Mar 2024", "March 3, 2024"],
        "date",
        r#""2024-02-29" "2024-03-01" "2024-03-02" "2024-03-03""#,
    );
    check(&["01/02/2024", "13/02/2024"], "date", r#""2024-02-01" "2024-02-13""#);
    check(&["1/2/2024", "2/13/2024"], "date", r#""2024-01-02" "2024-02-13""#);
    check(&["01.02.2024"], "date", r#""2024-02-01""#);
    check(
        &["2024-01-02", "2024-01-02 03:04:05.5", "2024-01-02T05:30:00+05:30", "1/13/2024 12:05 AM"],
        "timestamp",
        r#""2024-01-02T00:00:00Z" "2024-01-02T03:04:05.500Z" "2024-01-02T00:00:00Z" "2024-01-13T00:05:00Z""#,
    );
}

#[test]
fn ambiguity_needs_an_option() {
    let dates = column(&["01/01/2024", "01/02/2024"]);
    assert_refused("a.csv", &dates, &inferring(), &["row 2 (line 3)", "column \"v\"", "01/02/2024", "--date-order"]);
    let month_first = options(|options| options.date_order = "mdy".parse().ok());
    assert_eq!(values(&read("a.csv", &dates, &month_first)), r#""2024-01-01" "2024-01-02""#);
    assert_refused("a.csv", column(&["13/01/2024", "01/13/2024"]), &inferring(), &["row 2", "--date-order"]);

    assert_refused("a.csv", column(&["1,234"]), &inferring(), &["1,234", "--decimal-separator"]);
    assert_refused("a.csv", "a;b\n1.234;x\n", &inferring(), &["1.234", "--decimal-separator"]);
    let comma = options(|options| options.decimal_separator = ",".parse().ok());
    assert_eq!(values(&read("a.csv", column(&["1,234", "1.234"]), &comma)), "1.234 1234.0");
}

#[test]
fn other_columns_decide() {
    let file = "a;b;c;d\n1.234;2,5;01/02/2024;01/13/2024\n";
    assert_eq!(read("a.csv", file, &inferring()).json(), r#"{"a":1234,"b":2.5,"c":"2024-01-02","d":"2024-01-13"}"#);
}

#[test]
fn a_stray_text_is_pointed_out() {
    let file = "k,v\na,1\nb,n/a\n";
    read("a.csv", file, &inferring()).assert_warns(&["row 2 (line 3)", "column \"v\"", "--null 'n/a'"]);
    let options = options(|options| options.null_texts = vec!["n/a".into()]);
    assert_eq!(read("a.csv", file, &options).types(), "k:string,v:long");
}

#[test]
fn every_row_of_every_file_counts() {
    let first = format!("a,b,c,d,_hoodie_is_deleted\n{}1,007,,,\n", "1,7,,,\n".repeat(40_000));
    let files = Files::new("a.csv", first).and("b.jsonl", r#"{"C":true,"a":0.5}"#);
    let read = files.try_read(&inferring()).unwrap();
    assert_eq!(read[0].types(), "a:double,b:string,c:boolean,d:Null,_hoodie_is_deleted:boolean");
    assert_eq!(read[1].json(), r#"{"c":true,"a":0.5}"#);
}

#[test]
fn only_a_column_without_any_value_has_no_type() {
    assert_eq!(read("a.csv", "a,b\n", &inferring()).types(), "a:Null,b:Null");
    let read = read("a.csv", "a,b,c\n,\"\",NULL\n", &inferring());
    assert_eq!(read.types(), "a:Null,b:string,c:string");
    assert_eq!(read.json(), r#"{"a":null,"b":"","c":"NULL"}"#);
}

#[test]
fn names_that_differ_in_a_sign_stay_apart() {
    let files = Files::new("a.csv", "price $\n1\n").and("b.csv", "price €\nx\n").and("c.csv", "PRICE $\n2\n");
    let names = |read: &Read| read.batch.schema().field(0).name().clone();
    let read = files.try_read(&inferring()).unwrap();
    assert_eq!(read.iter().map(names).collect::<Vec<_>>(), ["price $", "price €", "price $"]);
}
