//! What Spark Hudi needs beyond Python: a JVM and the release's bundle.

use std::path::PathBuf;

use super::process;
use super::python::Python;
use crate::Result;

/// Checks that Spark will find Java 17, and fetches the bundles of `releases` that are missing.
pub(crate) fn set_up(python: &Python, releases: &[&str]) -> Result {
    let java = std::env::var_os("JAVA_HOME")
        .filter(|home| !home.is_empty())
        .map_or_else(|| PathBuf::from("java"), |home| PathBuf::from(home).join("bin/java"));
    let advice = "Spark needs Java 17 (openjdk-17-jdk-headless on Debian), on the PATH or named in JAVA_HOME";
    let banner =
        process::output(process::command(java).arg("--version")).map_err(|error| format!("{advice}: {error}"))?;
    if major_version(&banner) != Some(17) {
        return Err(format!("{advice}, but found {}", banner.lines().next().unwrap_or_default()).into());
    }
    process::run(python.module("interop.oracle").args(releases))
}

fn major_version(banner: &str) -> Option<u32> {
    banner.split_whitespace().nth(1)?.split(['.', '-']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::major_version;

    #[test]
    fn reads_the_major_version_from_the_banner() {
        assert_eq!(major_version("openjdk 17.0.15 2025-04-15\nOpenJDK Runtime Environment"), Some(17));
        assert_eq!(major_version("java 25 2025-09-16 LTS"), Some(25));
        assert_eq!(major_version(""), None);
    }
}
