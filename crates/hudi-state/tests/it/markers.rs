use hudi_state::{MarkerKind, TableStore};

use crate::support::table;

fn marked(store: &TableStore, time: &str) -> Vec<String> {
    let files = store.markers(&time.parse().unwrap()).unwrap().files;
    let mut paths: Vec<_> = files.iter().map(|(partition, name)| partition.join(name)).collect();
    paths.sort();
    paths
}

#[test]
fn markers_are_named_as_java_names_them_and_belong_to_one_write() {
    let store = table();
    for (time, partition, name, kind, suffix) in [
        ("10", "a/b", "f_0-0-0_10.parquet", MarkerKind::Create, "CREATE"),
        ("10", "", "g_0-0-0_10.parquet", MarkerKind::Merge, "MERGE"),
        ("100", "a", ".f_10.log.1_0-0-0", MarkerKind::Append, "APPEND"),
    ] {
        let partition = partition.parse().unwrap();
        store.mark(&time.parse().unwrap(), &partition, &name.parse().unwrap(), kind).unwrap();
        assert!(
            store.storage().read(&format!(".hoodie/.temp/{time}/{}.marker.{suffix}", partition.join(name))).is_ok()
        );
    }
    assert_eq!(marked(&store, "10"), ["a/b/f_0-0-0_10.parquet", "g_0-0-0_10.parquet"]);

    store.delete_markers(&"10".parse().unwrap()).unwrap();
    assert_eq!(store.marked_times().unwrap(), ["100".parse().unwrap()]);
    assert_eq!(marked(&store, "100"), ["a/.f_10.log.1_0-0-0"]);
}

#[test]
fn the_timeline_servers_lists_are_read_but_cannot_name_other_files() {
    let store = table();
    let list = "a/f_0_10.parquet.marker.CREATE\n../g_0_10.parquet.marker.CREATE\na/notes.txt.marker.CREATE\nb/h_0_1";
    store.storage().put(".hoodie/.temp/10/MARKERS0", list.as_bytes()).unwrap();
    store.storage().put(".hoodie/.temp/10/MARKERS.type", b"TIMELINE_SERVER_BASED").unwrap();
    assert_eq!(marked(&store, "10"), ["a/f_0_10.parquet"]);
}

#[test]
fn a_heartbeat_lasts_until_it_is_dropped() {
    let (store, time) = (table(), "10".parse().unwrap());
    let heartbeat = store.start_heartbeat(&time, &hudi_state::SystemEnvironment).unwrap();
    assert!(store.last_heartbeat(&time).unwrap().is_some() && store.is_own_heartbeat(&time).unwrap());
    drop(heartbeat);
    assert_eq!(store.last_heartbeat(&time).unwrap(), None);
}
