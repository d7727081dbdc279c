//! What Chaski's router and runs both stand on: addresses, clocks, store errors, owner leases and
//! the group-commit loop. A host does not name this crate; the others re-export what it needs.

mod address;
mod clock;
mod error;
// Shared between Chaski's own crates, and not part of the API that releases keep stable.
#[doc(hidden)]
pub mod group_commit;
#[doc(hidden)]
pub mod lease;
mod watch;

pub use address::{Address, AddressError};
pub use clock::{Clock, ManualClock, Now, Timestamp};
pub use error::{StoreError, StoreErrorKind};
pub use watch::Watch;
