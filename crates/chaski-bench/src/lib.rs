//! What Chaski's benchmarks share. The criterion benches are in `benches/`, and `cargo xtask bench`
//! runs the `throughput` program.

pub mod load;
pub mod routed;

// The manual's examples are compiled and run here, where both of the crates that they name are at
// hand and no package has to carry the files.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/embedding.md")]
#[doc = include_str!("../../../docs/conversations.md")]
#[doc = include_str!("../../../docs/history.md")]
#[doc = include_str!("../../../docs/runs.md")]
#[doc = include_str!("../../../docs/authority.md")]
struct Manual;
