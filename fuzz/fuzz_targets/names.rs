//! A listing, one name to a line: instants, data files and partition paths, and the slices that they make.
#![no_main]

use hudi_fs_layout::{Bound, DataFile, FileName, PartitionPath, View, escape_value, unescape_value};
use hudi_fuzz::accepted;
use hudi_timeline::{Instant, TableVersion, Timeline};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(&String::from_utf8_lossy(data)));

fn check(listing: &str) {
    listing.lines().for_each(check_name);
    let timeline = Timeline::from_file_names(listing.lines());
    let files: Vec<_> = listing.lines().filter_map(|name| DataFile::recognize(name, 1)).collect();
    let Some(middle) = timeline.instants().get(timeline.instants().len() / 2).map(Instant::requested) else { return };
    for version in [TableVersion::V6, TableVersion::V9] {
        for bound in [Bound::Latest, Bound::Requested(middle.clone()), Bound::Completed(middle.clone())] {
            let view = View::new(version, timeline.clone(), bound);
            for slice in view.slices(&PartitionPath::default(), &files) {
                assert!(slice.files().all(|file| *file.name.file_id() == slice.file_id));
                assert!(slice.base.iter().all(|base| view.sees(base.name.instant())));
            }
        }
    }
}

fn check_name(name: &str) {
    if let Some(instant) = accepted(name.parse::<Instant>()) {
        assert_eq!(instant.to_string().parse::<Instant>().unwrap(), instant);
    }
    if let Some(file) = accepted(name.parse::<FileName>()) {
        assert_eq!(file.to_string(), name);
        assert!(!name.contains('/'));
    }
    if let Some(path) = accepted(name.parse::<PartitionPath>()) {
        assert!(!name.starts_with('/') && name.split('/').all(|folder| folder != ".."));
        assert_eq!(path.ancestors().count(), path.depth().saturating_sub(1));
    }
    for value in [name.to_owned(), unescape_value(name)] {
        let mut escaped = String::new();
        escape_value(&value, &mut escaped);
        assert_eq!(unescape_value(&escaped), value);
    }
}
