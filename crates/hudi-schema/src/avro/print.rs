//! From the model of an Avro schema to its JSON.

use std::collections::HashSet;

use arrow::datatypes::TimeUnit;
use serde_json::{Value as Json, json};

use super::{AvroType, Record};

impl Record {
    /// The schema as JSON text.
    pub fn to_json(&self) -> String {
        Printer::default().record(self).to_string()
    }
}

#[derive(Default)]
struct Printer {
    defined: HashSet<String>,
}

impl Printer {
    fn print(&mut self, kind: &AvroType) -> Json {
        let logical = |base: &str, logical: &str| json!({"type": base, "logicalType": logical});
        match kind {
            AvroType::Null => "null".into(),
            AvroType::Boolean => "boolean".into(),
            AvroType::Int => "int".into(),
            AvroType::Long => "long".into(),
            AvroType::Float => "float".into(),
            AvroType::Double => "double".into(),
            AvroType::Bytes => "bytes".into(),
            AvroType::String => "string".into(),
            AvroType::Date => logical("int", "date"),
            AvroType::TimeMillis => logical("int", "time-millis"),
            AvroType::TimeMicros => logical("long", "time-micros"),
            AvroType::Timestamp(unit, utc) => {
                let unit = if *unit == TimeUnit::Millisecond { "millis" } else { "micros" };
                logical("long", &format!("{}timestamp-{unit}", if *utc { "" } else { "local-" }))
            }
            AvroType::Decimal(precision, scale, None) => {
                json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
            }
            AvroType::Decimal(precision, scale, Some(fixed)) => self.named(
                "fixed",
                &fixed.name,
                |_| json!({"size": fixed.size, "logicalType": "decimal", "precision": precision, "scale": scale}),
            ),
            AvroType::Fixed(fixed) => self.named("fixed", &fixed.name, |_| json!({"size": fixed.size})),
            AvroType::Enum(name, symbols) => self.named("enum", name, |_| json!({"symbols": symbols})),
            AvroType::Array(items) => json!({"type": "array", "items": self.print(items)}),
            AvroType::Map(values) => json!({"type": "map", "values": self.print(values)}),
            AvroType::Record(record) => self.record(record),
            AvroType::Nullable(inner, true) => json!(["null", self.print(inner)]),
            AvroType::Nullable(inner, false) => json!([self.print(inner), "null"]),
        }
    }

    fn record(&mut self, record: &Record) -> Json {
        self.named("record", &record.name, |printer| {
            let fields = record.fields.iter().map(|field| {
                merged(json!({"name": field.name, "type": printer.print(&field.kind)}), field.attributes.clone().into())
            });
            json!({"fields": fields.collect::<Json>()})
        })
    }

    /// A named type's definition the first time, and its name after that.
    fn named(&mut self, kind: &str, full_name: &str, body: impl FnOnce(&mut Self) -> Json) -> Json {
        if !self.defined.insert(full_name.to_owned()) {
            return full_name.into();
        }
        let (namespace, name) = full_name.rsplit_once('.').unwrap_or(("", full_name));
        merged(json!({"type": kind, "name": name, "namespace": namespace}), body(self))
    }
}

fn merged(mut first: Json, second: Json) -> Json {
    if let (Json::Object(first), Json::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}
