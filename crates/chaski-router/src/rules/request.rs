//! A send as the rules take it. Hashing and counting happen here, on the caller's task.

use std::{sync::Arc, time::Duration};

use super::{Answered, Caller, Hints, pull};
use crate::{
    Address, InputError, Limits, MessageId, Outgoing,
    api::{
        id::Digest,
        limits::{MAX_BODY_CHARS, MAX_FIELD_CHARS, check_duration},
        outgoing::Target as Given,
    },
    name,
    state::Fan,
    store::{Envelope, Fingerprint, NameKey, Wants},
};

/// No limit admits a body of more bytes than this, so the rest of one is neither hashed nor kept.
const MAX_BODY_BYTES: usize = MAX_BODY_CHARS * 4;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) id: MessageId,
    pub(crate) from: Caller,
    pub(super) target: Target,
    pub(super) body: Option<Body>,
    /// The other options. Its target and body have been taken out.
    pub(super) options: Outgoing,
    pub(super) answered: Answered,
    pub(super) is_ask: bool,
    pub(super) fan: Option<Fan>,
}

#[derive(Clone)]
pub(super) enum Target {
    Address(Address, Option<Fingerprint>),
    Name(Named),
    ReplyTo(MessageId),
    /// That of a broadcast, until it has recipients.
    Nobody,
}

/// A target that is a child's id or a name.
#[derive(Clone)]
pub(super) struct Named {
    pub(super) typed: String,
    /// The name at the top level.
    pub(super) key: NameKey,
}

#[derive(Clone)]
pub(super) struct Body {
    pub(super) text: Arc<str>,
    pub(super) chars: usize,
    pub(super) digest: Digest,
}

impl Request {
    pub(crate) fn new(from: Caller, options: Outgoing) -> Result<Self, InputError> {
        let (request, given) = Self::without_target(from, options)?;
        match given {
            Given::ReplyTo(original) => Ok(Self { target: Target::ReplyTo(original), ..request }),
            Given::Text(text) => request.to(text),
            Given::Many(_) => {
                Err(InputError::invalid("to", "is an audience, which needs a broadcast"))
            }
        }
    }

    pub(super) fn without_target(
        from: Caller,
        mut options: Outgoing,
    ) -> Result<(Self, Given), InputError> {
        let id = match &options.key {
            Some(key) => {
                InputError::check_length("key", key, MAX_FIELD_CHARS)?;
                MessageId::of_send(&from.address, from.generation, key)
            }
            None => MessageId::random(),
        };
        options.summary.take_if(|summary| summary.trim().is_empty());
        let body = options.body.take().map(Body::new).transpose()?;
        let given = std::mem::replace(&mut options.target, Given::Text(String::new()));
        let answered = options.wait.map_or(Answered::AfterAdapter, |_| Answered::AfterBatch);
        let target = Target::Nobody;
        Ok((Self { id, from, target, body, options, answered, is_ask: false, fan: None }, given))
    }

    /// The same send, for a name or an address.
    pub(super) fn to(self, text: String) -> Result<Self, InputError> {
        let target = if name::looks_like_address(name::bare(&text)) {
            let to: Address = name::bare(&text).parse()?;
            let fingerprint = self.body.as_ref().map(|body| body.fingerprint(&self.from, &to));
            Target::Address(to, fingerprint)
        } else {
            Target::Name(Named::new(text)?)
        };
        Ok(Self { target, ..self })
    }

    pub(crate) fn into_ask(self) -> Result<Self, InputError> {
        self.body.as_ref().ok_or(InputError::Empty { field: "body" })?;
        Ok(Self { is_ask: true, answered: Answered::AtOnce, ..self })
    }

    pub(crate) fn wait(&self) -> Option<Duration> {
        self.options.wait
    }

