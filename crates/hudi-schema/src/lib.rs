//! Schemas, record keys and merge rules of Apache Hudi tables.
