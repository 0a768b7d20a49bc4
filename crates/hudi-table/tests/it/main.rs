//! Whole writes and reads, through the front door.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod checkpoints;
mod concurrency;
mod crashes;
mod damage;
mod delete_marks;
mod inputs;
mod java_tables;
mod large;
mod options;
mod ordering;
mod partitions;
mod planned_compaction;
mod queries;
mod random;
mod schemas;
mod support;
