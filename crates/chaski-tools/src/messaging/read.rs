//! `ReadMessages` and `ReadNotifications`.

use chaski_router::{Error, Message, MessageId, ReceiptStatus, Receive, Session};

use super::{Mail, Taken, failure};
use crate::ToolOutput;

/// How often to look again when another reader took what was seen.
const ATTEMPTS: usize = 8;

pub(super) async fn waiting(session: &Session, budget: usize) -> Taken {
    for _ in 0..ATTEMPTS {
        let seen = session.peek(Receive::new().without_notices()).await.map_err(failure)?;
        if seen.is_empty() {
            return Ok((ToolOutput::text("No messages wait."), None));
        }
        let mut used = 0;
        let fits = |message: &&Message| {
            let is_first = used == 0;
            used += message.render().len();
            is_first || used <= budget
        };
        let ids: Vec<_> = seen.messages().iter().take_while(fits).map(Message::id).collect();
        let left = seen.messages().len() - ids.len();
        let mail = session.receive(Receive::new().only(ids)).await.map_err(failure)?;
        if !mail.is_empty() {
            let mut text = mail.render();
            if left > 0 {
                text += &format!("\n{left} more message(s) wait. Call ReadMessages again.");
            }
            return Ok((ToolOutput::text(text), Some(Mail::Pulled(mail))));
        }
    }
    Ok((ToolOutput::text("Your mail is being handed to you in another way."), None))
}

pub(super) async fn one(session: &Session, id: MessageId) -> Taken {
    let mail = session.receive(Receive::new().only([id])).await.map_err(failure)?;
    if !mail.is_empty() {
        return Ok((ToolOutput::text(mail.render()), Some(Mail::Pulled(mail))));
    }
    let message = admitted_message(session, id).await.map_err(failure)?;
    Ok((ToolOutput::text(message.render()), None))
}

/// A message of the session's own that a model may read. Mail that is held, or that ended
/// undelivered, answers as if it did not exist.
pub async fn admitted_message(session: &Session, id: MessageId) -> Result<Message, Error> {
    let status = session.router().receipt(id).await?.status;
    let admitted = status.is_delivered()
        || matches!(status, ReceiptStatus::Queued | ReceiptStatus::DeliveryUncertain);
    let is_own =
        |it: &Message| it.to() == session.address() && it.to_generation() == session.generation();
    let message = session.router().message(id).await?;
    message.filter(|message| admitted && is_own(message)).ok_or(Error::UnknownMessage(id))
}

pub(super) async fn notices(session: &Session) -> Taken {
    let mail = session.receive(Receive::new().max_messages(0)).await.map_err(failure)?;
    let text = if mail.is_empty() { "No notices wait.".to_owned() } else { mail.render() };
    Ok((ToolOutput::text(text), Some(Mail::Pulled(mail))))
}
