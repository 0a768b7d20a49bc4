//! Looking settings up: first among those given, then in the table's properties.

use hudi_error::{Error, Result};
use hudi_timeline::Properties;

/// Two sets of properties, of which the first wins. A setting may go by several names.
#[derive(Clone, Copy, Debug)]
pub struct Layers<'a>(pub [&'a Properties; 2]);

impl Layers<'_> {
    /// The setting with one of these `names`. If `parse` refuses it, the error says what was `expected`.
    pub fn get<T>(&self, names: &[&str], expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let found = self.0.iter().find_map(|layer| names.iter().find_map(|name| Some((name, layer.get(name)?))));
        let parse = |(name, text): (&&str, &str)| {
            parse(text.trim()).ok_or_else(|| Error::invalid_input(format!("`{name}` must be {expected}, not `{text}`")))
        };
        found.map(parse).transpose()
    }

    /// A setting that is true or false.
    pub fn flag(&self, names: &[&str]) -> Result<Option<bool>> {
        self.get(names, "true or false", |text| text.to_lowercase().parse().ok())
    }

    /// A setting that is a whole number, no less than `least`.
    pub fn number(&self, names: &[&str], least: u64) -> Result<Option<u64>> {
        let expected = if least == 0 { "a whole number".to_owned() } else { format!("a whole number from {least}") };
        self.get(names, &expected, |text| text.parse().ok().filter(|number| *number >= least))
    }

    /// A setting that names one of `choices`, in any letter case.
    pub fn choice<T: Copy>(&self, names: &[&str], choices: &[(&str, T)]) -> Result<Option<T>> {
        let expected = choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ");
        self.get(names, &expected, |text| {
            choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value)
        })
    }

    /// A setting that lists names, with commas between them.
    pub fn list(&self, names: &[&str]) -> Vec<String> {
        let text = self.0.iter().find_map(|layer| names.iter().find_map(|name| layer.get(name)));
        text.unwrap_or_default().split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
    }
}
