//! Runs through the public API, on the memory store. The conformance suite holds the main
//! guarantees on every store; these tests hold the edges.

mod approvals;
mod authority;
mod faults;
mod ledger;
mod lifecycle;
mod support;
