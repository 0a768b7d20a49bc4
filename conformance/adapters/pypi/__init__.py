"""Apache's `hudi` package on PyPI (hudi-rs), behind the protocol of the suite."""
