//! Faults that only the rows show.

use hudi_check::{Depth, check};
use hudi_exec::Resources;
use hudi_log::{BlockKind, DeleteRecord, Header, HeaderKey, OrderingValue, encode_block, encode_deletes, encode_rows};
use hudi_schema::{Lineage, adapt};
use hudi_timeline::keys;

use crate::built::{Base, Built, FILTER, base_path, filter_of, log_path, schema, time};
use crate::support::checked;

/// Commit 1 writes group 0, and commit 2 group 1.
fn two_groups(settings: &[(&str, &str)], operations: [&str; 2], first: &Base, second: &Base) -> Built {
    let table = Built::new(settings);
    table.commit(1, operations[0], vec![table.base(first)]);
    table.commit(2, operations[1], vec![table.base(second)]);
    table
}

/// Commit `n` gives group 0 a log with `rows`, and claims `counted` of them.
fn update(table: &Built, n: u32, header: Header, rows: &Base, counted: usize) {
    let (record, batch) =
        (schema().stored_record(), adapt(&rows.batch(), schema().stored(), &Lineage::default()).unwrap());
    let header = header.with(HeaderKey::Schema, record.to_json());
    let block = encode_block(BlockKind::Avro, &header, &encode_rows(&record, &batch).unwrap());
    table.commit(n, "UPSERT", vec![table.file(&log_path(0, n), &block, counted)]);
}

fn delete(table: &Built, n: u32, header: &Header, key: &str) {
    let content = encode_deletes("oslo", &[DeleteRecord { key: key.into(), ordering: OrderingValue::ALWAYS }]).unwrap();
    table.commit(n, "DELETE", vec![table.file(&log_path(0, n), &encode_block(BlockKind::Delete, header, &content), 0)]);
}

#[test]
fn each_fault_in_a_base_files_rows_has_its_rule() {
    let base = || Base::new(0, 1, &["1", "2"]);
    let faults = [
        ("BASE-5", base().with("_hoodie_partition_path", &["oslo", "lima"])),
        ("BASE-5", base().with("_hoodie_commit_time", &[time(1).as_str(), time(2).as_str()])),
        ("BASE-5", base().with("_hoodie_commit_seqno", &["1_0_0", "1-0"])),
        ("BASE-6", base().with("_hoodie_file_name", &["a.parquet", "a.parquet"])),
        ("BASE-7", base().with_footer(FILTER, Some(&filter_of(&["1"])))),
        ("BASE-8", base().with_footer("hoodie_max_record_key", Some("1"))),
        ("BASE-8", base().with_footer("hoodie_min_record_key", Some("2"))),
        ("KEY-1", base().keyed(&["1", "3"])),
        ("KEY-1", base().keyed(&["id:1", "id:2"])),
        ("KEY-1", base().with("id", &["1", ""])),
        ("KEY-5", base().with("city", &["oslo", "lima"])),
    ];
    for (rule, base) in faults {
        let table = Built::of(&base);
        assert!(checked(&table.storage, Depth::Structure).passed(), "{rule}");
        table.violates(&[(rule, &base.path)]);
    }
}

#[test]
fn a_key_range_is_in_javas_order() {
    let base = Base::new(0, 1, &["\u{1f600}", "\u{ff21}"]);
    let base = base.with_footer("hoodie_min_record_key", Some("\u{1f600}"));
    Built::of(&base.with_footer("hoodie_max_record_key", Some("\u{ff21}"))).notes(&[]);
}

#[test]
fn either_spelling_is_right_but_not_both() {
    let complex = [(keys::KEY_GENERATOR_TYPE, "COMPLEX")];
    let (first, second) = (|| Base::new(0, 1, &["1", "2"]), || Base::new(1, 2, &["7"]));
    let named = second().keyed(&["id:7"]);
    two_groups(&complex, ["UPSERT"; 2], &first(), &second()).notes(&[]);
    two_groups(&complex, ["UPSERT"; 2], &first().keyed(&["id:1", "id:2"]), &named).notes(&[]);
    two_groups(&complex, ["UPSERT"; 2], &first(), &named).violates(&[("KEY-4", &named.path)]);

    let timed = [(keys::KEY_FIELDS, "id,at")];
    let numbers = first().keyed(&["id:1,at:1000000", "id:2,at:1000000"]);
    let text = second().keyed(&["id:7,at:1970-01-01 05:30:01.0"]);
    two_groups(&timed, ["UPSERT"; 2], &numbers, &second().keyed(&["id:7,at:1000000"])).notes(&[]);
    two_groups(&timed, ["UPSERT"; 2], &numbers, &text).violates(&[("KEY-2", &text.path)]);
}

