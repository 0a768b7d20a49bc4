//! Filling and probing the bloom filter of one base file. Run with `cargo bench -p hudi-parquet`.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use hudi_parquet::BloomFilter;

const KEYS: usize = 100_000;
/// Java's default, which takes 30 hashes for each key.
const ERROR_RATE: f64 = 1e-9;

fn filled(keys: &[String]) -> BloomFilter {
    let mut filter = BloomFilter::with_capacity(keys.len(), ERROR_RATE);
    filter.extend(keys.iter().map(String::as_str));
    filter
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for width in [8, 36] {
        let keys: Vec<_> = (0..2 * KEYS).map(|number| format!("{number:0width$}")).collect();
        let (present, absent) = keys.split_at(KEYS);
        let filter = filled(present);
        let passed = |keys: &[String]| keys.iter().filter(|key| filter.might_contain(key)).count();

        let mut group = criterion.benchmark_group(format!("bloom/{width}-byte keys"));
        group.throughput(Throughput::Elements(KEYS as u64)).sample_size(20);
        group.bench_function("fill", |bencher| bencher.iter(|| filled(black_box(present))));
        group.bench_function("probe present", |bencher| bencher.iter(|| passed(black_box(present))));
        group.bench_function("probe absent", |bencher| bencher.iter(|| passed(black_box(absent))));
        group.finish();
    }
    criterion.final_summary();
}
