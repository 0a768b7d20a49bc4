//! Parquet base files of Apache Hudi tables.
