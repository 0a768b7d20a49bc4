//! `hudi info`, `hudi timeline` and `hudi files`

use serde_json::Value;

use crate::support::Sandbox;

/// A value, or a name for it if it differs from run to run.
fn mask(value: &str) -> &str {
    match value {
        _ if value.len() == 17 && value.bytes().all(|byte| byte.is_ascii_digit()) => "[time]",
        _ if value.contains('/') => "[path]",
        _ if value.ends_with(".parquet") => "[base file]",
        _ if value.contains(".log.") => "[log file]",
        _ if value.matches('-').count() == 5 => "[file id]",
        _ if value.contains(" B") || value.contains(" KiB") => "[size]",
        _ => value,
    }
}

/// Cells are joined by bars, since the widths of columns depend on what is masked.
fn mask_grid(text: &str) -> String {
    let line = |line: &str| {
        line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).map(mask).collect::<Vec<_>>().join(" | ")
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn mask_json(name: &str, value: &mut Value) {
    match value {
        Value::Number(_) if name == "size" || name.ends_with("_bytes") => *value = "[size]".into(),
        Value::String(text) => *text = mask(text).to_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(name, item)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| mask_json(name, field)),
        _ => {}
    }
}

#[test]
fn reports_describe_the_table_for_people_and_for_scripts() {
    let (sandbox, _) = Sandbox::with_users();
    sandbox.change_users();
    for command in ["info", "timeline", "files"] {
        let line = format!("{command} users");
        insta::assert_snapshot!(command, mask_grid(&sandbox.ok(&line)));
        let mut json = sandbox.json(&line);
        mask_json("", &mut json);
        insta::assert_snapshot!(format!("{command}_json"), format!("{json:#}"));
    }
}
