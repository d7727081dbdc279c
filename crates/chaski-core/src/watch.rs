//! How a store tells of other connections' commits.

use async_trait::async_trait;

/// Tells a process that it should look at the store.
#[async_trait]
pub trait Watch: Send {
    /// Waits until another connection has committed, or a manual clock has moved, since the last
    /// return. It is a hint: a false one is harmless, and a lost one delays the process by up to a
    /// second. The future may be dropped at any time.
    async fn changed(&mut self);
}
