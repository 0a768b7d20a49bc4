//! `hoodie.properties`, and what to go on with when it is damaged.

use std::sync::Arc;

use hudi_error::{ErrorKind, Result};
use hudi_state::TableStore;
use hudi_storage::Storage;
use hudi_timeline::{Action, Properties, TableConfig, TableType, TableVersion, Timeline, keys};

use crate::findings::Findings;
use crate::problem::Problem;

pub(crate) const PATH: &str = ".hoodie/hoodie.properties";
const CRC: &str = ".hoodie/.hoodie.properties.crc";
const TABLE_FORMAT: &str = "hoodie.table.format";

/// Gives the settings to check the table by, and whether they are the table's own and not a guess.
pub(crate) fn check(storage: &Arc<dyn Storage>, findings: &Findings) -> Result<(TableConfig, bool)> {
    let opened = TableStore::open(storage.clone());
    if let Err(error) = &opened {
        let is_no_table = error.kind() == ErrorKind::NotFound && storage.list(".hoodie")?.is_empty();
        if is_no_table || !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Malformed) {
            return Err(error.clone());
        }
    }
    let bytes = storage.read_if_present(PATH)?;
    match &bytes {
        Some(bytes) => {
            check_content(bytes, findings);
            if storage.read_if_present(CRC)?.is_some_and(|sums| !crc_matches(&sums, bytes)) {
                findings.add(Problem::StaleCrc, CRC, "it does not match hoodie.properties, which Hadoop will not read");
            }
        }
        None if opened.is_ok() => findings.add(Problem::OnlyBackup, PATH, "it is missing, and its backup is in use"),
        None => findings.add(Problem::BadProperties, PATH, "it is missing, and has no usable backup"),
    }
    if let Ok(store) = opened {
        note_other_formats(store.config(), findings);
        return Ok((store.config().clone(), true));
    }
    let remains = bytes.and_then(|bytes| Properties::parse(&bytes).ok()).unwrap_or_default();
    let config = guess(&**storage, remains)?;
    let (version, kind) = (config.version(), config.table_type().as_str());
    let what =
        format!("the table was checked as {kind} of version {version}, without the rules on keys and meta columns");
    findings.add(Problem::GuessedProperties, PATH, what);
    Ok((config, false))
}

fn check_content(bytes: &[u8], findings: &Findings) {
    let bad = |what: &str| findings.add(Problem::BadProperties, PATH, what);
    let stored = match Properties::parse(bytes) {
        Ok(_) if bytes.is_empty() => return bad("the file is empty"),
        Ok(stored) => stored,
        Err(error) => return bad(error.message()),
    };
    let required = [keys::NAME, keys::TYPE, keys::VERSION, keys::TIMELINE_LAYOUT];
    let absent: Vec<_> = required.into_iter().filter(|key| stored.get(key).is_none()).collect();
    if !absent.is_empty() {
        return bad(&format!("it lacks {}", absent.join(", ")));
    }
    let config = match TableConfig::new(stored.clone()) {
        Ok(config) => config,
        Err(error) => return bad(error.message()),
    };
    let layout = if config.version().has_completion_times() { "2" } else { "1" };
    if stored.get(keys::TIMELINE_LAYOUT).map(str::trim) != Some(layout) {
        bad(&format!("{} must be {layout} on table version {}", keys::TIMELINE_LAYOUT, config.version()));
    }
    let checksum = config.properties().get(keys::CHECKSUM);
    if stored.get(keys::CHECKSUM).map(str::trim) != checksum {
        let what = format!("{} must be {} for this table's name", keys::CHECKSUM, checksum.unwrap_or_default());
        findings.add(Problem::BadChecksum, PATH, what);
    } else if let Err(error) = TableConfig::parse(bytes) {
        bad(&format!("it has been cut short: {}", error.message()));
    }
}

/// Hadoop's checksum file has a magic, the size of a chunk, and the CRC-32 of each chunk.
fn crc_matches(file: &[u8], content: &[u8]) -> bool {
    let Some((size, sums)) = file.strip_prefix(b"crc\0").and_then(<[u8]>::split_first_chunk) else { return true };
    let chunks = content.chunks((u32::from_be_bytes(*size) as usize).max(1));
    chunks.flat_map(|chunk| crc32fast::hash(chunk).to_be_bytes()).eq(sums.iter().copied())
}

fn note_other_formats(config: &TableConfig, findings: &Findings) {
    for (key, usual) in [(keys::BASE_FILE_FORMAT, "PARQUET"), (TABLE_FORMAT, "native"), (keys::BOOTSTRAP_BASE_PATH, "")]
    {
        if let Some(value) = config.properties().get(key).filter(|value| !value.eq_ignore_ascii_case(usual)) {
            findings.add(Problem::OtherFormat, PATH, format!("what depends on {key}={value} was not checked"));
        }
    }
}

/// Fills in the version and the type from the look of the timeline.
fn guess(storage: &dyn Storage, mut remains: Properties) -> Result<TableConfig> {
    let timeline_in = |dir| storage.list(dir).map(|all| Timeline::from_file_names(all.iter().map(|it| &*it.name)));
    let (old, new) = (timeline_in(".hoodie")?, timeline_in(".hoodie/timeline")?);
    let mut guessed = Properties::default();
    if remains.get(keys::VERSION).is_none_or(|version| version.parse::<TableVersion>().is_err()) {
        remains.set(keys::VERSION, if old.instants().is_empty() { "9" } else { "6" });
    }
    let has_logs = old.instants().iter().chain(new.instants()).any(|it| it.action() == Action::DeltaCommit);
    guessed.set(keys::NAME, "unknown");
    guessed.set(keys::TYPE, if has_logs { TableType::MergeOnRead } else { TableType::CopyOnWrite }.as_str());
    for key in [keys::VERSION, keys::TIMELINE_PATH, keys::TIMELINE_HISTORY_PATH, keys::ARCHIVE_FOLDER] {
        remains.get(key).into_iter().for_each(|value| guessed.set(key, value));
    }
    TableConfig::new(guessed)
}
