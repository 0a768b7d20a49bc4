"""Checks of the `hudi` program against Java Hudi on Spark."""
