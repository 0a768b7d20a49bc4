//! Read and write Apache Hudi tables without a JVM.
