//! Schema-on-read: the history of a table's schemas, whose columns keep their ids through renames.

use std::collections::BTreeMap;

use hudi_error::{Error, Result};
use hudi_timeline::InstantTime;
use serde_json::Value as Json;

use crate::reshape::{Ancestor, Lineage};

/// Every schema that a table has had, and the one in which it is being read.
#[derive(Clone, Debug)]
pub struct SchemaHistory {
    current: Json,
    /// By the instant, as a number, from which each was in force.
    versions: BTreeMap<u128, Json>,
}

impl SchemaHistory {
    /// Parses a commit's `latest_schema`, which is the schema to read in.
    pub fn new(latest_schema: &str) -> Result<Self> {
        let mut history = Self { current: parse(latest_schema.as_bytes())?, versions: BTreeMap::new() };
        history.add(history.current.clone())?;
        Ok(history)
    }

    /// Adds the schemas in a `schemacommit` file.
    pub fn add_saved(&mut self, bytes: &[u8]) -> Result<()> {
        let Json::Array(schemas) = parse(bytes)?.get_mut("schemas").map(Json::take).unwrap_or_default() else {
            return Err(Error::malformed("the schema history has no `schemas`"));
        };
        schemas.into_iter().try_for_each(|schema| self.add(schema))
    }

    fn add(&mut self, schema: Json) -> Result<()> {
        let version = schema["version_id"].as_i64().filter(|_| schema["fields"].is_array());
        let version = version.ok_or_else(|| Error::malformed("a schema in the history has no version or no fields"))?;
        self.versions.insert(version.max(0) as u128, schema);
        Ok(())
    }

    /// What the current columns were called in a file or block written at `time`.
    pub fn lineage(&self, time: &InstantTime) -> Lineage {
        let time = time.as_str().parse().unwrap_or(u128::MAX);
        let in_force = self.versions.range(..=time).next_back().or(self.versions.first_key_value());
        in_force.map(|(_, old)| trace(&self.current, old)).unwrap_or_default()
    }
}

fn parse(bytes: &[u8]) -> Result<Json> {
    serde_json::from_slice(bytes).map_err(|cause| Error::malformed(format!("the schema history is not JSON ({cause})")))
}

fn trace(current: &Json, old: &Json) -> Lineage {
    let name = |field: &Json| field["name"].as_str().map(str::to_owned);
    let ancestors = fields(current).iter().map(|field| {
        let before = fields(old).iter().find(|candidate| candidate["id"] == field["id"]);
        Ancestor {
            name: name(field).unwrap_or_default(),
            old_name: before.and_then(name),
            inner: before.map(|before| trace(&field["type"], &before["type"])).unwrap_or_default(),
        }
    });
    Lineage(ancestors.collect())
}

/// The fields of the record that a type is, or holds through lists and maps.
fn fields(kind: &Json) -> &[Json] {
    match kind["type"].as_str() {
        Some("array") => fields(&kind["element"]),
        Some("map") => fields(&kind["value"]),
        _ => kind["fields"].as_array().map_or(&[], Vec::as_slice),
    }
}