#[test]
fn a_repeated_key_is_a_violation_unless_an_insert_accounts_for_it() {
    let (first, second) = (Base::new(0, 1, &["1", "2"]), Base::new(1, 2, &["2"]));
    for settings in [&[][..], &[(keys::POPULATE_META_FIELDS, "false")]] {
        two_groups(settings, ["BULK_INSERT", "UPSERT"], &first, &second).violates(&[("COMMIT-5", &second.path)]);
        two_groups(settings, ["UPSERT", "INSERT"], &first, &second).notes(&[("QUERY-1", &second.path)]);
    }
    Built::of(&Base::new(0, 1, &["1", "1"])).violates(&[("COMMIT-5", &first.path)]);

    let racing = Built::new(&[]);
    racing.commit_with(1, 3, vec![racing.base(&first)], |_| {});
    racing.commit(2, "UPSERT", vec![racing.base(&second)]);
    racing.notes(&[("QUERY-1", &second.path)]);
}

#[test]
fn keys_are_counted_after_logs_are_merged() {
    let table = two_groups(&[], ["UPSERT"; 2], &Base::new(0, 1, &["1", "2"]), &Base::new(1, 2, &["2"]));
    delete(&table, 3, &Header::at(&time(3)), "2");
    table.notes(&[]);
    update(&table, 4, Header::at(&time(4)), &Base::new(0, 4, &["2"]), 1);
    table.violates(&[("COMMIT-5", &base_path(1, 2))]);
}

#[test]
fn a_partition_larger_than_memory_is_spilled() {
    let ids: Vec<_> = (0..10_000).map(|id| id.to_string()).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    let table = two_groups(&[], ["UPSERT"; 2], &Base::new(0, 1, &ids[..5_100]), &Base::new(1, 2, &ids[5_000..]));
    let small = Resources::default().with_memory_limit(1 << 20);
    let report = check(table.storage.clone(), Depth::Data, &small).unwrap();
    assert_eq!(report, table.report());
    assert!(report.findings[0].problem.contains("`5000`") && report.findings[0].problem.contains("99 more"));
    assert!(check(table.storage.clone(), Depth::Data, &small.with_spill_dir("no/such/folder")).is_err());
}

#[test]
fn positions_must_point_at_their_records_keys() {
    let at = |positions: &[u64]| Header::at(&time(2)).with_positions(&time(1), positions.iter().copied()).unwrap();
    let (table, path) = (|| Built::of(&Base::new(0, 1, &["1", "2", "3"])), log_path(0, 2));
    for (positions, is_right) in [(&[0, 2][..], true), (&[0, 1], false), (&[0], false), (&[0, 3], false)] {
        let table = table();
        update(&table, 2, at(positions), &Base::new(0, 2, &["1", "3"]), 2);
        if is_right { table.notes(&[]) } else { table.violates(&[("LOG-14", &path)]) }
    }
    let table = table();
    delete(&table, 2, &at(&[0]), "2");
    table.violates(&[("LOG-14", &path)]);
}

#[test]
fn rows_in_logs() {
    let logged = |rows: Base, counted| {
        let table = Built::of(&Base::new(0, 1, &["1"]));
        update(&table, 2, Header::at(&time(2)), &rows, counted);
        table
    };
    let (rows, path) = (|| Base::new(0, 2, &["1"]), log_path(0, 2));
    logged(rows().with("id", &["9"]), 1).violates(&[("KEY-1", &path)]);
    logged(rows().with("city", &["lima"]), 1).notes(&[("KEY-5", &path)]);
    logged(rows(), 5).notes(&[("TIME-8", &path)]);
}

#[test]
fn what_only_java_knows_is_a_note() {
    let (first, second) = (Base::new(0, 1, &["1"]).keyed(&["one"]), Base::new(1, 2, &["2"]));
    let (custom, path) = ([(keys::KEY_GENERATOR_CLASS, "com.example.Keys")], ".hoodie/hoodie.properties");
    two_groups(&custom, ["UPSERT"; 2], &first, &second).notes(&[("KEY-1", path), ("KEY-5", path)]);

    let zoned = Built::new(&[(keys::PARTITION_FIELDS, "at")]);
    zoned.commit(2, "UPSERT", vec![zoned.base(&second)]);
    zoned.notes(&[("KEY-8", &second.path)]);
}
