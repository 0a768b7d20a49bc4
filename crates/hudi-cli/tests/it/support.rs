//! Running the program in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

pub(crate) const HEADER: &str = "id,name,country,ts\n";
pub(crate) const DEFINITION: &str = "--key id --partition-by country --order-by ts";

pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the merge-on-read table `users`, and the time that loading it printed.
    pub(crate) fn with_users() -> (Self, String) {
        let sandbox = Self::new();
        sandbox.put("users.csv", format!("{HEADER}1,Alice,USA,1\n2,Bob,UK,1\n3,Charlie,USA,1\n"));
        let time = sandbox.ok(&format!("write users users.csv --type mor {DEFINITION}")).trim().to_owned();
        (sandbox, time)
    }

    /// Upserts Alice as Alicia, adds David, and gives the time that was printed.
    pub(crate) fn change_users(&self) -> String {
        self.put("changes.csv", format!("{HEADER}1,Alicia,USA,2\n4,David,Canada,2\n"));
        self.ok("write users changes.csv").trim().to_owned()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The arguments are split at spaces, except between double quotes.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hudi"));
        for (index, part) in line.split('"').enumerate() {
            if index % 2 == 0 {
                command.args(part.split_whitespace())
            } else {
                command.arg(part)
            };
        }
        command.current_dir(self.0.path()).env("COLUMNS", "120").env("NO_COLOR", "1");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub(crate) fn pipe(&self, input: &[u8], line: &str) -> Output {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        succeeded(self.run(line))
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// What `hudi read` prints as CSV, sorted and without the header.
    #[track_caller]
    pub(crate) fn rows(&self, arguments: &str) -> Vec<String> {
        body(&self.ok(&format!("read {arguments} --format csv")))
    }

    /// Checks that a command exits 1 with one message that has all of `words`, and changes no file or folder.
    #[track_caller]
    pub(crate) fn assert_refused(&self, line: &str, words: &[&str]) {
        let before = tree(self.0.path());
        assert_failed(&self.run(line), words);
        assert!(tree(self.0.path()) == before, "`{line}` left something changed");
    }
}

#[track_caller]
pub(crate) fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn assert_failed(output: &Output, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count(), output.stdout.len()), (Some(1), 1, 0), "{message}");
    assert!(message.starts_with("error: ") && words.iter().all(|word| message.contains(word)), "{words:?}: {message}");
}

/// The lines after the header, sorted.
pub(crate) fn body(csv: &str) -> Vec<String> {
    let mut lines: Vec<_> = csv.lines().skip(1).map(str::to_owned).collect();
    lines.sort();
    lines
}

/// Everything under `folder`, with the content of each file.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(tree(&path));
        }
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}
