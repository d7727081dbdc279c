//! Sending asks and broadcasts, and deciding what becomes of a message.

use std::time::Duration;

use chaski_router::{self as router, Outgoing, Receive, Session, Settlement};

use super::Host;
use crate::{Caller, Error, access::Act, is_operator, wire::*};

/// An ask outlives its call, so whoever wants to wait longer asks again.
const LONGEST_ASK: Duration = Duration::from_secs(7 * 86_400);

impl Host {
    /// The sender of `draft`, and the send that `address` makes of its body.
    pub(super) async fn prepare(
        &self,
        caller: &Caller,
        draft: Draft,
        address: impl FnOnce(String) -> Outgoing,
    ) -> Result<(Session, Outgoing), Error> {
        let session = self.acting_as(caller, &draft.session).await?;
        let mut outgoing = address(draft.body).key(draft.key).claim_reply(Receive::new());
        outgoing = outgoing.wait(Duration::from_millis(draft.wait_ms).min(LONGEST_ASK));
        outgoing = draft.summary.into_iter().fold(outgoing, Outgoing::summary);
        outgoing =
            draft.ttl_ms.map(Duration::from_millis).into_iter().fold(outgoing, Outgoing::ttl);
        outgoing = if draft.quiet { outgoing.quiet() } else { outgoing };
        outgoing = if draft.queue { outgoing.queue_if_unavailable() } else { outgoing };
        Ok((session, if draft.retry { outgoing.retry() } else { outgoing }))
    }

    pub(super) async fn take_back(
        &self,
        caller: &Caller,
        Withdraw { session, id }: Withdraw,
    ) -> Result<router::Receipt, Error> {
        caller.may(Act::SpeakFor(&session))?;
        let router = self.router()?.on_behalf_of(caller.to_string());
        Ok(match router.session(&session).await?.withdraw(id).await {
            Err(router::Error::UnknownMessage(_)) if is_operator(&session) => {
                router.withdraw(id).await?
            }
            own => own?,
        })
    }

    pub(super) async fn carry_out(
        &self,
        caller: &Caller,
        Decide { id, decision }: Decide,
    ) -> Result<router::Receipt, Error> {
        match decision {
            Decision::Resend => caller.may(Act::Overrule)?,
            _ => self.check_may_decide(caller).await?,
        }
        let router = self.router()?.on_behalf_of(caller.to_string());
        Ok(match decision {
            Decision::Release => router.release(id).await?,
            Decision::Deny => router.deny(id).await?,
            Decision::SettleDelivered => router.settle(id, Settlement::Delivered).await?,
            Decision::SettleLost => router.settle(id, Settlement::Lost).await?,
            Decision::Redeliver => router.redeliver(id).await?,
            Decision::Resend => router.resend(id).await?,
        })
    }
}
