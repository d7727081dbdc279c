//! The names that every front end agrees on.

use chaski_router::Address;

pub(crate) const OPERATOR: &str = "operator";

/// Whether this is the address of the person who runs the agents.
pub fn is_operator(address: &Address) -> bool {
    address.child_id().is_none() && address.session_id() == OPERATOR
}

/// Whether a session with this name would make mail to that person ambiguous.
pub fn is_operators_name(name: &str) -> bool {
    name.trim().trim_start_matches('@').trim_start().eq_ignore_ascii_case(OPERATOR)
}

/// The name of a session that was given none: its id. A child is reached by its id already, and
/// `@` alone is no name.
pub fn default_name(address: &Address) -> Option<String> {
    let id = address.session_id();
    (address.child_id().is_none() && id != "@").then(|| id.to_owned())
}
