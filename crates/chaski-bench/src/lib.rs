//! What Chaski's benchmarks share. The criterion benches are in `benches/`, and `cargo xtask bench`
//! runs the `throughput` program.

pub mod load;
pub mod routed;
