//! The checks that a case makes, and the verdict that follows from them.

use std::{
    error::Error,
    fmt::{self, Debug},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{Cell, Status};

/// Records the checks of one cell. Clones share the record.
///
/// The first check that does not hold decides the cell, even if the case ignores its result.
#[derive(Debug, Clone)]
pub struct Judge(Arc<Mutex<Record>>);

impl Judge {
    /// Checks that `observed` equals `expected`. `what` names the value, as in "the receipt".
    pub fn equal<O, E>(&self, what: &str, observed: O, expected: E) -> Result<(), Stop>
    where
        O: PartialEq<E> + Debug,
        E: Debug,
    {
        self.note(Kind::Check, what, observed == expected, &observed, &expected)
    }

    /// Checks a condition that is not an equality. `claim` states it, and `observed` is shown when
    /// it is false.
    pub fn holds(&self, claim: &str, holds: bool, observed: impl Debug) -> Result<(), Stop> {
        self.note(Kind::Check, claim, holds, &observed, &format_args!("that this holds"))
    }

    /// As [`equal`](Self::equal), for a call that the target must refuse. A target that refuses
    /// everything would pass that, so the cell is `not_exercised` unless a
    /// [`control`](Self::control) holds too.
    pub fn refusal<O, E>(&self, what: &str, observed: O, expected: E) -> Result<(), Stop>
    where
        O: PartialEq<E> + Debug,
        E: Debug,
    {
        self.note(Kind::Refusal, what, observed == expected, &observed, &expected)
    }

    /// Checks that the legitimate call nearest to a refusal succeeds. If it does not, the case has
    /// shown nothing, and the cell is `not_exercised`.
    pub fn control<O, E>(&self, what: &str, observed: O, expected: E) -> Result<(), Stop>
    where
        O: PartialEq<E> + Debug,
        E: Debug,
    {
        self.note(Kind::Control, what, observed == expected, &observed, &expected)
    }

    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// The cell of a case that ended with `ending`.
    pub(crate) fn verdict(&self, ending: Result<(), Stop>) -> Cell {
        let record = self.record();
        match (&record.first_miss, ending) {
            (Some(miss), _) => miss.clone(),
            (None, Err(Stop(mut cell))) => {
                if let (Status::Fail, Some(reason), Some(last)) =
                    (cell.status, &cell.reason, &record.last_held)
                {
                    *cell = Cell::because(Status::Fail, &format!("{reason} (last held: {last})"));
                }
                *cell
            }
            (None, Ok(())) if !record.checked => {
                Cell::because(Status::NotExercised, "the case made no check")
            }
            (None, Ok(())) if record.refused && !record.controlled => {
                Cell::because(Status::NotExercised, "the case expects a refusal and ran no control")
            }
            (None, Ok(())) => Cell::PASS,
        }
    }

    fn note(
        &self,
        kind: Kind,
        what: &str,
        held: bool,
        observed: &dyn Debug,
        expected: &dyn Debug,
    ) -> Result<(), Stop> {
        if !held {
            let (status, what) = match kind {
                Kind::Control => (Status::NotExercised, format!("a control failed: {what}")),
                Kind::Check | Kind::Refusal => (Status::Fail, what.to_owned()),
            };
            let miss =
                Cell::mismatch(status, &what, &format!("{observed:?}"), &format!("{expected:?}"));
            self.record().first_miss.get_or_insert_with(|| miss.clone());
            return Err(Stop(Box::new(miss)));
        }
        let mut record = self.record();
        record.checked |= kind != Kind::Control;
        record.refused |= kind == Kind::Refusal;
        record.controlled |= kind == Kind::Control;
        record.last_held = Some(what.to_owned());
        Ok(())
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends a case early. Any error converts into one that fails the cell, so a case can use `?`.
#[derive(Debug, Clone)]
pub struct Stop(Box<Cell>);

impl Stop {
    /// Fails the cell.
    pub fn fail(reason: impl AsRef<str>) -> Self {
        Self(Box::new(Cell::because(Status::Fail, reason.as_ref())))
    }

    /// From a world that is asked for something that it structurally cannot do.
    pub fn not_applicable(reason: impl AsRef<str>) -> Self {
        Self(Box::new(Cell::because(Status::NotApplicable, reason.as_ref())))
    }

    pub(crate) fn is_not_applicable(&self) -> bool {
        self.0.status == Status::NotApplicable
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl<E: Error> From<E> for Stop {
    fn from(error: E) -> Self {
        let mut reason = format!("unexpected error: {error}");
        for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
            reason += &format!(": {cause}");
        }
        Self::fail(reason)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Check,
    Refusal,
    Control,
}

#[derive(Debug, Default)]
struct Record {
    checked: bool,
    refused: bool,
    controlled: bool,
    last_held: Option<String>,
    first_miss: Option<Cell>,
}
