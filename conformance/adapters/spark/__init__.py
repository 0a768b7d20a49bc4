"""Java Hudi on Spark, behind the protocol of the suite."""
