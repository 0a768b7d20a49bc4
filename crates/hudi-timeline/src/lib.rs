//! Table properties, instants and their metadata for Apache Hudi tables.
