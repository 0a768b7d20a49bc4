"""Valid cases: tables written by Java Hudi, with Java's own answers."""
