//! Reads Parquet, CSV, JSON Lines and Arrow input into Arrow batches.
