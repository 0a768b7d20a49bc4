use hudi_error::ErrorKind;
use hudi_timeline::{Properties, TableConfig, TableType, TableVersion, keys};

fn javas_file(case: &str) -> Vec<u8> {
    crate::golden(case, ".hoodie", "hoodie.properties").remove(0)
}

#[test]
fn javas_properties_say_where_the_timeline_is() {
    for (case, version, table_type, archive) in [
        ("v5-cow-downgraded", TableVersion::V5, TableType::CopyOnWrite, ".hoodie/archived"),
        ("v6-mor-basic", TableVersion::V6, TableType::MergeOnRead, ".hoodie/archived"),
        ("v8-cow-basic", TableVersion::V8, TableType::CopyOnWrite, ".hoodie/timeline/history"),
        ("v9-mor-basic", TableVersion::V9, TableType::MergeOnRead, ".hoodie/timeline/history"),
    ] {
        let config = TableConfig::parse(&javas_file(case)).unwrap();
        assert_eq!(
            (config.version(), config.table_type(), config.archive_dir()),
            (version, table_type, archive.into())
        );
        assert_eq!(TableConfig::parse(&config.to_bytes()).unwrap(), config);
    }
}

#[test]
fn a_file_of_ours_that_has_lost_its_end_is_refused() {
    let bytes = TableConfig::parse(&javas_file("v9-mor-basic")).unwrap().to_bytes();
    for length in 0..bytes.len() - 1 {
        assert!(TableConfig::parse(&bytes[..length]).is_err(), "{length} bytes");
    }
}

#[test]
fn a_name_that_does_not_match_the_checksum_is_malformed() {
    let renamed = [javas_file("v9-mor-basic"), b"hoodie.table.name=other\n".to_vec()].concat();
    assert!(TableConfig::parse(&renamed).unwrap_err().message().contains(keys::CHECKSUM));
}

#[test]
fn other_versions_are_unsupported() {
    for (version, kind) in [("4", ErrorKind::Unsupported), ("7", ErrorKind::Unsupported), ("x", ErrorKind::Malformed)] {
        let text = format!("hoodie.table.name=t\nhoodie.table.version={version}");
        assert_eq!(TableConfig::new(Properties::parse(text.as_bytes()).unwrap()).unwrap_err().kind(), kind);
    }
}
