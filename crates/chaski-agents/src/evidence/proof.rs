//! One text that was handed to an agent: how to know it again, and what a transcript shows of it.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::transcript::{self, Kind, LOOK_BACK, Reader, Row};
use crate::{now, to_json};

/// How long before a hand-over the row of its blocked prompt may be dated, in milliseconds.
const BLOCKED_EARLIER: i64 = 2000;

/// What to look for. It is stored in a claim's note, so its JSON is part of the store's format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Proof {
    /// A random word at both ends of the text, which no peer can know beforehand.
    mark: String,
    /// The length and hash of the text as JSON has it, and as JSON inside JSON has it.
    digests: [(usize, String); 2],
    /// When it was handed over, and how long the transcript was.
    pub(super) at: i64,
    offset: u64,
    /// For a page, where it starts in its message's frame.
    #[serde(default)]
    pub(super) start: usize,
}

/// What a transcript shows of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    /// The model answered with all of it in its context.
    Answered,
    /// It is in the conversation, and no answer has followed.
    Present { has_turn_ended: bool },
    /// It is not in the conversation, and this is the most that has happened since.
    Absent(Since),
    /// The model may have had some or all of it, and nothing will show which.
    Obscure,
    /// The file cannot be read, or not yet.
    Unreadable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Since {
    Nothing,
    /// The last thing to happen was a blocked prompt.
    Blocked,
    Answer,
    /// The last thing to happen was an answer that may end the turn.
    LastAnswer,
    TurnEnded,
}

impl Proof {
    /// Marks `text`, and gives what to hand over.
    pub(super) fn new(text: &str, transcript: Option<&str>, start: usize) -> (Self, String) {
        let mark = format!("{:.10}", uuid::Uuid::new_v4().simple().to_string());
        let marked = format!("{} {text}\n{0} End.", tag(&mark));
        let once = quoted(&marked);
        let digests = [&once, &quoted(&once)].map(|text| (text.len(), hash(text)));
        let offset = transcript.and_then(transcript::length).unwrap_or(0);
        (Self { mark, digests, at: now(), offset, start }, marked)
    }

    pub(super) fn trace(&self, path: &str, mut reader: Box<dyn Reader>) -> Trace {
        let mut scan = Scan::new(self);
        let read = transcript::lines_around(path, self.offset, |line| {
            match reader.read(line) {
                Some(row) => scan.row(row, line),
                // It may have been any row, so the links that follow cannot be trusted.
                None => scan.is_obscure |= scan.is_found || line.contains(&self.mark),
            }
            !scan.is_answered
        });
        let is_huge = || transcript::length(path).is_some_and(|it| it > self.offset);
        match read {
            Some(()) => scan.finish(),
            None if is_huge() => Trace::Obscure,
            None => Trace::Unreadable,
        }
    }

    fn is_whole_in(&self, json: &str) -> bool {
        json.match_indices(&tag(&self.mark)).take(8).any(|(start, _)| {
            let text = |length: usize| json.get(start..start.checked_add(length)?);
            self.digests
                .iter()
                .any(|(length, digest)| text(*length).is_some_and(|it| hash(it) == *digest))
        })
    }
}

/// One pass over the rows.
struct Scan<'a> {
    proof: &'a Proof,
    /// For each row, whether it is the text or descends from it.
    rows: HashMap<String, bool>,
    /// Responses that began without the text. Their later parts may follow it, and show nothing.
    earlier: HashSet<String>,
    is_found: bool,
    is_answered: bool,
    is_obscure: bool,
    is_understood: bool,
    /// Whether the latest row of the conversation has the text before it.
    is_present: bool,
    has_turn_ended: bool,
    since: Since,
}

impl<'a> Scan<'a> {
    fn new(proof: &'a Proof) -> Self {
        Self {
            proof,
            rows: HashMap::new(),
            earlier: HashSet::new(),
            is_found: false,
            is_answered: false,
            is_obscure: false,
            is_understood: false,
            is_present: false,
            has_turn_ended: false,
            since: Since::Nothing,
        }
    }

    fn row(&mut self, Row { id, parent, at, kind }: Row<'_>, line: &str) {
        let (mark, known) =
            (&self.proof.mark, parent.as_ref().map(|id| self.rows.get(id).copied()));
        let mut follows = known == Some(Some(true));
        let is_later = |slack: i64| at.is_some_and(|at| at > self.proof.at.saturating_sub(slack));
        let is_conversation = !matches!(kind, Kind::Aside | Kind::Unknown);
        // A row whose parent is missing may or may not be on the text's branch.
        self.is_obscure |= self.is_found && known == Some(None);
        let since = match kind {
            Kind::Input { json, is_cut } if json.contains(mark) => {
                let is_whole = !is_cut && self.proof.is_whole_in(json);
                self.is_obscure |= !is_whole;
                self.is_found |= is_whole;
                follows |= is_whole;
                None
            }
            Kind::Input { .. } if self.since == Since::Blocked => Some(Since::Nothing),
            Kind::Input { .. } if self.since == Since::LastAnswer => Some(Since::Answer),
            Kind::Answer { response, is_last } => {
                // The response that was under way may have begun before the part that is read.
                let may_be_earlier = self.earlier.is_empty() && self.proof.offset > LOOK_BACK;
                if follows && !may_be_earlier && !self.earlier.contains(&response) {
                    self.is_answered = true;
                }
                self.earlier.insert(response);
                is_later(0).then_some(if is_last { Since::LastAnswer } else { Since::Answer })
            }
            Kind::End => is_later(0).then_some(Since::TurnEnded),
            Kind::Blocked if self.since == Since::Nothing => {
                is_later(BLOCKED_EARLIER).then_some(Since::Blocked)
            }
            Kind::Reset => {
                self.is_obscure |= self.is_found || is_later(0);
                None
            }
            Kind::Unknown => {
                self.is_obscure |= line.contains(mark);
                None
            }
            _ => None,
        };
        match since {
            Some(since) if follows => {
                self.has_turn_ended |= matches!(since, Since::TurnEnded | Since::Blocked)
            }
            Some(since) if self.since != Since::TurnEnded => self.since = since,
            _ => {}
        }
        if is_conversation {
            (self.is_understood, self.is_present) = (true, follows);
        }
        self.rows.extend(id.map(|id| (id, follows)));
    }

    fn finish(&self) -> Trace {
        match self {
            Self { is_answered: true, .. } => Trace::Answered,
            Self { is_present: true, .. } => Trace::Present { has_turn_ended: self.has_turn_ended },
            Self { is_obscure: true, .. } => Trace::Obscure,
            Self { is_understood: true, .. } => Trace::Absent(self.since),
            _ => Trace::Unreadable,
        }
    }
}

fn tag(mark: &str) -> String {
    format!("[chaski {mark}]")
}

/// `text` as it stands between the quotes of a JSON string.
fn quoted(text: &str) -> String {
    let json = to_json(&text);
    json[1..json.len() - 1].to_owned()
}

fn hash(text: &str) -> String {
    format!("{:.16}", blake3::hash(text.as_bytes()).to_hex())
}
