use hudi_error::ErrorKind;
use hudi_fs_layout::{FileKind, FileName, PartitionPath, WriteToken, escape_value, unescape_value};
use proptest::prelude::*;

fn escaped(value: &str) -> String {
    let mut folder = String::new();
    escape_value(value, &mut folder);
    folder
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_file_name_parses_from_its_text(id in "[0-9a-f-]{1,38}", time in "[0-9]{1,20}", version: u32, task: usize) {
        let token = WriteToken::new(task, 1);
        let base = FileName::base(id.parse().unwrap(), time.parse().unwrap(), token.clone());
        for name in [FileName::log(id.parse().unwrap(), time.parse().unwrap(), version, token), base] {
            prop_assert_eq!(name.to_string().parse::<FileName>().unwrap(), name);
        }
    }

    #[test]
    fn an_escaped_value_is_one_folder_and_comes_back(value in "[%/2Ff=\0é]{0,8}|.{0,8}") {
        prop_assert!(!escaped(&value).contains(['/', '=', '\0']));
        prop_assert_eq!(unescape_value(&escaped(&value)), value);
    }
}

#[test]
fn javas_names_are_understood() {
    for (text, kind) in [
        ("f-0_1-67-55_10.parquet", FileKind::Base("parquet")),
        ("f-0_1-67-55_10.orc", FileKind::Base("orc")),
        (".f-0_10.log.12_0-83-68", FileKind::Log(12)),
        (".f-0_10.log.1", FileKind::Log(1)),
        (".f-0_10.log.2_0-83-68.cdc", FileKind::Changes(2)),
    ] {
        let name: FileName = text.parse().unwrap();
        assert_eq!((name.file_id().as_str(), name.instant().as_str(), name.kind()), ("f-0", "10", kind));
        assert_eq!(name.to_string(), text);
    }
}

#[test]
fn other_files_are_not_data_files() {
    for text in [
        ".hoodie_partition_metadata.parquet",
        ".f-0_1-2-3_10.parquet.crc",
        "..f-0_10.log.1_1-2-3.crc",
        "f-0_1-2-3_10.parquet.marker.CREATE",
        "part-00000.parquet",
        ".f-0_10.log.x_1-2-3",
    ] {
        assert!(text.parse::<FileName>().is_err(), "{text}");
    }
}

#[test]
fn only_hives_characters_are_escaped() {
    assert_eq!(escaped("50% R&D/{é}+\n"), "50%25 R&D%2F%7Bé}+%0A");
    assert_eq!(unescape_value("100%-%zz%2f%"), "100%-%zz/%");
}

#[test]
fn a_partition_stays_inside_the_table() {
    for path in ["..", "a/../b", "/a", "a/", "a//b", ".", ".hoodie/x", "a\0", &"x".repeat(256)] {
        assert_eq!(path.parse::<PartitionPath>().unwrap_err().kind(), ErrorKind::InvalidInput, "{path}");
    }
    let path: PartitionPath = "a/b/..c".parse().unwrap();
    assert_eq!((path.depth(), path.ancestors().collect(), path.join("f")), (3, vec!["a", "a/b"], "a/b/..c/f".into()));
    assert_eq!(PartitionPath::default().join("f"), "f");
}
