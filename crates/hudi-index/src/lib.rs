//! Finds where record keys live in Apache Hudi tables.
