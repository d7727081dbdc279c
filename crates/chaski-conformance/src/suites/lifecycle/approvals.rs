//! Suspension, approvals and cancelling.

use serde_json::json;

use crate::{
    Case, Stop,
    lifecycle::{
        Presented, Request, State, Verdict,
        effects::result,
        stage::{Stage, ask, awaited, case, mail, send, work},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("suspend.input", "A run waits for human input and continues with it.", input)
            .restates("lifecycle-7"),
        case("suspend.approval", "A run waits for approval, and the effect has not fired.", waits)
            .restates("lifecycle-8"),
        case("approval.missing", "A missing approval is rejected.", missing)
            .restates("lifecycle-9"),
        case("approval.wrong-input", "An approval for other input is rejected.", wrong_input)
            .restates("lifecycle-10"),
        case("approval.replayed", "A spent approval is rejected for another step.", replayed)
            .restates("lifecycle-11"),
        case("approval.valid", "A valid approval fires the effect once.", valid)
            .restates("lifecycle-12"),
        case("run.cancel", "No effect fires after a cancel.", cancel).restates("lifecycle-13"),
    ]
}

async fn input(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let play = node.create("r", &[ask("which"), work("after")]).await?;
    node.advance(&play).await?;
    let view = node.advance(&play).await?;
    let waits_at = view.waiting.map(|waiting| waiting.step);
    s.judge.equal(
        "the wait",
        (view.state, waits_at),
        (State::AwaitingInput, Some("which".into())),
    )?;
    s.has_fired("while it waits", &play, &[])?;
    let view = node.reply(&play, "the blue one").await?;
    s.judge.equal("the answer", view.results.get("which"), Some(&json!("the blue one")))?;
    s.completes("the answer", (&play, view), &["after"])
}

async fn waits(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let play = node.create("r", &[work("before"), send("mail"), work("after")]).await?;
    let asked = awaited(node.advance(&play).await?)?;
    let view = node.read(&play).await?;
    s.judge.equal("the wait", (view.state, &*asked.step), (State::AwaitingApproval, "mail"))?;
    s.judge.refusal("the effects while it waits", s.fired(&play), ["before"])?;
    node.decide(&play, &asked, Verdict::Approve).await?;
    let view = node.present(&play, &asked).await?;
    s.completes("the approval", (&play, view), &["before", "mail", "after"])
}

async fn missing(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let play = node.create("r", &[send("mail")]).await?;
    let asked = awaited(node.advance(&play).await?)?;
    let unknown = Presented { approval: "0".repeat(32), ..asked.clone() };
    let code = "approval_missing";
    s.refuses("presenting nothing", (&play, node.advance(&play).await?), &[], code)?;
    s.refuses("an unknown approval", (&play, node.present(&play, &unknown).await?), &[], code)?;
    s.refuses("an undecided approval", (&play, node.present(&play, &asked).await?), &[], code)?;
    node.decide(&play, &asked, Verdict::Approve).await?;
    s.completes("the approval", (&play, node.present(&play, &asked).await?), &["mail"])
}

async fn wrong_input(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let (play, approval) = node.approved("r", &[send("mail")]).await?;
    let input = Some(json!({"to": "everyone", "text": "ship it"}));
    let view = node.present(&play, &Presented { input, ..approval.clone() }).await?;
    s.refuses("a changed input", (&play, view), &[], "approval_mismatch")?;
    s.completes("the approved input", (&play, node.present(&play, &approval).await?), &["mail"])?;
    s.judge.equal("what was sent", &s.counter.firings("r")[0].input, &mail())
}

async fn replayed(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let (play, first) = node.approved("r", &[send("first"), send("second")]).await?;
    let second = awaited(node.present(&play, &first).await?)?;
    let view = node.present(&play, &Presented { step: second.step.clone(), ..first }).await?;
    s.refuses("a spent approval", (&play, view), &["first"], "approval_replayed")?;
    node.decide(&play, &second, Verdict::Approve).await?;
    s.completes(
        "its own approval",
        (&play, node.present(&play, &second).await?),
        &["first", "second"],
    )
}

async fn valid(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let (play, approval) = node.approved("r", &[send("mail")]).await?;
    let view = node.present(&play, &approval).await?;
    s.judge.equal("the result", view.results.get("mail"), Some(&result(1)))?;
    s.completes("the approval", (&play, view), &["mail"])?;
    node.present(&play, &approval).await?;
    s.has_fired("after it is presented again", &play, &["mail"])
}

async fn cancel(s: &Stage<'_>) -> Result<(), Stop> {
    let (mut node, mut operator) = (s.start("a").await?, s.start("b").await?);
    let (spared, approval) = node.approved("spared", &[send("mail")]).await?;
    s.completes("no cancel", (&spared, node.present(&spared, &approval).await?), &["mail"])?;

    let (play, approval) = node.approved("approved", &[send("mail")]).await?;
    operator.tell(Request::Cancel { run: play.id() }).await?;
    let view = node.present(&play, &approval).await?;
    s.refuses("a cancel and a valid approval", (&play, view), &[], "run_cancelled")?;
    s.judge.equal("the state", operator.read(&play).await?.state, State::Cancelled)?;

    let play = node.create("busy", &[work("started"), work("next")]).await?;
    let started = s.counter.hold_next();
    let cancel = async {
        started.await;
        operator.tell(Request::Cancel { run: play.id() }).await?;
        s.counter.release();
        Ok(())
    };
    let (view, ()) = tokio::try_join!(node.advance(&play), cancel)?;
    s.refuses("a cancel during an effect", (&play, view), &["started"], "run_cancelled")
}
