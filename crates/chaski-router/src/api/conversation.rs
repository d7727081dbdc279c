//! Asks, broadcasts and withdrawal.

use serde::Serialize;
use tokio::time::Instant;

use crate::{
    Error, Message, MessageId, Outgoing, Receipt, Router, Session,
    rules::{Hints, broadcast::Broadcast, request::Request, resend, send, withdraw},
    store::Wants,
};

/// Whom a [broadcast](Outgoing::broadcast) goes to: at most 256 sessions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// These names and addresses, each read as by [`Outgoing::to`].
    List(Vec<String>),
    /// The other sessions that hold this [tag](crate::Registration::tags), but for those that have
    /// exited and cannot be resumed.
    Tag(String),
    /// Every live session among the sender's [peers](Session::peers), but for operators.
    All,
}

/// What came of an ask.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Asked {
    /// How it stands.
    pub outcome: AskOutcome,
    /// The receipt of the question.
    pub receipt: Receipt,
    /// The reply, if the outcome is `replied`.
    pub reply: Option<Message>,
    /// The receipt of a reply that is held or was refused.
    pub reply_receipt: Option<Receipt>,
    /// The reply had been handed over before, and this is a second reading.
    pub replayed: bool,
    /// With [`Outgoing::claim_reply`], the claim that this call put on the reply.
    #[serde(skip)]
    pub claim: Option<u64>,
}

worded_enum! {
    /// How an ask stands.
    AskOutcome {
        /// The receiver replied.
        Replied = "replied",
        /// The question ended undelivered, or the reply was refused.
        Undelivered = "undelivered",
        /// The question may or may not have arrived.
        Uncertain = "uncertain",
        /// The receiver had it, and then ended its turn or exited, with no reply and no ask of its
        /// own pending. A late reply is still mail.
        Unanswered = "unanswered",
        /// The caller's time ran out, and nothing else has happened.
        Waiting = "waiting",
    }
}

impl Session {
    /// Sends a question, and waits for its one reply for as long as [`Outgoing::wait`] says.
    ///
    /// The reply comes here, ahead of other mail, and not to an adapter or a pull. If nobody waits
    /// for it, it is ordinary mail. Asking again under the same key, from any process, sends
    /// nothing and goes on waiting, or reads the same reply. Do that after a crash, an error or a
    /// dropped future: the reply is confirmed just before this returns, so it may be `delivered`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use chaski_router::*;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Error> {
    /// # let router = Router::start(MemoryStore::new()).await?;
    /// # let join = |id| Address::session(id).map(|it| Registration::new(it, PermissionClass::Prompts));
    /// # let (lead, tester) = (router.register(join("a")?).await?, router.register(join("b")?.name("tester")).await?);
    /// let minute = Duration::from_secs(60);
    /// let answering = async {
    ///     let mail = tester.receive(Receive::new().wait(minute)).await?;
    ///     tester.send(Outgoing::reply(mail.messages()[0].id(), "all green")).await?;
    ///     tester.ack(&mail).await
    /// };
    /// let asking = lead.ask(Outgoing::to("tester", "do the tests pass?").key("q1").wait(minute));
    /// let (asked, ()) = tokio::try_join!(asking, answering)?;
    /// assert_eq!(asked.reply.unwrap().body(), "all green");
    /// # Ok(())
    /// # }
    /// ```
    pub async fn ask(&self, outgoing: Outgoing) -> Result<Asked, Error> {
        let waiting = outgoing.waiting();
        let request = Request::new(self.caller.clone(), outgoing)?.into_ask()?;
        let (client, request) = (&self.router.client, std::sync::Arc::new(request));
        let (weight, hinted) = (request.weight(), request.clone());
        let put = client.write(
            weight,
            move |wants, hints| hinted.hint(wants, hints),
            move |view| send::send_now(view, &request).map(|receipt| vec![receipt]),
        );
        client.gather(&self.caller, waiting, put).await?.pop().ok_or(Error::Closed)
    }

    /// Sends an [`Outgoing::broadcast`] in one commit. Each recipient has a message and a receipt
    /// of its own, and is judged as for a single send. If there is nobody, the one receipt says
    /// `not_found`. A retry under its key has the first call's recipients.
    pub async fn broadcast(&self, outgoing: Outgoing) -> Result<Vec<Receipt>, Error> {
        let (started, wait) = (Instant::now(), outgoing.waiting().wait);
        let mut receipts = self.put(Broadcast::new(self.caller.clone(), outgoing, false)?).await?;
        for receipt in receipts.iter_mut().filter(|it| it.status.is_waiting() && !wait.is_zero()) {
            // The broadcast stands, so a failure here leaves the receipt as it last was.
            let left = wait.saturating_sub(started.elapsed());
            let Ok(fresh) = self.router.wait(receipt.id, left).await else { break };
            *receipt = Receipt { replayed: receipt.replayed, ..fresh };
        }
        Ok(receipts)
    }

    /// [Broadcasts](Self::broadcast) a question, and waits as [`ask`](Self::ask) does until every
    /// recipient's outcome is known.
    pub async fn gather(&self, outgoing: Outgoing) -> Result<Vec<Asked>, Error> {
        let waiting = outgoing.waiting();
        let put = self.put(Broadcast::new(self.caller.clone(), outgoing, true)?);
        self.router.client.gather(&self.caller, waiting, put).await
    }

    /// Takes back a message of this session's that is queued or held, and not being handed over.
    /// It ends `refused` with the code `withdrawn`. Otherwise the receipt says how it stands.
    pub async fn withdraw(&self, id: MessageId) -> Result<Receipt, Error> {
        let by = self.router.by.clone().unwrap_or_else(|| self.address().as_str().into());
        let sender = self.caller.clone();
        let router = Router { by: Some(by), ..self.router.clone() };
        router.decide(None, move |view| withdraw::withdraw(view, id, Some(&sender))).await
    }

    async fn put(&self, broadcast: Broadcast) -> Result<Vec<Receipt>, Error> {
        let (weight, from) = (broadcast.weight(), self.address().clone());
        let hint = move |wants: &mut Wants, _: &Hints| wants.add_session(&from);
        self.router.client.write(weight, hint, move |view| broadcast.send(view)).await
    }
}

impl Router {
    /// Like [`Session::withdraw`], for anyone's message. Its sender gets a notice.
    pub async fn withdraw(&self, id: MessageId) -> Result<Receipt, Error> {
        self.decide(None, move |view| withdraw::withdraw(view, id, None)).await
    }

    /// Queues a released copy of a message whose hold expired, and gives the copy's receipt. The
    /// copy keeps the receiver's generation, `reply_to`, hop and depth. There is only ever one: a
    /// second call gives its receipt as `replayed`.
    pub async fn resend(&self, id: MessageId) -> Result<Receipt, Error> {
        self.decide(None, move |view| resend::resend(view, id)).await
    }
}
