//! Log blocks of Apache Hudi merge-on-read tables.
