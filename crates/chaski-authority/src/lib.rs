//! What an agent may do: grants, delegation, ceilings, views and budgets.
//!
//! These are the rules alone, with no I/O and no clock. A host does not name this crate:
//! `chaski-runs` keeps grants in its store, applies the rules to every tool call, and re-exports
//! the types.
//!
//! ```
//! use chaski_authority::{NewGrant, Principal};
//!
//! let scout = Principal::new("acme", "reports-team", "session:scout")?;
//! let terms = NewGrant::new(scout.clone(), "files/reports", ["read"]).max_uses(10);
//! assert_eq!(terms.holder(), &scout);
//! # Ok::<(), chaski_authority::GrantError>(())
//! ```

mod access;
mod budget;
mod error;
mod grant;
mod holdings;
mod names;
mod view;

pub use access::{Access, Ceiling, ResourcePath};
pub use budget::Budget;
pub use error::{Denial, GrantError};
pub use grant::{Grant, MAX_DELEGATION_DEPTH, NewGrant};
#[doc(hidden)]
pub use holdings::{Holdings, Permit};
pub use names::{GrantId, Principal};
pub use view::{FieldType, View};
