//! Writes and commits to Apache Hudi tables.
