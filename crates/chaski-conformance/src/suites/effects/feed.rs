//! The feed that hosts copy the events of all runs into.

use chaski_runs::store::{Changes, Key, Query, Wants};

use crate::{
    Case, Stop,
    runs::scene::{HOUR, Scene, case, code},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("feed.bounded", "The store keeps the last 65,536 events of the feed.", bounded),
        case(
            "feed.pruned-run",
            "A run that is pruned as its last events enter the feed does not come back.",
            pruned_run,
        ),
    ]
}

fn global(kind: &str, id: String) -> Key {
    Key { scope: "".into(), kind: kind.into(), id: id.into() }
}

async fn bounded(s: &Scene<'_>) -> Result<(), Stop> {
    let publish_one = async |version| {
        s.run.save_checkpoint(version, "state").await?;
        s.runs.publish(s.run.id(), s.run.events(0).await?).await
    };
    publish_one(0).await?;

    // This stands for the events in between, which would take seconds to make.
    let (mut connection, mut wants) = (s.world.store.connect().await?, Wants::default());
    wants.keys.push(global("feed-head", String::new()));
    let mut changes = Changes::default();
    changes.written = connection.load(&wants).await?.records;
    changes.written.iter_mut().for_each(|head| head.data = br#"{"last":65535}"#.into());
    connection.commit(changes).await?;

    let first_two = Query::Keys([1, 2].map(|it| global("feed", format!("{it:020}"))).into());
    for (version, head, kept) in [(1, 65_536, 2), (2, 65_537, 1)] {
        publish_one(version).await?;
        s.judge.control("the last position", s.runs.feed_head().await?, head)?;
        let stored = connection.read(&first_two).await?.records.len();
        s.judge.equal(&format!("of the first two events, those stored at {head}"), stored, kept)?;
    }
    Ok(())
}

async fn pruned_run(s: &Scene<'_>) -> Result<(), Stop> {
    s.run.cancel().await?;
    s.world.clock.advance(HOUR);
    let (id, events) = (s.run.id(), s.run.events(0).await?);
    let ((), pruned) = tokio::try_join!(biased; s.runs.publish(id, events), s.runs.prune(HOUR))?;
    s.judge.control("the runs pruned", pruned.runs, 1)?;
    s.judge.equal("the run", code(s.runs.run(id).await), "not_found")
}
