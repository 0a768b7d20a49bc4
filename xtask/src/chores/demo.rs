//! Shows the program's main job on a tiny table.

use std::fs;
use std::path::PathBuf;

use super::{Chore, refuse_arguments};
use crate::Result;
use crate::tools::{cargo, process};

pub(super) const CHORE: Chore = Chore {
    name: "demo",
    arguments: "",
    about: "Build the program, then load, upsert and query a tiny table with it",
    run,
};

fn run(args: &[String]) -> Result {
    refuse_arguments(args)?;
    let demo = Demo::new(cargo::build_program()?)?;
    let loaded = demo.show(
        "Load three users into a new table. The answer is the time of the commit.",
        "write users users.csv --key id --partition-by country --order-by updated_at",
    )?;
    demo.show("Rename Alice and add David. The table remembers its settings.", "write users user_changes.csv")?;
    demo.show("The table now.", "read users")?;
    demo.show("Only what changed since the load.", &format!("read users --since {loaded}"))?;
    demo.show("The table as it was before.", &format!("read users --as-of {loaded}"))?;
    println!("\nThe program is {}", demo.program.display());
    Ok(())
}

/// The program, and a temporary folder that holds the example files.
struct Demo {
    program: PathBuf,
    folder: tempfile::TempDir,
}

impl Demo {
    fn new(program: PathBuf) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        for name in ["users.csv", "user_changes.csv"] {
            fs::copy(process::root().join("examples").join(name), folder.path().join(name))?;
        }
        Ok(Self { program, folder })
    }

    /// Prints a remark, a command and its output, and returns that output.
    fn show(&self, remark: &str, args: &str) -> Result<String> {
        let mut command = process::command(&self.program);
        command.current_dir(self.folder.path()).args(args.split(' '));
        println!("\n# {remark}\n$ {}", process::describe(&command));
        let output = process::output(&mut command)?;
        print!("{output}");
        Ok(output.trim().to_owned())
    }
}
