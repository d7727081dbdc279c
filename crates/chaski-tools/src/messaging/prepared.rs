//! A result that the host has still to write.

use chaski_router::{Delivery, Error, Message, MessageId, Session, Verdict};
use serde_json::Value;

/// A result whose mail is claimed and not yet acknowledged. If neither method is called, that
/// mail turns `delivery_uncertain`.
#[derive(Debug)]
#[must_use]
pub struct Prepared {
    pub(super) result: Value,
    pub(super) session: Session,
    pub(super) mail: Option<Mail>,
}

/// The mail in a result.
#[derive(Debug)]
pub(super) enum Mail {
    Pulled(Delivery),
    /// The reply to an ask. One that is read a second time has no claim.
    Reply {
        id: MessageId,
        claim: Option<u64>,
    },
}

impl Prepared {
    /// The result to send back.
    pub fn result(&self) -> &Value {
        &self.result
    }

    /// The claim on the mail in it, and its messages.
    #[doc(hidden)]
    pub fn claimed(&self) -> (Option<u64>, Vec<MessageId>) {
        match &self.mail {
            Some(Mail::Pulled(mail)) => {
                (mail.claim(), mail.messages().iter().map(Message::id).collect())
            }
            Some(Mail::Reply { id, claim }) => (*claim, vec![*id]),
            None => (None, Vec::new()),
        }
    }

    /// The result has been written, so its mail is delivered.
    pub async fn confirm(&self) -> Result<(), Error> {
        match &self.mail {
            Some(Mail::Pulled(mail)) => self.session.ack(mail).await,
            Some(Mail::Reply { id, .. }) => self.session.ack_ids(&[*id]).await.map(drop),
            None => Ok(()),
        }
    }

    /// The model will never see the result, so its mail goes back to the queue.
    pub async fn put_back(&self) -> Result<(), Error> {
        match &self.mail {
            Some(Mail::Pulled(mail)) => self.session.put_back(mail).await,
            Some(Mail::Reply { claim: Some(claim), .. }) => {
                self.session.conclude(*claim, Verdict::Unseen).await.map(drop)
            }
            _ => Ok(()),
        }
    }
}
