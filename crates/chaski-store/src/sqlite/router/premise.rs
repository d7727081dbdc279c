//! A whole transaction in one trip to SQLite's thread, for as long as nobody else writes.

use chaski_router::store::{Changes, Connection, Premise};

use super::{RouterConnection, tail::prefix};
use crate::{error::Result, sqlite::script::json};

/// It breaks a constraint if another connection has committed, or if an id may be in the index.
const BEGIN_IF: &str = "
    BEGIN IMMEDIATE;
    UPDATE OR ROLLBACK settings SET indexed_through = -1
    WHERE (SELECT data_version FROM pragma_data_version) IS NOT ? OR (indexed_through > 0
        AND EXISTS (SELECT 1 FROM json_each(?) j CROSS JOIN message_index i ON i.prefix = j.value))";

impl RouterConnection {
    pub(super) async fn commit_in_one_trip(
        &mut self,
        premise: &Premise,
        changes: Changes,
    ) -> Result<bool> {
        if premise.era != self.era || !self.link.lock_if_undisturbed().await? {
            return Ok(false);
        }
        self.catch_up().await?;
        let mut sent = premise.new_fingerprints.iter().filter_map(|it| self.tail.last_sent(it));
        if !premise.times().contains(&self.link.now().time)
            || sent.any(|at| premise.is_repeat(at))
            || premise.new_messages.iter().any(|id| self.tail.seq(id).is_some())
        {
            self.link.unlock();
            return Ok(false);
        }
        let mut script = self.script(changes).await?;
        let writes = !script.is_empty();
        script.prepend(BEGIN_IF, |values| {
            let mut prefixes = Vec::from_iter(premise.new_messages.iter().map(prefix));
            prefixes.sort_unstable();
            values.add(self.link.data_version()).add(json(&prefixes));
        });
        self.has_written |= writes;
        match self.link.run_and_commit(script, writes).await {
            // If the cause lies elsewhere, the usual way meets it again and names it.
            Err(error) if !error.may_have_committed() && !error.is_out_of_patience() => {
                self.rollback().await;
                Ok(false)
            }
            result => result.map(|()| true),
        }
    }
}
