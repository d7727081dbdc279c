//! The router as a host meets it, in what the conformance rows do not cover.

mod bad_input;
mod recovery;
mod telemetry;

use chaski_router::*;

fn registration(id: &str) -> Registration {
    Registration::new(Address::session(id).unwrap(), PermissionClass::Prompts)
}
