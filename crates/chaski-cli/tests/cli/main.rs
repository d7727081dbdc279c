//! The real binary, each test in a home folder of its own.
#![cfg(unix)]

mod agent;
mod bad_input;
mod hooks;
mod mcp;
mod messaging;
mod quick_start;
mod runs;
mod select;
mod setup;
mod support;
mod waking;
