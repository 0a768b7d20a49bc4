//! A table's settings, from `.hoodie/hoodie.properties`.

use std::fmt;

use hudi_error::{Error, Result};

use crate::{MergeConfig, Properties, TimelineZone, keys};

/// A version of the table format. Each way in which versions differ has a method here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TableVersion {
    /// Java Hudi 0.12 and 0.13.
    V5 = 5,
    /// Java Hudi 0.14 and 0.15.
    V6 = 6,
    /// Java Hudi 1.0.
    V8 = 8,
    /// Java Hudi 1.1 and 1.2.
    V9 = 9,
}

impl TableVersion {
    /// Whether completed instants carry a completion time, with all that came with it: the `timeline`
    /// folder, Avro commit metadata and the Parquet archive.
    pub fn has_completion_times(self) -> bool {
        self >= Self::V8
    }

    /// Whether a log file is named after the commit that wrote it, and not after its slice.
    pub fn names_logs_by_commit(self) -> bool {
        self >= Self::V8
    }

    /// Whether log blocks may carry row positions.
    pub fn has_positions(self) -> bool {
        self >= Self::V8
    }
}

impl std::str::FromStr for TableVersion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().parse::<u32>() {
            Ok(5) => Ok(Self::V5),
            Ok(6) => Ok(Self::V6),
            Ok(8) => Ok(Self::V8),
            Ok(9) => Ok(Self::V9),
            Ok(other) => Err(Error::unsupported(format!("table version {other} is not supported; 5, 6, 8 and 9 are"))),
            Err(_) => Err(Error::malformed(format!("`{text}` is not a table version"))),
        }
    }
}

impl fmt::Display for TableVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u8).fmt(f)
    }
}

/// Where a table puts changes to stored rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableType {
    /// In a new version of the base file.
    CopyOnWrite,
    /// In log files, which readers merge with the base file.
    MergeOnRead,
}

impl TableType {
    /// The value of `hoodie.table.type`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::CopyOnWrite => "COPY_ON_WRITE",
            Self::MergeOnRead => "MERGE_ON_READ",
        }
    }
}

/// Checked table properties. Keys that mean nothing here are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableConfig {
    properties: Properties,
    version: TableVersion,
    table_type: TableType,
}

impl TableConfig {
    /// Decodes `hoodie.properties` and verifies its checksum.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let properties = Properties::parse(bytes)?;
        if properties.get(keys::CHECKSUM).is_some_and(|stored| stored.trim() != checksum(&properties)) {
            return Err(Error::malformed(format!("`{}` does not match the table's name", keys::CHECKSUM)));
        }
        // The checksum covers only the name, so a file that was cut short shows by the keys that it lacks.
        let written_last = (!bytes.ends_with(b"\n")).then_some(keys::BASE_FILE_FORMAT);
        let absent = [keys::TYPE].into_iter().chain(written_last).find(|key| properties.get(key).is_none());
        let config = Self::new(properties)?;
        absent.map_or(Ok(config), |key| Err(missing(key)))
    }

    /// Checks `properties`, and gives them the right checksum.
    pub fn new(mut properties: Properties) -> Result<Self> {
        properties.get(keys::NAME).ok_or_else(|| missing(keys::NAME))?;
        let version = properties.get(keys::VERSION).ok_or_else(|| missing(keys::VERSION))?.parse()?;
        let table_type = match properties.get(keys::TYPE).map(str::trim) {
            Some("COPY_ON_WRITE") | None => TableType::CopyOnWrite,
            Some("MERGE_ON_READ") => TableType::MergeOnRead,
            Some(other) => return Err(Error::malformed(format!("`{other}` is not a table type"))),
        };
        properties.set(keys::CHECKSUM, checksum(&properties));
        Ok(Self { properties, version, table_type })
    }

    /// Encodes `hoodie.properties`. The version comes last, so that a file cut short is never valid.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut rest = self.properties.clone();
        rest.remove(keys::VERSION);
        [rest.to_bytes(), format!("{}={}\n", keys::VERSION, self.version).into_bytes()].concat()
    }

    /// Every property.
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        self.properties.get(keys::NAME).unwrap_or_default()
    }

    /// The format version.
    pub fn version(&self) -> TableVersion {
        self.version
    }

    /// Copy-on-write or merge-on-read.
    pub fn table_type(&self) -> TableType {
        self.table_type
    }

    /// The fields of the record key. With none, every row gets a key of its own.
    pub fn key_fields(&self) -> Vec<String> {
        self.properties.list(keys::KEY_FIELDS)
    }

    /// The columns that partition paths are made from.
    pub fn partition_fields(&self) -> Vec<String> {
        let fields = self.properties.list(keys::PARTITION_FIELDS);
        fields.iter().map(|field| field.split(':').next().unwrap_or_default().to_owned()).collect()
    }

    /// The ordering fields, whether or not the merge rule uses them.
    pub fn ordering_fields(&self) -> Vec<String> {
        let fields = self.properties.list(keys::ORDERING_FIELDS);
        if fields.is_empty() { self.properties.list(keys::PRECOMBINE_FIELD) } else { fields }
    }

    /// How two versions of a row are merged. Fails for a rule that needs Java code.
    pub fn merge(&self) -> Result<MergeConfig> {
        MergeConfig::of(self)
    }

    /// Whether the five meta columns hold values.
    pub fn populates_meta_fields(&self) -> bool {
        self.properties.flag(keys::POPULATE_META_FIELDS).unwrap_or(true)
    }

    /// Whether a property that is off by default is on.
    pub fn is_on(&self, key: &str) -> bool {
        self.properties.flag(key).unwrap_or(false)
    }

    /// The zone of the timeline's times.
    pub fn zone(&self) -> TimelineZone {
        match self.properties.get(keys::TIMELINE_ZONE) {
            Some(zone) if zone.eq_ignore_ascii_case("UTC") => TimelineZone::Utc,
            _ => TimelineZone::Local,
        }
    }

    /// The partitions of the metadata table that writers must keep true: the usable ones and those being built.
    pub fn metadata_partitions(&self) -> Vec<String> {
        [keys::METADATA_PARTITIONS, keys::METADATA_PARTITIONS_INFLIGHT].map(|key| self.properties.list(key)).concat()
    }

    /// The folder of the active timeline, relative to the table.
    pub fn timeline_dir(&self) -> String {
        if !self.version.has_completion_times() {
            return ".hoodie".to_owned();
        }
        format!(".hoodie/{}", self.properties.get(keys::TIMELINE_PATH).unwrap_or("timeline"))
    }

    /// The folder of the archive, relative to the table.
    pub fn archive_dir(&self) -> String {
        let (key, default) = if self.version.has_completion_times() {
            (keys::TIMELINE_HISTORY_PATH, "history")
        } else {
            (keys::ARCHIVE_FOLDER, "archived")
        };
        format!("{}/{}", self.timeline_dir(), self.properties.get(key).unwrap_or(default))
    }
}

fn missing(key: &str) -> Error {
    Error::malformed(format!("`{key}` is missing"))
}

fn checksum(properties: &Properties) -> String {
    let [database, name] = [keys::DATABASE, keys::NAME].map(|key| properties.get(key).unwrap_or_default());
    crc32fast::hash(format!("{database}.{name}").as_bytes()).to_string()
}
