//! Chaski's benchmarks. Each is a file in `benches/`: `cargo bench -p chaski-bench --bench NAME`.
