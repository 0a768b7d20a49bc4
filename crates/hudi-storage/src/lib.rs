//! A small blocking storage interface with durable local writes.
