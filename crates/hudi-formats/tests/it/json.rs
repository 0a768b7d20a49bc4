use crate::support::{assert_refused, inferring, read, table};

const ROWS: &str = "{\"id\":1,\"name\":\"Zoë 😀\"}\n{\"id\":2,\"name\":null}";

#[test]
fn layouts_read_like_the_clean_file() {
    for file in [
        ROWS.to_owned(),
        format!("\u{feff}{}\r\n\r\n", ROWS.replace('\n', "\r\n \r\n")),
        format!("[\n  {},\n]", ROWS.replace('\n', ",\n")),
        format!("// export\n{ROWS}"),
        format!("```json\n{ROWS}\n```"),
        "{\n  \"id\": 1,\n  \"name\": \"Zo\\u00eb \\ud83d\\ude00\"\n}\n{\"id\": 2}".to_owned(),
    ] {
        for name in ["a.jsonl", "a"] {
            assert_eq!(read(name, &file, &inferring()).json(), ROWS, "{file}");
        }
    }
    assert_eq!(read("a.json", "[]", &inferring()).batch.num_rows(), 0);
}

#[test]
fn types() {
    let file = r#"{"s":"12","big":12345678901234567890,"f":NaN,"d":"2024-01-02","o":{"a":[1]},"e":{},"l":[],"m":1}
                  {"f":1.5,"o":{"a":[2.5],"b":[{"c":true}]},"m":[1, 2]}"#;
    let read = read("a.jsonl", file, &inferring());
    assert_eq!(
        read.types(),
        "s:string,big:string,f:double,d:date,o:struct<a:array<double>,b:array<struct<c:boolean>>>,e:string,\
         l:array<Null>,m:string"
    );
    let rows = [
        r#"{"s":"12","big":"12345678901234567890","f":"NaN","d":"2024-01-02","o":{"a":[1.0],"b":null},"e":"{}","l":[],"m":"1"}"#,
        r#"{"s":null,"big":null,"f":1.5,"d":null,"o":{"a":[2.5],"b":[{"c":true}]},"e":null,"l":null,"m":"[1, 2]"}"#,
    ];
    assert_eq!(read.json(), rows.join("\n"));
}

#[test]
fn table_types() {
    let options = table("id long, s string, p decimal(20,2), o struct<x:int not null>");
    let file = r#"{"ID":"7","s":1.50,"p":123456789012345678.91,"o":{"y":"new","x":1}} {"o":null}"#;
    let rows = [
        r#"{"id":7,"s":"1.50","p":123456789012345678.91,"o":{"x":1,"y":"new"}}"#,
        r#"{"id":null,"s":null,"p":null,"o":null}"#,
    ];
    assert_eq!(read("a.jsonl", file, &options).json(), rows.join("\n"));
    assert_refused("a.jsonl", "{}\n{\"o\":{\"x\":true}}", &options, &["row 2 (line 2), column \"o.x\""]);
    assert_refused("a.jsonl", "{\"id\":[1]}", &options, &["column \"id\"", "[1]"]);
}

#[test]
fn damage_is_refused() {
    let deep = format!("{{\"a\":{}", "[".repeat(100_000));
    for (file, parts) in [
        ("{\"a\":1}\n{\"a\":2", &["a.jsonl, row 2 (line 2)", "cut off"][..]),
        ("{\"a\":\"x\n{\"a\":2}\n", &["row 1 (line 1)", "cut off"]),
        ("{\"a\":1,\n{\"a\":2}\n", &["row 1 (line 1)", "on line 2"]),
        ("[{\"a\":1},", &["cut off"]),
        ("{\"a\":1}\n42\n", &["line 2", "must be a JSON object"]),
        ("{'a':1}", &["double quotes"]),
        ("{\"a\":\"\\ud83d and more\"}", &["surrogate"]),
        ("{\"a\":1,\"a\":2}", &["column \"a\"", "twice"]),
        (&deep, &["nested"]),
    ] {
        assert_refused("a.jsonl", file, &inferring(), parts);
    }
}

#[test]
fn rows_may_straddle_the_read_buffer() {
    let row = "{\"a\":-12.5,\"b\":\"é\\ud83d\\ude00\\n\",\"c\":null}\r\n";
    for padding in 0..row.len() {
        let file = format!("{}{}", " ".repeat((1 << 16) - row.len() - padding), row.repeat(3));
        assert_eq!(read("a.jsonl", file, &inferring()).json(), [r#"{"a":-12.5,"b":"é😀\n","c":null}"#; 3].join("\n"));
    }
}
