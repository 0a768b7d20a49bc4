//! Tests of what every storage guarantees, and of what is particular to each.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod contract;
mod faulty;
mod local;
mod object;
