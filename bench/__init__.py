"""The benchmarks, which `docs/benchmark.md` describes. Run them with `cargo xtask bench`."""
