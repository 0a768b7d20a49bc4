//! Plans and runs queries on Apache Hudi tables.
