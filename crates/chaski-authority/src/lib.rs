//! What an agent may do: grants, delegation, ceilings, views and budgets.
//!
//! These are the rules alone. They do no I/O and read no clock: times are milliseconds since the
//! Unix epoch, and the caller supplies them. `chaski-runs` keeps grants in its store, applies the
//! rules to every tool call, and re-exports what a host needs.
//!
//! ```
//! use chaski_authority::{Access, Denial, Grant, Holdings, NewGrant, Principal};
//!
//! let scout = Principal::new("acme", "dana", "session:scout")?;
//! let terms = NewGrant::new(scout.clone(), "files/reports", ["read"]);
//! let grants = [Grant::issue(&terms, "g1".parse()?, &[], 0)?];
//!
//! let holdings = Holdings::new(&scout, &grants, 0);
//! assert!(holdings.authorize(&[Access::new("files/reports/q3", "read")?], &[]).is_ok());
//! assert_eq!(
//!     holdings.authorize(&[Access::new("files/reports/q3", "write")?], &[]).unwrap_err(),
//!     Denial::NotGranted,
//! );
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
pub use holdings::{Holdings, Permit};
pub use names::{GrantId, Principal};
pub use view::{FieldType, View};
