//! Tests through the public API.

#![cfg(test)]

mod csv;
mod inference;
mod json;
mod output;
mod round_trip;
mod schema;
mod support;
mod table_types;
mod typed;
