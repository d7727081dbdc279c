//! How a command line refers to a session or a message.

use std::{convert::Infallible, str::FromStr};

use chaski_router::{Address, History, MessageId};

use crate::{
    args::address,
    failure::{Failure, Result},
};

/// A session's address, id or name, tried in that order.
#[derive(Clone)]
pub(crate) struct SessionRef(String);

/// A message's id, or eight or more of its first digits.
#[derive(Clone)]
pub(crate) struct MessageRef(String);

impl SessionRef {
    /// If nobody has this id or name, it is the address that the id would have.
    pub(crate) async fn find(&self, history: &History) -> Result<Address> {
        let text = self.0.trim();
        let by_id = address(text);
        if text.starts_with("session:") || text.starts_with("agent:") {
            return Ok(by_id?);
        }
        if let Ok(address) = &by_id
            && history.entry(address).await?.is_some()
        {
            return Ok(address.clone());
        }
        let mut holders = history.holders(text).await?;
        if holders.iter().any(|it| it.status.is_live()) {
            holders.retain(|it| it.status.is_live());
        }
        match &holders[..] {
            [] => Ok(by_id?),
            [holder] => Ok(holder.address.clone()),
            several => {
                let some: Vec<_> = several.iter().take(10).map(|it| it.address.as_str()).collect();
                let reason = format!("several sessions are named {text}; give one of");
                Err(Failure::input(format!("{reason} {}", some.join(" "))))
            }
        }
    }
}

impl MessageRef {
    pub(crate) async fn find(&self, history: &History) -> Result<MessageId> {
        history.complete_id(&self.0).await?.ok_or_else(|| {
            Failure::not_found(format!("no message's id starts with {}; see `chaski log`", self.0))
        })
    }
}

impl FromStr for SessionRef {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        Ok(Self(text.into()))
    }
}

impl FromStr for MessageRef {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let text = text.trim();
        let is_id = (8..=32).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_hexdigit());
        is_id
            .then(|| Self(text.into()))
            .ok_or("must be 32 hexadecimal digits, or the first 8 or more")
    }
}
