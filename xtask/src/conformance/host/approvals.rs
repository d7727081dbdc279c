//! A model's call that needs a person.

use std::time::Duration;

use chaski_conformance::{Case, Judge, Stop};
use chaski_host::{Host, Member, Turn};
use chaski_router::Receive;
use chaski_runs::{Budget, Nonce, RunState};
use serde_json::{Value, json};

use super::scene::{APPROVAL_LIFETIME, World, begin, call_as, join, registration};

const PENDING: &str = "approval_pending";
const DAY: Duration = Duration::from_secs(86_400);

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "host.approval-tool",
            "A model's call that needs approval asks once, wakes its session when decided, and \
             fires once.",
            approval_tool,
        ),
        Case::new(
            "host.denial-stands",
            "A model that repeats a denied call asks nobody again until that approval would have \
             expired.",
            denial_stands,
        ),
        Case::new(
            "host.repeat-late",
            "A model that repeats a call after its run has ended is told that the run has ended.",
            repeat_late,
        ),
        Case::new(
            "host.told-once",
            "An answer or an approval that is given while no host runs tells the run's session \
             once, however often hosts start.",
            told_once,
        ),
    ]
}

async fn approval_tool(judge: &Judge, world: World) -> Result<(), Stop> {
    let (host, lead) = start(&world).await?;
    let turn = begin(&lead).await?;
    for _ in 0..2 {
        judge.refusal(
            "the call, and a repeat",
            world.call(&turn, "pay", sum(5)).await?,
            PENDING,
        )?;
    }
    judge.equal("the run", lead.run().info().await?.state, RunState::AwaitingApproval)?;
    let nonce = only_pending(judge, &host).await?;
    turn.end().await?;

    // It waits before the decision is made, so it must be woken.
    let approving = async { Ok(host.runs().approve(nonce, "ann").await?) };
    let (turn, _) = tokio::try_join!(next(&lead), approving)?;
    let input = turn.input();
    judge.holds(
        "the notice names the call",
        input.contains(r#"pay with {"sum":5} is approved"#),
        input,
    )?;
    judge.equal("the effects before the model calls again", world.fired(), 0)?;
    for _ in 0..2 {
        judge.control(
            "the call, and its replay",
            call_as(&turn, "new", "pay", sum(5)).await?,
            "done",
        )?;
    }
    judge.equal("the effects", world.fired(), 1)?;

    for input in [sum(5), sum(6)] {
        judge.refusal("a further call", world.call(&turn, "pay", input).await?, PENDING)?;
    }
    judge.equal("what those ask for", host.runs().pending_approvals(None).await?.items.len(), 2)?;
    judge.equal("the effects in the end", world.fired(), 1)?;
    Ok(host.shutdown().await?)
}

async fn denial_stands(judge: &Judge, world: World) -> Result<(), Stop> {
    let (host, lead) = start(&world).await?;
    world.call(&begin(&lead).await?, "pay", sum(5)).await?;
    host.runs().deny(only_pending(judge, &host).await?, "ann").await?;
    let turn = next(&lead).await?;
    judge.holds("the notice says so", turn.input().contains("is denied"), turn.input())?;
    judge.refusal("a repeat", world.call(&turn, "pay", sum(5)).await?, "approval_denied")?;
    judge.equal(
        "the approvals asked for",
        host.runs().pending_approvals(None).await?.items.len(),
        0,
    )?;

    world.clock.advance(APPROVAL_LIFETIME);
    judge.control("a repeat much later", world.call(&turn, "pay", sum(5)).await?, PENDING)?;
    judge.equal("the effects", world.fired(), 0)?;
    Ok(host.shutdown().await?)
}

async fn repeat_late(judge: &Judge, world: World) -> Result<(), Stop> {
    let (host, lead) = start(&world).await?;
    let turn = begin(&lead).await?;
    world.call(&turn, "pay", sum(5)).await?;
    host.runs().deny(only_pending(judge, &host).await?, "ann").await?;
    judge.control("a repeat", world.call(&turn, "pay", sum(5)).await?, "approval_denied")?;
    lead.run().cancel().await?;
    let late = world.call(&turn, "pay", sum(5)).await?;
    judge.refusal("one after the run was cancelled", late, "run_cancelled")?;
    world.clock.advance(DAY);
    let later = world.call(&turn, "pay", sum(5)).await?;
    judge.refusal("one after its turn expired too", later, "run_cancelled")?;
    Ok(host.shutdown().await?)
}

async fn told_once(judge: &Judge, world: World) -> Result<(), Stop> {
    let (host, lead) = start(&world).await?;
    let asker = join(&host, registration("session:asker")?).await?;
    world.call(&begin(&lead).await?, "pay", sum(5)).await?;
    asker.run().request_input("colour", json!("Which?")).await?;
    let nonce = only_pending(judge, &host).await?;
    host.shutdown().await?;

    // These tell nobody, like a host that dies just after the commit.
    let runs = world.runs_alone().await?;
    runs.approve(nonce, "ann").await?;
    runs.run(asker.run().id()).await?.provide_input("colour", json!("red")).await?;
    runs.shutdown().await?;

    let (host, lead) = start(&world).await?;
    let asker = join(&host, registration("session:asker")?).await?;
    let (turn, answered) = (next(&lead).await?, next(&asker).await?);
    judge.holds("the asker is told", answered.input().contains("colour"), answered.input())?;
    judge.equal("the notices for the lead", turn.input().matches("<agent-notice ").count(), 1)?;
    judge.equal("its call", world.call(&turn, "pay", sum(5)).await?, "done")?;
    answered.end().await?;
    host.shutdown().await?;

    let (host, lead) = start(&world).await?;
    // Notices come in order, so this one shows that the host has caught up.
    lead.run().request_input("last", json!("Done?")).await?;
    lead.run().provide_input("last", json!("yes")).await?;
    let turn = next(&lead).await?;
    judge.holds("only the new notice comes", !turn.input().contains("approved"), turn.input())?;
    turn.end().await?;
    judge.equal("what is left", lead.session().peek(Receive::new()).await?.is_empty(), true)?;
    Ok(host.shutdown().await?)
}

async fn start(world: &World) -> Result<(Host, Member), Stop> {
    let host = world.start(&["direct"]).await?;
    let lead = join(&host, registration("session:lead")?).await?;
    Ok((host, lead))
}

async fn next(member: &Member) -> Result<Turn, Stop> {
    Ok(member.next_turn(Budget::unlimited()).await?)
}

async fn only_pending(judge: &Judge, host: &Host) -> Result<Nonce, Stop> {
    let pending = host.runs().pending_approvals(None).await?.items;
    judge.equal("the approvals asked for", pending.len(), 1)?;
    Ok(pending[0].nonce)
}

fn sum(amount: u32) -> Value {
    json!({"sum": amount})
}
