//! Healthy tables pass, and each kind of damage is found under its rule and in its file.
#![allow(clippy::unwrap_used)]

mod built;
mod cases;
mod rows;
mod structure;
mod support;
