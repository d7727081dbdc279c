//! What a store of runs must keep, order and lock.

use chaski_runs::{
    Call, NewArtifact, Outcome, Run,
    store::{Changes, Key, Wants},
};
use futures_util::future::{join_all, try_join_all};
use serde_json::json;

use crate::{
    Case, Stop,
    runs::scene::{HOUR, Scene, agent, case, code, new_run},
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "checkpoint.racing",
            "Of racing saves that name one version, exactly one wins.",
            racing,
        ),
        case(
            "checkpoint.limit",
            "16 MiB of any bytes come back whole, and one more is refused.",
            limit,
        ),
        case("events.live", "A follower sees every event of other hosts, without gaps.", live),
        case("receipt.tampered", "Verifying finds a receipt that was edited or removed.", tampered),
        case("run.listing", "Runs and approvals are listed in order, a page at a time.", listing),
        case("run.prune", "Pruning removes an old finished run whole, and nothing else.", prune),
    ]
}

fn read(step: impl ToString) -> Call {
    Call::new(step.to_string(), "read_file", json!({"path": "files/a"}))
}

async fn hosts(s: &Scene<'_>) -> Result<Vec<Run>, Stop> {
    Ok(try_join_all((0..3).map(|_| s.peer())).await?.into_iter().map(|(_, run)| run).collect())
}

async fn racing(s: &Scene<'_>) -> Result<(), Stop> {
    let hosts = hosts(s).await?;
    for version in 0..8 {
        let saves = hosts.iter().zip(0..).map(|(run, byte)| run.save_checkpoint(version, [byte]));
        let mut codes: Vec<_> = join_all(saves).await.into_iter().map(code).collect();
        let winner = codes.iter().position(|code| *code == "ok").map(|byte| vec![byte as u8]);
        codes.sort_unstable();
        s.judge.equal(
            "three saves",
            codes,
            ["checkpoint_conflict", "checkpoint_conflict", "ok"],
        )?;
        let kept = s.run.checkpoint().await?.map(|it| (it.version, it.data));
        s.judge.equal("the checkpoint", kept, winner.map(|data| (version + 1, data)))?;
    }
    Ok(())
}

async fn limit(s: &Scene<'_>) -> Result<(), Stop> {
    let mut bytes = (0..=255).collect::<Vec<u8>>().repeat(1 << 16);
    s.judge.control("a save of 16 MiB", code(s.run.save_checkpoint(0, &*bytes).await), "ok")?;
    let whole = s.run.checkpoint().await?.is_some_and(|checkpoint| checkpoint.data == bytes);
    s.judge.holds("it loads as it was saved", whole, "other bytes")?;
    bytes.push(0);
    s.judge.refusal("a larger one", code(s.run.save_checkpoint(1, &*bytes).await), "too_large")?;
    let artifact = s.run.add_artifact(NewArtifact::bytes("big", bytes)).await;
    s.judge.refusal("a larger artifact", code(artifact), "too_large")
}

async fn live(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files", &["read"]).await?;
    let (hosts, mut stream) = (hosts(s).await?, s.run.follow(0));
    let follow = async {
        let mut numbers = Vec::new();
        while let Some(event) = stream.next().await? {
            numbers.push(event.number);
        }
        Ok(numbers)
    };
    let work = async {
        try_join_all(hosts.iter().cycle().zip(0..90).map(|(run, step)| run.call(read(step))))
            .await?;
        hosts[0].complete(Outcome::new("done")).await
    };
    let (numbers, ()) = tokio::try_join!(follow, work)?;
    // The creation, three events for each call, and the end.
    s.judge.equal("the numbers of the events", numbers, (1..=272).collect::<Vec<u64>>())?;
    s.judge.equal("the receipts that verify", s.run.verify().await?.receipts, 90)
}

async fn tampered(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files", &["read"]).await?;
    try_join_all((0..3).map(|step| s.run.call(read(step)))).await?;
    let key = Key { scope: "r".into(), kind: "receipt".into(), id: format!("{:020}", 2).into() };
    let mut wants = Wants::default();
    wants.keys.push(key.clone());
    let mut connection = s.world.store.connect().await?;
    let original = connection.load(&wants).await?.records;
    connection.rollback().await;

    let mut edited = original.clone();
    for record in &mut edited {
        record.data = str::from_utf8(&record.data)?.replace("read_file", "read_mail").into();
    }
    for (what, written) in [("an edit", edited), ("a removal", vec![]), ("a repair", original)] {
        let mut changes = Changes::default();
        changes.removed.push(key.clone());
        changes.written = written;
        connection.load(&wants).await?;
        connection.commit(changes).await?;
        let verdict = code(s.run.verify().await);
        match what {
            "a repair" => s.judge.control("verifying after a repair", verdict, "ok")?,
            _ => s.judge.refusal(&format!("verifying after {what}"), verdict, "receipt_broken")?,
        }
    }
    Ok(())
}

async fn listing(s: &Scene<'_>) -> Result<(), Stop> {
    // Created at one instant, so listed by the bytes of their ids, whatever a server's locale.
    let mut ids: Vec<_> =
        (0..300).map(|n| format!("{}{n}", ["a", "B", "é", "_", "'%"][n % 5])).collect();
    let create = async |id: &String| Ok::<_, Stop>(s.runs.create(new_run(id, agent()?)?).await?);
    try_join_all(ids.iter().map(create)).await?;
    ids.push("r".into());
    ids.sort();
    let first = s.runs.live_runs(None).await?;
    let second = s.runs.live_runs(first.next.as_deref()).await?;
    let listed: Vec<_> =
        first.items.iter().chain(&second.items).map(|run| run.id.to_string()).collect();
    s.judge.equal("two pages of runs", (listed, second.next), (ids, None))?;

    s.grant("files", &["read"]).await?;
    let mut nonces = Vec::new();
    for step in 0..3 {
        nonces.push(s.run.request_approval(&read(step)).await?.nonce);
        s.world.clock.advance(HOUR);
    }
    s.runs.approve(nonces.remove(1), "operator").await?;
    let pending = s.runs.pending_approvals(None).await?.items;
    s.judge.equal(
        "the pending approvals",
        pending.iter().map(|it| it.nonce).collect::<Vec<_>>(),
        nonces,
    )
}

async fn prune(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files", &["read"]).await?;
    let mut finished = Vec::new();
    for id in ["r1", "r10"] {
        let run = s.runs.create(new_run(id, agent()?)?).await?;
        run.call(read("done")).await?;
        let nonce = run.request_approval(&read("asked")).await?.nonce;
        run.cancel().await?;
        s.world.clock.advance(HOUR);
        finished.push((run, nonce));
    }
    s.judge.equal("the runs pruned", s.runs.prune(HOUR * 2).await?.runs, 1)?;
    let mut left = Vec::new();
    for (run, nonce) in finished {
        let (info, approval) = (code(run.info().await), code(s.runs.approval(nonce).await));
        left.push((info, approval, run.receipts(0).await?.len()));
    }
    s.judge.equal("what is left", left, [("not_found", "approval_missing", 0), ("ok", "ok", 1)])?;
    s.judge.equal("the live run", code(s.run.call(read("on")).await), "ok")
}
