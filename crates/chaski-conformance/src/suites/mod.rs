//! Chaski's own cases, a module for each suite.

mod authority;
mod conversation;
mod effects;
mod history;
mod lifecycle;
mod messaging;
mod retired;
pub(crate) mod selection;
mod store;
mod support;

use crate::Suite;

/// Every guarantee that Chaski makes, by suite.
pub fn suites() -> Vec<Suite> {
    vec![
        Suite::new("messaging", messaging::cases()),
        Suite::new("conversation", conversation::cases()),
        Suite::new("history", history::cases()),
        Suite::new("store", store::cases()),
        Suite::new("selection", selection::cases()),
        Suite::new("lifecycle", lifecycle::cases()),
        Suite::new("effects", effects::cases()),
        Suite::new("authority", authority::cases()),
        Suite::new("retired", retired::cases()),
    ]
}
