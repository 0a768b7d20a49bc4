//! Tests of splicing, spilling and running tasks.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod rows;
mod spill;
mod support;
mod tasks;
