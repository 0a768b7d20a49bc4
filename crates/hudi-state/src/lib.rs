//! Loads and stores the timeline, locks and markers of Apache Hudi tables.
