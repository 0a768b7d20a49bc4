//! The commands that run services, and Ctrl-C.

use std::process::Command;
use std::time::Duration;

use crate::support::{Sandbox, assert_failed};

#[test]
fn each_command_says_what_it_would_do_and_then_does_it() {
    let (sandbox, _) = Sandbox::with_users();
    sandbox.change_users();
    sandbox.put("more.csv", "id,name,country,ts\n5,Erin,UK,1\n");
    sandbox.ok("write users more.csv --op bulk-insert");
    let rows = sandbox.rows("users");
    let commands = [
        ("compact users", "would start the compaction of 1 file groups", "ran the compaction"),
        ("cluster users", "would start the clustering of 2 file groups", "ran the clustering"),
        ("cluster users --sort-by name,id --order z-order", "would start the clustering of 3", "ran the clustering"),
        ("clean users --keep-versions 1", "would delete 7 files\n  ", "deleted 7 files"),
        (
            "archive users -o hoodie.table.services.enabled=false -o hoodie.keep.min.commits=2",
            "would archive 4",
            "archived 4",
        ),
        ("savepoint users --comment kept", "would make a savepoint at 2", "made a savepoint at 2"),
    ];
    for (command, foreseen, done) in commands {
        let before = sandbox.json("timeline users");
        let said = sandbox.ok(&format!("{command} --dry-run"));
        assert!(said.starts_with(foreseen) && sandbox.json("timeline users") == before, "{command}: {said}");
        let said = sandbox.ok(command);
        assert!(said.starts_with(done), "{command}: {said}");
        assert_eq!(sandbox.rows("users"), rows);
    }
    assert_eq!(sandbox.ok("compact users"), "nothing to compact\n");
    assert!(sandbox.ok("check users --deep").starts_with("0 violations"));
}

#[test]
fn a_table_goes_back_by_the_times_that_writes_print() {
    let (sandbox, loaded) = Sandbox::with_users();
    let rows = sandbox.rows("users");
    let changed = sandbox.change_users();
    sandbox.assert_refused(&format!("restore users {loaded}"), &["no savepoint"]);
    sandbox.ok(&format!("rollback users {changed}"));
    assert_eq!(sandbox.rows("users"), rows);

    let saved = sandbox.json(&format!("savepoint users {loaded}"))[0]["instant"].as_str().unwrap().to_owned();
    sandbox.change_users();
    assert!(sandbox.ok("info users").contains(&format!("the savepoint {saved}, ")));
    assert_eq!(sandbox.ok(&format!("restore users {saved}")), "undid 1 writes\n");
    sandbox.ok(&format!("savepoint users {saved} --delete"));
    assert_eq!((sandbox.rows("users"), &sandbox.json("info users")["blockers"]), (rows, &serde_json::json!([])));
}

#[test]
fn ctrl_c_leaves_a_clean_table() {
    let (sandbox, _) = Sandbox::with_users();
    let (rows, files) = (sandbox.rows("users"), sandbox.json("files users"));
    // The write takes one lock file and waits for the other, which shows that it is past reading its input.
    sandbox.put("users/.hoodie/.aux/lock", "another program");
    let writer = sandbox.command("write users users.csv").spawn().unwrap();
    let is_waiting = |_| {
        std::thread::sleep(Duration::from_millis(10));
        sandbox.path("users/.hoodie/lock").exists()
    };
    assert!((0..6000).any(is_waiting));
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", writer.id())]).status().unwrap().success());
    std::fs::remove_file(sandbox.path("users/.hoodie/.aux/lock")).unwrap();
    assert_failed(&writer.wait_with_output().unwrap(), &["interrupted"]);
    assert_eq!((sandbox.rows("users"), sandbox.json("files users")), (rows, files));
    assert_eq!(sandbox.json("info users")["pending"], serde_json::json!([]));
    assert!(!sandbox.path("users/.hoodie/lock").exists());
}
