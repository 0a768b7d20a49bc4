use hudi_formats::{BATCH_BYTES, BATCH_ROWS};

use crate::support::{Files, assert_refused, declared, inferring, options, read, table};

const CLEAN: &str = "id,name,score\n1,Zoë,1.5\n2,\"Bob, Jr.\",\n";
const ROWS: &str = "{\"id\":1,\"name\":\"Zoë\",\"score\":1.5}\n{\"id\":2,\"name\":\"Bob, Jr.\",\"score\":null}";
const TABLE: &str = "id long, name string, score double";

#[test]
fn layouts_read_like_the_clean_file() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let files: Vec<Vec<u8>> = vec![
        CLEAN.into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(&format!("\u{feff}{CLEAN}"), u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        b"id,name,score\n1,Zo\xeb,1.5\n2,\"Bob, Jr.\",\n".into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace('\n', ",\n").into(),
        CLEAN.replace('\n', "\n\n  \n,,\n").into(),
        format!("Report,,\n,,\n{CLEAN}").into(),
        format!("# Exported: today\n# By: me, myself\n{CLEAN}").into(),
        format!("```csv\n{CLEAN}```\n").into(),
        "id,name,score\n1,Zoë,1.5,\n2,\"Bob, Jr.\",,\n".into(),
        "id;name;score\n1;Zoë;1,5\n2;Bob, Jr.;\n".into(),
        "sep=:\nid:name:score\n1:Zoë:1.5\n2:Bob, Jr.:\n".into(),
        "id\tname\tscore\n1\tZoë\t1.5\n2\tBob, Jr.\t\n".into(),
        "id | name     | score\n1  | Zoë      | 1.5\n2  | Bob, Jr. |\n".into(),
        "id, name, score\n1, Zoë, 1.5\n2, \"Bob, Jr.\", \n".into(),
        "\"id\",\"name\",\"score\"\n\"1\",\"Zoë\",\"1.5\"\n\"2\",\"Bob, Jr.\",\"\"\n".into(),
    ];
    for file in files {
        for options in [inferring(), table(TABLE)] {
            assert_eq!(read("a.csv", &file, &options).json(), ROWS, "{:?}", String::from_utf8_lossy(&file));
        }
    }
}

#[test]
fn guesses_are_told() {
    read("a.csv", "order_date\n45293\n", &inferring()).assert_warns(&["45293", "spreadsheet"]);
    read("a.csv", format!("Report\n{CLEAN}"), &inferring()).assert_warns(&["a.csv, line 2", "header", "Report"]);
    read("a.csv", b"a\nx\n\xe9t\xe9\n", &inferring()).assert_warns(&["line 3", "Windows-1252"]);
}

