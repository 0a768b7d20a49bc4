//! The project's chores, run as `cargo xtask CHORE`.
//!
//! To add one, give it a file under `chores/` and a line in [`chores::ALL`].

mod chores;
mod tools;

use std::process::ExitCode;

/// A chore fails with a message for the person who ran it.
type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let Some((name, args)) = args.split_first() else {
        eprint!("{}", usage());
        return ExitCode::from(2);
    };
    if matches!(name.as_str(), "help" | "--help" | "-h") {
        print!("{}", usage());
        return ExitCode::SUCCESS;
    }
    let Some(chore) = chores::ALL.iter().find(|chore| chore.name == name) else {
        eprint!("error: there is no chore `{name}`\n\n{}", usage());
        return ExitCode::from(2);
    };
    match (chore.run)(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn usage() -> String {
    let entries: Vec<String> = chores::ALL
        .iter()
        .map(|chore| format!("  {}\n      {}\n", [chore.name, chore.arguments].join(" ").trim_end(), chore.about))
        .collect();
    format!("Usage: cargo xtask CHORE\n\n{}", entries.concat())
}
