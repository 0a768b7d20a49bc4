//! One profile of the AWS `config` and `credentials` files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hudi_error::{Error, Result};

use super::Variables;

pub(super) struct Profile {
    pub(super) name: String,
    /// A setting that is indented under another is named `outer.inner`.
    settings: BTreeMap<String, String>,
}

impl Profile {
    /// The profile that `AWS_PROFILE` names, which must exist, or else the default one, which need not.
    pub(super) fn load(variables: &Variables) -> Result<Self> {
        let name = variables.get("AWS_PROFILE").map_or("default", String::as_str);
        let mut profile = Self { name: name.to_owned(), settings: BTreeMap::new() };
        let mut is_found = name == "default";
        for (variable, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
            let at_home = || variables.get("HOME").map(|home| Path::new(home).join(".aws").join(file));
            let Some(path) = variables.get(variable).map(PathBuf::from).or_else(at_home) else { continue };
            match std::fs::read(&path) {
                Ok(bytes) => is_found |= profile.absorb(&String::from_utf8_lossy(&bytes)),
                Err(_) if !path.exists() => {}
                Err(cause) => return Err(Error::storage(cause).in_file(path.display())),
            }
        }
        if !is_found {
            return Err(Error::invalid_input(format!("AWS_PROFILE is `{name}`, but no AWS file has that profile")));
        }
        Ok(profile)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    /// Takes this profile's settings from a file, and tells whether the file has it.
    fn absorb(&mut self, text: &str) -> bool {
        let (mut is_inside, mut is_found, mut outer) = (false, false, None);
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            if let Some((heading, _)) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                is_inside = heading.trim().strip_prefix("profile ").unwrap_or(heading).trim() == self.name;
                (is_found, outer) = (is_found || is_inside, None);
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
                outer = outer.filter(|_| line.starts_with([' ', '\t']));
                let key = key.trim().to_ascii_lowercase();
                let value = value.split(" #").next().unwrap_or_default().trim().to_owned();
                match &outer {
                    Some(outer) => drop(self.settings.insert(format!("{outer}.{key}"), value)),
                    None if value.is_empty() => outer = Some(key),
                    None => drop(self.settings.insert(key, value)),
                }
            }
        }
        is_found
    }
}
