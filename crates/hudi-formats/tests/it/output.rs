use std::io::{self, Write};

use hudi_formats::{OutputFormat, RowWriter};

use crate::support::{assert_mentions, inferring, print, read, table};

fn text(format: OutputFormat, csv: &str) -> String {
    String::from_utf8(print(format, &read("a.csv", csv, &inferring()).batch)).unwrap()
}

#[test]
fn csv_tells_null_from_empty() {
    let csv = "a,b,c,d\n,\"\",\" x\",\"[\"\"p,q\"\"]\"\n";
    let batch = read("a.csv", csv, &table("d array<string>")).batch;
    assert_eq!(print(OutputFormat::Csv, &batch), csv.as_bytes());
    assert_eq!(print(OutputFormat::Csv, &batch.slice(0, 0)), b"a,b,c,d\n");
}

#[test]
fn table_escapes_control_characters() {
    let expected = "\
+----+---------------+
| id | text          |
+====================+
|  1 | a\\n\\u{1b}[31m |
| 22 | NULL          |
+----+---------------+
2 rows
";
    assert_eq!(text(OutputFormat::Table, "id,text\n1,\"a\n\x1b[31m\"\n22,\n"), expected);
}

#[test]
fn table_counts_what_it_leaves_out() {
    let table = text(OutputFormat::Table, &format!("a\n{}", "x\n".repeat(142)));
    assert_eq!(table.matches("| x |").count(), 100);
    assert_mentions(&table, &["42 more rows"]);
}

#[test]
fn formats_by_name() {
    assert_eq!("jsonl".parse::<OutputFormat>().unwrap(), OutputFormat::JsonLines);
    assert!("xml".parse::<OutputFormat>().is_err());
    assert_eq!(OutputFormat::from_extension("out/a.PARQUET"), Some(OutputFormat::Parquet));
    assert_eq!(OutputFormat::from_extension("a.txt"), None);
}

#[test]
fn a_broken_pipe_is_recognised() {
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let batch = read("a.csv", "a\n1\n", &inferring()).batch;
    for format in ["table", "csv", "jsonl", "parquet", "arrow"] {
        let written =
            RowWriter::new(format.parse().unwrap(), batch.schema(), Box::new(Closed)).and_then(|mut writer| {
                writer.write(&batch)?;
                writer.finish()
            });
        assert!(written.unwrap_err().is_broken_pipe(), "{format}");
    }
}
