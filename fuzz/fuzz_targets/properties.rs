//! `hoodie.properties`, and the merge rule, key generator, date patterns and zones that it names.
#![no_main]

use hudi_fuzz::{accepted, sample_rows};
use hudi_schema::{KeyGenerator, Partitioner};
use hudi_timeline::{Properties, TableConfig};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    accepted(TableConfig::parse(data));
    let Some(properties) = accepted(Properties::parse(data)) else { return };
    assert_eq!(Properties::parse(&properties.to_bytes()).unwrap(), properties);

    // This mends the checksum, which few mutations would get past.
    let Some(config) = accepted(TableConfig::new(properties)) else { return };
    if let Some(again) = accepted(TableConfig::parse(&config.to_bytes())) {
        assert_eq!(again.to_bytes(), config.to_bytes());
    }
    accepted(config.merge());
    let rows = sample_rows();
    accepted(KeyGenerator::new(&config).and_then(|generator| generator.keys(&rows)));
    let Some(partitioner) = accepted(Partitioner::new(&config, rows.schema_ref())) else { return };
    for row in 0..rows.num_rows() {
        for path in accepted(partitioner.partitions(&rows.slice(row, 1))).unwrap_or_default().paths {
            assert!(Partitioner::values_in(&config, &path).len() <= config.partition_fields().len());
        }
    }
}
