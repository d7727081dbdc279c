//! The receiver's side of an ask: owing a reply, giving it, or stopping without one.

use super::{
    Rule, Slot, View, asks,
    notices::Post,
    reads,
    request::{Request, Target},
};
use crate::{
    Code, MessageId, NoticeKind, Status,
    state::{Exchange, Item, Owed},
    store::Envelope,
};

/// The most asks that a session is remembered to owe. An older one never ends as `unanswered`.
const MAX_OWED: usize = 1000;

/// A reply to a message that has no other reply standing.
pub(super) struct Answering {
    pub(super) question: Envelope,
    pub(super) exchange: Exchange,
    replier: Slot,
    reply: MessageId,
}

impl Answering {
    pub(super) fn of(view: &mut View<'_>, replier: Slot, request: &Request) -> Rule<Option<Self>> {
        let Target::ReplyTo(id) = request.target else { return Ok(None) };
        let question = view.envelope(id)?.filter(|it| reads::was_handed(view, replier, it));
        let Some(question) = question else { return Ok(None) };
        let exchange = exchange(view, Some(replier), id);
        if let Some(earlier) = exchange.reply {
            view.envelope(earlier)?;
            if !view.outcome(earlier).is_some_and(|outcome| outcome.status.has_failed()) {
                return Ok(None);
            }
        }
        Ok(Some(Self { question, exchange, replier, reply: request.id }))
    }
}

/// What is known of the reply to a message that is loaded, or waits for `receiver`.
pub(super) fn exchange(view: &View<'_>, receiver: Option<Slot>, id: MessageId) -> Exchange {
    let waiting = || Some(view[receiver?].mailbox.queued(id)?.exchange);
    view.outcome(id).map(|outcome| outcome.exchange()).or_else(waiting).unwrap_or_default()
}

fn set_exchange(view: &mut View<'_>, receiver: Slot, id: MessageId, exchange: Exchange) {
    match view.outcome(id).cloned() {
        Some(mut outcome) => {
            outcome.detail.get_or_insert_default().exchange = exchange;
            view.amend_outcome(id, Some(outcome));
        }
        None => {
            let queue = view.mailbox_mut(receiver).queue.iter_mut();
            queue.filter(|item| item.id == id).for_each(|item| item.exchange = exchange);
        }
    }
}

/// Notes that a session is being handed `item`, if that is an ask.
pub(super) fn owe(view: &mut View<'_>, slot: Slot, item: &Item) {
    if item.exchange.is_ask && item.exchange.reply.is_none() {
        let expires_at = view.now + view.limits.default_ttl;
        let owed = &mut view.mailbox_mut(slot).owed;
        owed.retain(|owed| owed.id != item.id);
        owed.drain(..owed.len().saturating_sub(MAX_OWED - 1));
        owed.push(Owed { id: item.id, expires_at });
    }
}

/// Runs as a pull is confirmed. A turn that ended earlier may have been cut off before it saw the
/// questions, so the turn that is now under way may still answer them.
pub(super) fn owe_again_if_in_turn(view: &mut View<'_>, slot: Slot, token: u64) {
    if view[slot].entry.status != Status::Running {
        return;
    }
    let queue = view[slot].mailbox.queue.iter();
    let cut_off = queue.filter(|item| item.claim == Some(token) && item.exchange.unanswered);
    for item in cut_off.copied().collect::<Vec<_>>() {
        set_exchange(view, slot, item.id, Exchange { unanswered: false, ..item.exchange });
        owe(view, slot, &item);
    }
}

pub(super) fn accepted(view: &mut View<'_>, answering: &Answering, asker: Slot) {
    if answering.exchange.is_ask {
        link(view, answering);
        asks::set_result(view, asker, answering.question.id(), Some(answering.reply));
    }
}

/// Tells the sender of the question, once: each notice uses up a message, so none can feed a loop.
pub(super) fn refused(view: &mut View<'_>, answering: &Answering, code: Option<Code>) {
    if answering.exchange.is_ask || matches!(code, Some(Code::HopLimit | Code::ChainLimit)) {
        link(view, answering);
        let kind = |message, to| NoticeKind::ReplyStopped { message, to, code };
        let post = Post::to_sender(&answering.question, kind);
        view.posts.extend(post.filter(|_| answering.exchange.reply.is_none()));
    }
}

fn link(view: &mut View<'_>, Answering { question, exchange, replier, reply }: &Answering) {
    let answered = Exchange { reply: Some(*reply), unanswered: false, ..*exchange };
    set_exchange(view, *replier, question.id(), answered);
    view.mailbox_mut(*replier).owed.retain(|owed| owed.id != question.id());
}

/// Runs before a host sets a session's status, which may end its turn.
pub(super) fn follow_status(view: &mut View<'_>, slot: Slot, status: Status) -> Rule<()> {
    if view[slot].mailbox.owed.is_empty() {
        return Ok(());
    }
    asks::drop_told(view, slot);
    let (entry, mailbox) = (&view[slot].entry, &view[slot].mailbox);
    // A quick turn can end before the adapter that began it has answered.
    let was_in_turn = entry.status == Status::Running || mailbox.push_claim().is_some();
    let has_stopped = match status {
        Status::Idle => was_in_turn && mailbox.asks.is_empty(),
        Status::Exited => mailbox.asks.is_empty() || !entry.capabilities.resume,
        _ => false,
    };
    if has_stopped { leave_unanswered(view, slot) } else { Ok(()) }
}

/// Marks all that the session owes as unanswered. A sender is told once its question is delivered.
pub(super) fn leave_unanswered(view: &mut View<'_>, slot: Slot) -> Rule<()> {
    let ids: Vec<_> = view[slot].mailbox.owed.iter().map(|owed| owed.id).collect();
    view.load_messages(ids.iter().copied())?;
    view.mailbox_mut(slot).owed.clear();
    for id in ids {
        let Some(question) = view.envelope(id)?.filter(|it| reads::was_handed(view, slot, it))
        else {
            continue;
        };
        let exchange = Exchange { unanswered: true, ..exchange(view, Some(slot), id) };
        set_exchange(view, slot, id, exchange);
        if view.outcome(id).is_some_and(|outcome| outcome.is_unanswered()) {
            let kind = |message, to| NoticeKind::Unanswered { message, to };
            view.posts.extend(Post::to_sender(&question, kind));
        }
    }
    Ok(())
}
