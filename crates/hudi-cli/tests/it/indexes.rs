//! `hudi index`

use crate::support::{Sandbox, succeeded};

#[test]
fn dropping_the_record_index_warns_that_keys_were_global() {
    for (name, warns) in [("record_index", true), ("all", true), ("column_stats", false)] {
        let (sandbox, _) = Sandbox::with_users();
        let path = "users/.hoodie/hoodie.properties";
        let listed = b"\nhoodie.table.metadata.partitions=files,column_stats,record_index\n";
        sandbox.put(path, [&sandbox.get(path)[..], listed].concat());
        let output = sandbox.run(&format!("index drop users {name}"));
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("only within a partition"), warns, "{name}");
        assert!(succeeded(output).starts_with("dropped "));
    }
}