    pub(crate) fn weight(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.text.len())
    }

    /// Asks for what the send is likely to need, so that the usual batch runs once.
    pub(crate) fn hint(&self, wants: &mut Wants, hints: &Hints) {
        let from = &self.from.address;
        wants.add_session(from);
        wants.messages.insert(self.id);
        match &self.target {
            Target::Address(to, fingerprint) => {
                wants.add_session(to);
                wants.fingerprints.extend(fingerprint);
            }
            Target::Name(named) => {
                if !wants.names.contains(&named.key) {
                    wants.names.insert(named.key.clone());
                }
                if hints.has_family(from) {
                    let (child, key) = named.in_family(from);
                    wants.sessions.extend(child);
                    wants.names.insert(key);
                }
                if let Some(to) = hints.holder(&named.key) {
                    wants.add_session(to);
                    wants
                        .fingerprints
                        .extend(self.body.iter().map(|it| it.fingerprint(&self.from, to)));
                }
            }
            Target::ReplyTo(original) => wants.messages.extend([original]),
            Target::Nobody => {}
        }
    }

    /// Checks the fields whose limits are input errors.
    pub(super) fn check(&self, limits: &Limits) -> Result<(), InputError> {
        if let Some(key) = &self.options.key {
            InputError::check_length("key", key, limits.field_chars)?;
        }
        if let Target::Name(named) = &self.target {
            InputError::check_length("to", &named.typed, limits.field_chars)?;
        }
        if let Some(claim) = &self.options.claim_reply {
            pull::check(limits, claim)?;
        }
        self.options.ttl.map_or(Ok(()), |ttl| check_duration("ttl", ttl, limits.max_ttl))
    }

    /// The target as it is stored beside the resolved `receiver`.
    pub(super) fn stored_target(&self, receiver: Option<&Address>) -> Option<String> {
        match &self.target {
            Target::Address(to, _) if Some(to) != receiver => Some(to.to_string()),
            Target::Name(named) => Some(named.key.name.clone()),
            Target::Address(..) | Target::ReplyTo(_) | Target::Nobody => None,
        }
    }

    /// A name as it was typed, if that is not how it is stored.
    pub(super) fn typed_target(&self) -> Option<String> {
        let Target::Name(named) = &self.target else { return None };
        (named.typed != named.key.name).then(|| named.typed.clone())
    }

    /// Whether `stored` has this target and this body.
    pub(super) fn repeats(&self, stored: &Envelope) -> bool {
        let head = stored.head();
        let same_target = match &self.target {
            Target::ReplyTo(original) => head.reply_to == Some(*original),
            _ if head.reply_to.is_some() => false,
            Target::Address(to, _) if head.to.as_ref() == Some(to) => true,
            _ => head.target == self.stored_target(None),
        };
        same_target
            && (head.is_ask || !self.is_ask)
            && match (stored.body(), &self.body) {
                (Some(text), Some(body)) => text == &*body.text,
                (None, body) => head.body_digest == body.as_ref().map(|body| body.digest),
                (Some(_), None) => false,
            }
    }
}

impl Named {
    fn new(typed: String) -> Result<Self, InputError> {
        InputError::check_length("to", &typed, MAX_FIELD_CHARS)?;
        name::check_text("to", &typed)?;
        Ok(Self { key: NameKey { scope: String::new(), name: name::fold(&typed) }, typed })
    }

    /// What it may stand for in the sender's conversation: a child's id, and a child's name.
    pub(super) fn in_family(&self, sender: &Address) -> (Option<Address>, NameKey) {
        let key = NameKey { scope: sender.session_id().into(), name: self.key.name.clone() };
        (Address::agent(sender.session_id(), name::bare(&self.typed)).ok(), key)
    }
}

impl Body {
    fn new(text: String) -> Result<Self, InputError> {
        if text.is_empty() {
            return Err(InputError::Empty { field: "body" });
        }
        let chars = text.chars().count();
        let digest = Digest::of(&[&text.as_bytes()[..text.len().min(MAX_BODY_BYTES)]]);
        let text = if chars > MAX_BODY_CHARS { Arc::default() } else { text.into() };
        Ok(Self { text, chars, digest })
    }

    pub(super) fn fingerprint(&self, from: &Caller, to: &Address) -> Fingerprint {
        Fingerprint::of(&from.address, from.generation, to, self.digest)
    }
}
