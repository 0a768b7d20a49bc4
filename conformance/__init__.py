"""A conformance suite for readers and writers of Apache Hudi tables. See README.md."""
