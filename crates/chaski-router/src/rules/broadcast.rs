//! A broadcast: one send for each recipient, in one commit.

use super::{
    Answered, Caller, Rule, Slot, View, reads,
    request::{Request, Target},
    send, tags,
};
use crate::{
    Audience, InputError, Outgoing, Receipt, Status,
    api::{id::Digest, outgoing::Target as Given},
    name,
    state::Fan,
    store::Envelope,
};

const MAX_RECIPIENTS: usize = 256;
/// Each recipient's message is stored whole, and all in one commit.
const MAX_BYTES: usize = 64 << 20;

pub(crate) struct Broadcast {
    /// The send that each recipient's is made from.
    base: Request,
    audience: Audience,
    /// Those of a list, which are known beforehand.
    targets: Vec<Target>,
    digest: Digest,
}

impl Broadcast {
    pub(crate) fn new(from: Caller, outgoing: Outgoing, is_ask: bool) -> Result<Self, InputError> {
        let (base, Given::Many(audience)) = Request::without_target(from, outgoing)? else {
            return Err(InputError::invalid(
                "to",
                "must be an audience; see `Outgoing::broadcast`",
            ));
        };
        let base = Request { is_ask, answered: Answered::AtOnce, ..base };
        let (mut words, mut targets) = (Vec::new(), Vec::new());
        match &audience {
            Audience::List(list) if list.is_empty() => {
                return Err(InputError::Empty { field: "to" });
            }
            Audience::List(list) => {
                check_size(list.len(), &base)?;
                for text in list {
                    let request = base.clone().to(text.clone())?;
                    let word = format!("to {}", request.stored_target(None).unwrap_or_default());
                    if !words.contains(&word) {
                        words.push(word);
                        targets.push(request.target);
                    }
                }
            }
            Audience::Tag(tag) => {
                tags::check_one(tag, crate::api::limits::MAX_FIELD_CHARS)?;
                words.push(format!("tag {}", name::fold(tag)));
            }
            Audience::All => {}
        }
        let body = base.body.as_ref().map_or([0; 16], |body| body.digest.0);
        let digest = Digest::of(&[&body, &[is_ask.into()], words.join("\n").as_bytes()]);
        Ok(Self { base, audience, targets, digest })
    }

    pub(crate) fn weight(&self) -> usize {
        self.base.weight()
            * if self.targets.is_empty() { MAX_RECIPIENTS } else { self.targets.len() }
    }

    pub(crate) fn send(&self, view: &mut View<'_>) -> Rule<Vec<Receipt>> {
        let sender = view.open_caller(&self.base.from)?;
        if let Some(first) = view.envelope(self.base.id.part(0))? {
            return self.send_again(view, &first);
        }
        let mut targets = self.targets(view, sender)?;
        check_size(targets.len(), &self.base)?;
        if targets.is_empty() {
            // This is stored too, so that a retry still has no recipient.
            targets.push(Target::Nobody);
        }
        let fan = Fan { recipients: targets.len(), digest: self.digest };
        let part = |(index, target)| self.part(index, target, fan);
        let parts: Vec<_> = targets.into_iter().enumerate().map(part).collect();
        parts.iter().try_for_each(|part| part.check(&view.limits))?;
        view.load_messages(parts.iter().map(|part| part.id))?;
        // Each runs even after one has missed, so that one more load serves them all.
        let receipts: Vec<_> = parts.iter().map(|part| send::send_now(view, part)).collect();
        receipts.into_iter().collect()
    }

    fn send_again(&self, view: &mut View<'_>, first: &Envelope) -> Rule<Vec<Receipt>> {
        let Some(fan) = first.head().fan.filter(|fan| fan.digest == self.digest) else {
            return Ok(vec![send::key_reused(view, &self.base, first.id())]);
        };
        self.base.check(&view.limits)?;
        view.load_messages((0..fan.recipients).map(|index| self.base.id.part(index)))?;
        let again = |index| {
            let Some(stored) = view.envelope(self.base.id.part(index))? else { return Ok(None) };
            Ok(Some(match stored.receiver() {
                Some(to) => {
                    send::send_now(view, &self.part(index, Target::Address(to.clone(), None), fan))?
                }
                None => Receipt { replayed: true, ..reads::locate(view, &stored)?.receipt },
            }))
        };
        let receipts: Vec<Rule<_>> = (0..fan.recipients).map(again).collect();
        receipts.into_iter().filter_map(Result::transpose).collect()
    }

    fn part(&self, index: usize, target: Target, fan: Fan) -> Request {
        let target = match (target, &self.base.body) {
            (Target::Address(to, None), Some(body)) => {
                let fingerprint = body.fingerprint(&self.base.from, &to);
                Target::Address(to, Some(fingerprint))
            }
            (target, _) => target,
        };
        let (id, fan) = (self.base.id.part(index), (index == 0).then_some(fan));
        Request { id, target, fan, ..self.base.clone() }
    }

    fn targets(&self, view: &mut View<'_>, sender: Slot) -> Rule<Vec<Target>> {
        let from = &self.base.from.address;
        let candidates = match &self.audience {
            Audience::List(_) => return Ok(self.targets.clone()),
            Audience::Tag(tag) => tags::holders(view, tag)?,
            Audience::All => {
                // Twice the limit leaves room for those that are left out below.
                let live = |prefix: &str| reads::range(prefix, None, true, 2 * MAX_RECIPIENTS);
                let family = view.query(live(&reads::family_prefix(from)));
                let others = match from.child_id() {
                    Some(_) => vec![from.root()],
                    None => view.query(live("session:"))?.sessions,
                };
                let mut slots = view.open_all(family?.sessions.iter().chain(&others))?;
                slots.retain(|slot| view[*slot].is_live() && !view[*slot].entry.operator);
                slots
            }
        };
        let is_reached = |slot: &Slot| {
            let (to, entry) = (&view[*slot].address, &view[*slot].entry);
            let are_top_level = to.child_id().is_none() && from.child_id().is_none();
            let has_left = entry.status == Status::Exited && !entry.is_resumable();
            *slot != sender
                && (are_top_level || to.session_id() == from.session_id())
                && (!has_left || self.base.options.queue_if_unavailable)
        };
        let reached = candidates.into_iter().filter(is_reached);
        Ok(reached.map(|slot| Target::Address(view[slot].address.clone(), None)).collect())
    }
}

fn check_size(recipients: usize, base: &Request) -> Result<(), InputError> {
    if recipients > MAX_RECIPIENTS {
        let problem =
            format!("has over {MAX_RECIPIENTS} recipients, so nothing was sent; split it");
        return Err(InputError::invalid("audience", problem));
    }
    if recipients * base.weight() > MAX_BYTES {
        let problem =
            format!("times {recipients} recipients is over 64 MiB; send a path to a file");
        return Err(InputError::invalid("body", problem));
    }
    Ok(())
}
