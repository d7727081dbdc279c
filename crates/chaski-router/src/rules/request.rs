//! A send as the rules take it. Hashing and counting happen here, on the caller's task.

use std::{sync::Arc, time::Duration};

use super::Caller;
use crate::{
    Address, InputError, Limits, MessageId, Outgoing,
    api::{
        id::Digest,
        limits::{MAX_BODY_CHARS, MAX_FIELD_CHARS, check_duration},
        outgoing::Target as Given,
    },
    name,
    store::{Envelope, Fingerprint, NameKey, Wants},
};

/// No limit admits a body of more bytes than this, so the rest of one is neither hashed nor kept.
const MAX_BODY_BYTES: usize = MAX_BODY_CHARS * 4;

pub(crate) struct Request {
    pub(crate) id: MessageId,
    pub(crate) from: Caller,
    pub(super) target: Target,
    pub(super) body: Option<Body>,
    /// The other options. Its target and body have been taken out.
    pub(super) options: Outgoing,
}

pub(super) enum Target {
    Address(Address, Option<Fingerprint>),
    Name(Box<Named>),
    ReplyTo(MessageId),
}

/// A target that is a child's id or a name.
pub(super) struct Named {
    pub(super) child: Option<Address>,
    /// The name at the top level, and in the sender's conversation.
    pub(super) keys: [NameKey; 2],
}

pub(super) struct Body {
    pub(super) text: Arc<str>,
    pub(super) chars: usize,
    pub(super) digest: Digest,
}

impl Request {
    pub(crate) fn new(from: Caller, mut options: Outgoing) -> Result<Self, InputError> {
        let id = match &options.key {
            Some(key) => {
                InputError::check_length("key", key, MAX_FIELD_CHARS)?;
                MessageId::of_send(&from.address, from.generation, key)
            }
            None => MessageId::random(),
        };
        options.summary.take_if(|summary| summary.trim().is_empty());
        let body = options.body.take().map(Body::new).transpose()?;
        let target = match &options.target {
            Given::ReplyTo(original) => Target::ReplyTo(*original),
            Given::Text(text) if name::looks_like_address(name::bare(text)) => {
                let to: Address = name::bare(text).parse()?;
                let fingerprint = body.as_ref().map(|body| body.fingerprint(&from, &to));
                Target::Address(to, fingerprint)
            }
            Given::Text(text) => Target::Name(Box::new(Named::new(&from.address, text)?)),
        };
        Ok(Self { id, from, target, body, options })
    }

    pub(crate) fn wait(&self) -> Option<Duration> {
        self.options.wait
    }

    pub(crate) fn weight(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.text.len())
    }

    /// Asks for what the send is sure to need, so that the usual batch runs once.
    pub(crate) fn hint(&self, wants: &mut Wants) {
        wants.add_session(&self.from.address);
        wants.messages.insert(self.id);
        match &self.target {
            Target::Address(to, fingerprint) => {
                wants.add_session(to);
                wants.fingerprints.extend(fingerprint);
            }
            Target::Name(named) => {
                named.child.iter().for_each(|child| wants.add_session(child));
                wants.names.extend(named.keys.iter().cloned());
            }
            Target::ReplyTo(original) => wants.messages.extend([original]),
        }
    }

    /// Checks the fields whose limits are input errors.
    pub(super) fn check(&self, limits: &Limits) -> Result<(), InputError> {
        if let Some(key) = &self.options.key {
            InputError::check_length("key", key, limits.field_chars)?;
        }
        if let (Target::Name(_), Given::Text(text)) = (&self.target, &self.options.target) {
            InputError::check_length("to", text, limits.field_chars)?;
        }
        self.options.ttl.map_or(Ok(()), |ttl| check_duration("ttl", ttl, limits.max_ttl))
    }

    /// The target as it is stored beside the resolved `receiver`.
    pub(super) fn stored_target(&self, receiver: Option<&Address>) -> Option<String> {
        match &self.target {
            Target::Address(to, _) if Some(to) != receiver => Some(to.to_string()),
            Target::Name(named) => Some(named.keys[0].name.clone()),
            Target::Address(..) | Target::ReplyTo(_) => None,
        }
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
            && match (stored.body(), &self.body) {
                (Some(text), Some(body)) => text == &*body.text,
                (None, body) => head.body_digest == body.as_ref().map(|body| body.digest),
                (Some(_), None) => false,
            }
    }
}

impl Named {
    fn new(sender: &Address, text: &str) -> Result<Self, InputError> {
        InputError::check_length("to", text, MAX_FIELD_CHARS)?;
        name::check_text("to", text)?;
        let key = |scope: &str| NameKey { scope: scope.into(), name: name::fold(text) };
        Ok(Self {
            child: Address::agent(sender.session_id(), name::bare(text)).ok(),
            keys: [key(""), key(sender.session_id())],
        })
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
