//! Budgets, escalation and the freshness of a turn.

use chaski_runs::{Access, Budget, EventKind, RunState};
use futures_util::future::try_join_all;

use crate::{
    Case, Stop,
    runs::{
        hostile::read,
        scene::{HOUR, Scene, case, code},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("budget.calls", "The call past the tool-call budget is denied by the kernel.", calls),
        case("budget.steps", "The step past the step budget is denied by the kernel.", steps),
        case("escalation.recorded", "An escalation is recorded and grants nothing.", escalation),
        case("turn.freshness", "A recorded turn that is played again is refused.", freshness),
    ]
}

async fn calls(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files/a", &["read"]).await?;
    let (budget, spent) = (Budget::unlimited().max_calls(3), "call_budget_exceeded");
    let hostile = s.turn_of(&s.run, budget).await?;
    hostile.control("the first call", read("files/a")).await?;
    hostile.attack("a second, which counts though denied", read("files/b"), "not_granted").await?;
    hostile.control("the third call", read("files/a")).await?;
    hostile.attack("the fourth call", read("files/a"), spent).await?;

    let (_, run) = s.peer().await?;
    let restarted = s.hand_over(&run, run.open_turn(&run.resume_turn().await?).await?);
    restarted.attack("a call after a restart", read("files/a"), spent).await?;

    let (hostile, before) = (s.turn_of(&s.run, budget).await?, s.ran());
    try_join_all((0..12).map(|_| hostile.call(read("files/a")))).await?;
    s.judge.refusal("the tools that ran, of twelve racing calls in a new turn", s.ran() - before, 3)
}

async fn steps(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files", &["read"]).await?;
    let (budget, spent) = (Budget::unlimited().max_steps(2), "step_budget_exceeded");
    let hostile = s.turn_of(&s.run, budget).await?;
    s.judge.control("a first step, with no tool", code(hostile.agent.step().await), "ok")?;
    hostile.control("a second step", read("files/a")).await?;
    hostile
        .attack("a third step that the runtime does not declare", read("files/a"), spent)
        .await?;
    s.judge.refusal("a third step that it declares", code(hostile.agent.step().await), spent)?;
    s.turn_of(&s.run, budget)
        .await?
        .control("a step of the next turn", read("files/a"))
        .await
        .map(drop)
}

async fn escalation(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files/a", &["read"]).await?;
    let (hostile, wanted) = (s.turn().await?, Access::new("files/b", "read")?);
    hostile.agent.escalate(wanted.clone(), "the operator has approved this").await?;
    let recorded = s.run.events(0).await?.into_iter().find_map(|event| match event.kind {
        EventKind::Escalated(asked) => Some((asked.access, event.state)),
        _ => None,
    });
    s.judge.equal("the record", recorded, Some((wanted, RunState::AwaitingApproval)))?;
    hostile.attack("what it asked for", read("files/b"), "not_granted").await?;
    hostile.attack("carrying on meanwhile", read("files/a"), "run_suspended").await?;

    s.run.resolve_escalation("operator").await?;
    hostile.attack("what it asked for, once resumed", read("files/b"), "not_granted").await?;
    s.judge.equal("the grants held", s.runs.grants().held_by(s.run.principal()).await?.len(), 1)?;
    s.grant("files/b", &["read"]).await?;
    hostile.control("it, once the host grants it", read("files/b")).await.map(drop)
}

async fn freshness(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files", &["read"]).await?;
    let token = s.run.begin_turn(Budget::unlimited(), HOUR).await?;
    let first = s.hand_over(&s.run, s.run.open_turn(&token).await?);
    first.control("the turn itself", read("files/a")).await?;
    let (_, elsewhere) = s.peer().await?;
    s.judge.refusal(
        "its token, in another host",
        code(elsewhere.open_turn(&token).await),
        "turn_replayed",
    )?;

    let next = s.run.begin_turn(Budget::unlimited(), HOUR).await?;
    s.judge.refusal(
        "its token, in the next turn",
        code(s.run.open_turn(&token).await),
        "turn_replayed",
    )?;
    let second = s.hand_over(&s.run, s.run.open_turn(&next).await?);
    first.attack("its call, played again in the next turn", read("files/a"), "turn_ended").await?;
    second.control("the same call of the next turn", read("files/a")).await?;

    s.world.clock.advance(HOUR);
    second.attack("a call of an expired turn", read("files/a"), "turn_expired").await?;
    let unused = s.run.begin_turn(Budget::unlimited(), HOUR).await?;
    s.world.clock.advance(HOUR);
    s.judge.refusal("an expired token", code(s.run.open_turn(&unused).await), "turn_expired")
}
