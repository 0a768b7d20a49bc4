"""Times the `orders` workload on this program, delta-rs and Spark Hudi. Run it with `cargo xtask bench`."""
