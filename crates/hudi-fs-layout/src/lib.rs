//! File names, partition paths and file slices of Apache Hudi tables.