#[test]
fn other_encodings_need_naming() {
    let russian = b"a\n\xcc\xee\xf1\xea\xe2\xe0\n";
    assert_refused("a.csv", russian, &inferring(), &["line 2", "--encoding"]);
    let options = options(|options| options.encoding = "windows-1251".parse().ok());
    assert_eq!(read("a.csv", russian, &options).json(), r#"{"a":"Москва"}"#);
    assert_refused("a.csv", b"a\n\xc3\xa9\n\xe9\n", &inferring(), &["line 3", "UTF-8"]);
}

#[test]
fn header_takes_the_known_spelling() {
    let file = "ID,Order Date,Extra\n1,2024-01-02,x\n";
    assert_eq!(read("a.csv", file, &table("id int, order_date date")).types(), "id:int,order_date:date,Extra:string");
    let expecting = options(|options| options.expected_columns = vec!["id".into()]);
    assert_eq!(read("a.csv", "Sales,2024\nID,a,b\n1,x,y\n", &expecting).json(), r#"{"id":1,"a":"x","b":"y"}"#);
    assert_eq!(read("a.csv", ",a\n0,x\n", &inferring()).json(), r#"{"_c0":0,"a":"x"}"#);
}

#[test]
fn text_is_kept() {
    let file = "a,b,c,d,e\n,\"\", x ,\"l1\r\n\"\"l2\"\"\",NULL\n";
    let kept = read("a.csv", file, &inferring());
    assert_eq!(kept.json(), r#"{"a":null,"b":"","c":" x ","d":"l1\r\n\"l2\"","e":"NULL"}"#);
    kept.assert_warns(&["row 1 (line 2)", "\" x \"", "--trim"]);
    let options = options(|options| (options.trim, options.null_texts) = (true, vec!["NULL".into()]));
    assert_eq!(read("a.csv", file, &options).json(), r#"{"a":null,"b":"","c":"x","d":"l1\r\n\"l2\"","e":null}"#);
}

#[test]
fn a_file_that_quotes_everything_can_have_nulls() {
    let file = "\"a\",\"b\"\n\"1\",\"\"\n";
    let kept = read("a.csv", file, &inferring());
    assert_eq!(kept.json(), r#"{"a":1,"b":""}"#);
    kept.assert_warns(&["column \"b\"", "--null ''"]);
    let options = options(|options| options.null_texts = vec![String::new()]);
    assert_eq!(read("a.csv", file, &options).json(), r#"{"a":1,"b":null}"#);
}

#[test]
fn other_quoting() {
    assert_eq!(read("a.csv", "a,b\n\"say \\\"hi\\\"\",1\n", &inferring()).json(), r#"{"a":"say \"hi\"","b":1}"#);
    assert_eq!(read("a.csv", "a,b\n\"C:\\\",5\" nail\n", &inferring()).json(), r#"{"a":"C:\\","b":"5\" nail"}"#);
    assert_eq!(read("a.tsv", "a\tb\n\"Hi\" he said\t1\n", &inferring()).json(), r#"{"a":"\"Hi\" he said","b":1}"#);
}

#[test]
fn damage_is_refused() {
    for (file, parts) in [
        ("a,b,a\n1,2,3\n", &["line 1", "column \"a\"", "twice"][..]),
        ("a,b\n1,2\n\n3\n", &["a.csv, row 2 (line 4)", "column \"b\"", "1 cell "]),
        ("a,b\n1,2,3\n4,5,6\n", &["row 1 (line 2)", "3 cells"]),
        ("a,b\nx,y,z\nu,v,w\n", &["row 1 (line 2)", "3 cells"]),
        ("a,b,c\n1,x,\n2,Smith, John,\n", &["row 2", "4 cells"]),
        ("a,,c\n1,2,3\n", &["row 1", "no name"]),
        ("a,b\n1,2\n3,\"cut", &["line 3", "never closed"]),
        ("a,b\n1,\"open\n2,\"x\"\n", &["line 2", "closing quote"]),
        ("a,b\n1,2\na,b\n3,4\n", &["line 3", "header is repeated"]),
        ("a,b\n1,2\n3,4\nTotal,6\n", &["line 4", "totals"]),
        ("a,b\n-,kg\n1,2\n3,4\n", &["line 2", "units"]),
    ] {
        assert_refused("a.csv", file, &inferring(), parts);
    }
    assert_eq!(read("a.csv", "a,b\n1,2\nTotal,6\n", &declared("a string")).batch.num_rows(), 2);
    assert_refused("a.csv", b"\x1f\x8b\x08\0", &inferring(), &["a.csv", "gzip"]);
}

#[test]
fn no_rows() {
    for file in ["", "\n\n", "\u{feff}", "id,name", "id,name\n"] {
        assert_eq!(read("a.csv", file, &table(TABLE)).batch.num_rows(), 0);
    }
    assert_eq!(read("a.csv", "id,x\n", &table(TABLE)).types(), "id:long,x:Null");
}

#[test]
fn locator_finds_lines() {
    let files =
        Files::new("users.csv", "Title\r\n\r\na,b\r\n1,\"x\r\ny\"\r\n\r\n2,z\r\n").and("b.jsonl", "\n{}\n\n{}\n");
    let inputs = files.open(&inferring());
    assert_eq!(inputs[0].row_count_hint(), Some(2));
    assert_eq!(files.shorten(&inputs[0].locator().describe(1)), "users.csv, row 2 (line 7)");
    assert_eq!(files.shorten(&inputs[1].locator().describe(1)), "b.jsonl, row 2 (line 4)");
    assert_eq!(files.shorten(&inputs[1].locator().describe(9)), "b.jsonl, row 10");
}

#[test]
fn batches_are_bounded() {
    let rows = |text: String| -> Vec<usize> {
        let files = Files::new("a.csv", text);
        files.open(&inferring()).remove(0).map(|batch| batch.unwrap().num_rows()).collect()
    };
    assert_eq!(rows(format!("a\n{}", "é\r\n".repeat(BATCH_ROWS + 5))), [BATCH_ROWS, 5]);
    let wide = format!("\"{}\"\n", "x".repeat(BATCH_BYTES / 80));
    assert_eq!(rows(format!("a\n{}", wide.repeat(90))), [80, 10]);
}
