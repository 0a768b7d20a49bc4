//! Each test here runs on a local folder and in memory.

use hudi_error::ErrorKind;
use hudi_storage::{LocalStorage, ObjectStorage, Storage};

fn on_each(test: impl Fn(&dyn Storage)) {
    let folder = tempfile::tempdir().unwrap();
    test(&LocalStorage::new(folder.path().join("table")).unwrap());
    test(&ObjectStorage::in_memory());
}

fn names(storage: &dyn Storage, dir: &str) -> Vec<String> {
    let entries = storage.list(dir).unwrap().into_iter();
    entries.map(|it| if it.is_dir { format!("{}/", it.name) } else { format!("{}:{}", it.name, it.size) }).collect()
}

#[test]
fn a_listing_is_sorted_and_one_level_deep() {
    on_each(|storage| {
        assert!(names(storage, "").is_empty());
        for path in ["t/c", "t/b/deep/x", "t/a", "t/.hidden", "t2/y"] {
            storage.put(path, path.as_bytes()).unwrap();
        }
        assert_eq!(names(storage, "t"), [".hidden:9", "a:3", "b/", "c:3"]);
        assert_eq!(names(storage, ""), ["t/", "t2/"]);
        assert!(names(storage, "t/missing").is_empty());
    });
}

#[test]
fn names_are_taken_literally() {
    on_each(|storage| {
        for name in ["a%2Fb", "50% R&D", "é=#?", "{x}[y]*"] {
            storage.put(&format!("{name}/{name}"), b"x").unwrap();
            assert!(names(storage, "").contains(&format!("{name}/")));
            assert_eq!(names(storage, name), [format!("{name}:1")]);
        }
    });
}

#[test]
fn a_missing_file_is_not_found_and_may_be_deleted() {
    on_each(|storage| {
        let error = storage.open("a/missing").unwrap_err();
        assert!(error.kind() == ErrorKind::NotFound && error.path().unwrap().ends_with("a/missing"), "{error}");
        assert_eq!(storage.read_if_present("a/missing").unwrap(), None);
        storage.delete("a/missing").unwrap();
        storage.delete_dir("a").unwrap();
    });
}

#[test]
fn put_replaces_and_put_if_absent_does_not() {
    on_each(|storage| {
        storage.put("f", b"first and longer").unwrap();
        storage.put("f", b"second").unwrap();
        assert!(!storage.put_if_absent("f", b"third").unwrap() && !storage.put_if_absent("f", b"").unwrap());
        assert_eq!(storage.read("f").unwrap(), "second");
        assert_eq!(names(storage, ""), ["f:6"]);
    });
}

#[test]
fn of_several_callers_at_once_exactly_one_creates_a_file() {
    on_each(|storage| {
        let start = &std::sync::Barrier::new(8);
        let race = |caller: u8| {
            start.wait();
            storage.put_if_absent("new/folder/f", &[caller]).unwrap().then_some(caller)
        };
        let winners: Vec<_> = std::thread::scope(|scope| {
            let callers: Vec<_> = (0..8).map(|caller| scope.spawn(move || race(caller))).collect();
            callers.into_iter().filter_map(|caller| caller.join().unwrap()).collect()
        });
        assert_eq!(storage.read("new/folder/f").unwrap(), winners);
    });
}

#[test]
fn a_streamed_file_is_read_by_ranges_that_lie_inside_it() {
    on_each(|storage| {
        let bytes = (0..=250).collect::<Vec<u8>>().repeat(50_000);
        let mut sink = storage.create("a/big").unwrap();
        bytes.chunks(700_001).for_each(|part| sink.write(part).unwrap());
        sink.finish().unwrap();

        let (source, size) = (storage.open("a/big").unwrap(), bytes.len() as u64);
        assert!(source.size() == size && storage.read("a/big").unwrap() == bytes);
        assert_eq!(source.read_range(250..253).unwrap(), vec![250, 0, 1]);
        assert!(source.read_range(size..size).unwrap().is_empty());
        for range in [0..size + 1, 1..u64::MAX] {
            assert_eq!(source.read_range(range).unwrap_err().kind(), ErrorKind::Malformed);
        }
    });
}

#[test]
fn an_empty_file_exists() {
    on_each(|storage| {
        storage.create("created").unwrap().finish().unwrap();
        storage.touch("touched").unwrap();
        assert_eq!(names(storage, ""), ["created:0", "touched:0"]);
        assert!(storage.read("created").unwrap().is_empty());
    });
}

#[test]
fn deleting_a_folder_spares_one_whose_name_begins_the_same() {
    on_each(|storage| {
        ["10/a", "10/b/c", "100/a"].iter().for_each(|path| storage.put(path, b"x").unwrap());
        storage.delete_dir("10").unwrap();
        assert_eq!(names(storage, ""), ["100/"]);
    });
}

#[test]
fn a_path_cannot_leave_the_folder() {
    on_each(|storage| {
        for path in ["../outside", "a/../../outside"] {
            assert_eq!(storage.put(path, b"x").unwrap_err().kind(), ErrorKind::InvalidInput, "{path}");
        }
    });
}

#[test]
fn neither_an_absolute_path_nor_the_folder_itself_can_be_deleted() {
    on_each(|storage| {
        storage.put("kept", b"x").unwrap();
        let absolute = format!("/{}/kept", storage.location().split_once(":/").unwrap().1);
        assert_eq!(storage.delete(&absolute).unwrap_err().kind(), ErrorKind::InvalidInput);
        for dir in ["", ".", "a/.."] {
            assert_eq!(storage.delete_dir(dir).unwrap_err().kind(), ErrorKind::InvalidInput, "{dir}");
        }
        assert_eq!(names(storage, ""), ["kept:1"]);
    });
}

#[test]
fn renewing_keeps_the_content_and_revives_nothing() {
    on_each(|storage| {
        storage.put("f", b"owner").unwrap();
        let modified = || storage.list("").unwrap()[0].modified;
        let before = modified();
        std::thread::sleep(std::time::Duration::from_millis(2));
        ["f", "gone"].iter().for_each(|path| storage.renew(path).unwrap());
        assert!(modified() > before);
        assert_eq!(names(storage, ""), ["f:5"]);
    });
}
