//! One door to a store. A front end, such as a hook or an MCP server, calls a [`Service`], and so
//! need not know where the store is. [`Host`] is the service over a router in this process.
//!
//! ```
//! use chaski_host::{Caller, Host, Service, wire};
//! use chaski_router::{Address, MemoryStore, PermissionClass, Router};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Host::new(Router::start(MemoryStore::new()).await?);
//! let mut tester = wire::Register::new(Address::session("1")?, PermissionClass::Prompts);
//! tester.name = Some("tester".into());
//! host.register(&Caller::Agents, tester).await?;
//!
//! let found = host.find(&Caller::Agents, wire::Find::Name("tester".into())).await?;
//! assert_eq!(found[0].address.as_str(), "session:1");
//! # Ok(())
//! # }
//! ```

mod access;
mod error;
mod host;
mod names;
mod operator;
mod service;
pub mod wire;

pub use access::Caller;
pub use error::{Error, ErrorCode};
pub use host::Host;
pub use names::{default_name, is_hidden, is_operator, is_operators_name};
pub use service::Service;
