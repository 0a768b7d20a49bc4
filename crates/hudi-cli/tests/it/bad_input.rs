//! Bad input exits 1 with one message that says where, and leaves everything as it was.

use crate::support::{DEFINITION, HEADER, Sandbox, assert_failed};

/// Writes `content` after a good file, both to a table and where there is none.
#[track_caller]
fn check(name: &str, content: impl AsRef<[u8]>, place: &[&str]) {
    let (sandbox, _) = Sandbox::with_users();
    sandbox.put(name, content);
    let words = [&[name], place].concat();
    sandbox.assert_refused(&format!("write users users.csv {name}"), &words);
    sandbox.assert_refused(&format!("write lake/new users.csv {name} {DEFINITION} --schema \"ts long\""), &words);
}

fn second_row(row: &str) -> String {
    format!("{HEADER}8,Eve,UK,5\n{row}")
}

#[test]
fn a_null_key() {
    check("bad.csv", second_row(",Fay,UK,5\n"), &["row 2 (line 3)", "column `id`", "null"]);
    check("bad.jsonl", r#"{"id":null,"country":"UK","ts":5}"#, &["row 1", "column `id`", "null"]);
}

#[test]
fn a_null_ordering_value() {
    check("bad.csv", second_row("9,Fay,UK,\n"), &["row 2 (line 3)", "column `ts`", "null"]);
}

#[test]
fn a_missing_key_or_partition_column() {
    check("bad.csv", "name,country,ts\nEve,UK,5\n", &["column `id`", "missing"]);
    check("bad.csv", "id,name,ts\n8,Eve,5\n", &["column `country`", "missing"]);
}

#[test]
fn a_value_of_the_wrong_type() {
    check("bad.csv", second_row("9,Fay,UK,soon\n"), &["row 2 (line 3)", "ts", "soon"]);
    check("bad.csv", second_row("9,Fay,UK,1.5\n"), &["row 2 (line 3)", "ts", "1.5"]);
    check("bad.jsonl", r#"{"id":8,"country":"UK","ts":[5]}"#, &["row 1", "ts"]);
}

#[test]
fn a_partition_value_that_would_leave_its_place() {
    for value in ["..", ".", "../outside", "UK/../..", "/UK", ".hoodie"] {
        check("bad.csv", second_row(&format!("9,Fay,{value},5\n")), &["row 2 (line 3)", "column `country`", value]);
    }
}

#[test]
fn a_fault_far_into_a_file() {
    let rows: String = (10..50_010).map(|id| format!("{id},Eve,UK,5\n")).collect();
    check("bad.csv", format!("{HEADER}{rows},Fay,UK,5\n"), &["row 50001 (line 50002)", "column `id`"]);
}

#[test]
fn a_text_file_that_is_cut_off() {
    check("cut.csv", second_row("9,Fa"), &["row 2 (line 3)", "country", "cut off"]);
    check("cut.csv", second_row("9,\"Fa"), &["line 3", "cut off"]);
    check("cut.jsonl", "{\"id\":8,\"country\":\"UK\",\"ts\":5}\n{\"id\":9,\"cou", &["row 2", "cut off"]);
}

#[test]
fn a_binary_file_that_is_cut_off() {
    let (source, _) = Sandbox::with_users();
    for name in ["cut.parquet", "cut.arrow"] {
        source.ok(&format!("read users --output {name}"));
        let whole = source.get(name);
        check(name, &whole[..whole.len() / 2], &[]);
        check(name, &whole[..whole.len() - 1], &[]);
    }
}

#[test]
fn an_input_that_does_not_exist() {
    Sandbox::new().assert_refused("write users absent.csv --key id", &["absent.csv"]);
}

#[test]
fn a_fault_in_stdin() {
    let (sandbox, _) = Sandbox::with_users();
    assert_failed(&sandbox.pipe(second_row(",Fay,UK,5\n").as_bytes(), "write users -"), &["stdin", "row 2", "`id`"]);
}

#[test]
fn a_folder_that_is_not_a_table() {
    let (sandbox, _) = Sandbox::with_users();
    std::fs::create_dir(sandbox.path("photos")).unwrap();
    sandbox.put("photos/cat.jpg", "not a table");
    sandbox.assert_refused("write photos users.csv --key id", &["photos", "not a Hudi table"]);
    sandbox.assert_refused("write users.csv users.csv --key id", &["users.csv"]);
    sandbox.assert_refused("write absent users.csv --op delete", &["no table"]);
    for folder in ["photos", "absent"] {
        for command in ["read {}", "info {}", "timeline {}", "files {}", "index drop {} all"] {
            sandbox.assert_refused(&command.replace("{}", folder), &[folder, "not a Hudi table"]);
        }
    }
}

#[test]
fn an_option_that_is_unknown_or_contradicts_the_table() {
    let (sandbox, _) = Sandbox::with_users();
    sandbox.assert_refused("write users users.csv -o hoodie.parquet.max.filesize=9", &["hoodie.parquet.max.file.size"]);
    sandbox.assert_refused("write users users.csv --key name", &["`id`", "`name`"]);
    sandbox.assert_refused("write users users.csv --type cow", &["MERGE_ON_READ"]);
    sandbox.assert_refused("write users users.csv --delete-if gone", &["gone"]);
}
