//! Committing on a premise, which for plain traffic is one statement and one round trip.

use chaski_router::{
    Timestamp,
    store::{Changes, LeaseRecord, Premise},
};
use sqlx::types::Uuid;

use super::{
    RouterConnection, uuid,
    write::{TRAFFIC_IF, Writes, column},
};
use crate::{
    StoreErrorKind,
    error::Result,
    postgres::{link::Mode, session::Statement},
};

const CHECK: &str = "SELECT WHERE premise_holds($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)";

impl RouterConnection {
    pub(super) async fn commit_on(&mut self, premise: &Premise, changes: Changes) -> Result<bool> {
        self.link.start_call();
        let is_late =
            self.link.manual_now().is_some_and(|now| !premise.times().contains(&now.time));
        if is_late
            || !self.link.is_direct()
            || premise.settings.encode() != self.settings.1.encode()
        {
            return Ok(false);
        }
        let (is_empty, writes) = (changes.is_empty(), Writes::of(changes));
        let result = if !is_empty && writes.is_one_statement() {
            let statement = self.main_statement(TRAFFIC_IF, &writes);
            self.link.commit_alone(self.with_premise(statement, premise)).await
        } else {
            self.commit_in_steps(premise, (!is_empty).then_some(writes)).await
        };
        match result {
            // The load that follows connects again, with all its patience.
            Err(error)
                if error.kind() == StoreErrorKind::Unreachable && !error.may_have_committed() =>
            {
                self.link.rollback().await;
                Ok(false)
            }
            result => result,
        }
    }

    async fn commit_in_steps(&mut self, premise: &Premise, writes: Option<Writes>) -> Result<bool> {
        self.link.begin(Mode::Shared).await?;
        let holds =
            !self.link.fetch(self.with_premise(sqlx::query(CHECK), premise)).await?.is_empty();
        if let Some(writes) = writes.filter(|_| holds) {
            self.write(writes).await?;
        }
        self.link.commit().await.map(|()| holds)
    }

    /// Adds the arguments of `premise_holds`.
    fn with_premise(&self, statement: Statement, premise: &Premise) -> Statement {
        let (now, times) = (premise.now.time, premise.times());
        let on_server =
            |time: &Timestamp| self.link.manual_now().is_none().then(|| time.as_millis());
        let repeats_after = (now - premise.settings.repeat_window()).as_millis();
        let minutes = repeats_after / 60_000..=times.end().as_millis() / 60_000;
        // That a session still does not exist follows from the settings.
        let mut sessions =
            Vec::from_iter(premise.sessions.iter().filter(|(_, revision)| *revision > 0));
        sessions.sort_unstable();
        let mut leases = Vec::from_iter(&premise.leases);
        leases.sort_unstable_by_key(|lease| lease.owner());
        let messages = &premise.messages;
        statement
            .bind(self.link.key())
            .bind(now.as_millis())
            .bind(on_server(times.start()))
            .bind(on_server(times.end()))
            .bind(repeats_after)
            .bind(Vec::from_iter(minutes))
            .bind(self.settings.0.clone())
            .bind(column(leases, LeaseRecord::encode))
            .bind(column(&sessions, |(address, _)| address.as_str()))
            .bind(column(&sessions, |(_, revision)| *revision))
            .bind(column(messages, |(envelope, _)| uuid(&envelope.id())))
            .bind(column(messages, |(envelope, _)| envelope.sent_at().as_millis()))
            .bind(column(messages, |(_, outcome)| Some(outcome.as_ref()?.status().as_str())))
            .bind(column(messages, |(_, outcome)| outcome.as_ref()?.encode_detail()))
            .bind(column(&premise.new_messages, uuid))
            .bind(column(&premise.new_fingerprints, |it| Uuid::from_bytes(it.0)))
    }
}
