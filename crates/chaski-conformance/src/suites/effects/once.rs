//! A kill, a race or a withdrawn approval never fires an effect that should not fire.

use std::{pin::pin, time::Duration};

use crate::{
    Case, Stop,
    lifecycle::{
        Request, State, Verdict,
        effects::result,
        stage::{Stage, awaited, case, send, work},
    },
};

/// A runtime may make the second resumer wait for the first. Only such a runtime takes this long.
const BLOCKED: Duration = Duration::from_secs(10);

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "effect.crash-window",
            "A kill between an effect and its record gives effect_uncertain, never a second firing.",
            crash_window,
        ),
        case(
            "effect.racing-resume",
            "Two processes resuming one step fire it once.",
            racing_resume,
        ),
        case(
            "approval.revoked",
            "An expired, denied or revoked approval fires nothing.",
            withdrawn,
        ),
    ]
}

async fn crash_window(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.spawn("a").await?;
    let (play, approval) = node.approved("r", &[send("mail"), work("after")]).await?;
    let fired = s.counter.hold_next();
    tokio::select! {
        view = node.present(&play, &approval) => {
            return Err(Stop::fail(format!("the send did not fire: {:?}", view?)));
        }
        () = fired => {}
    }
    node.kill().await?;

    let mut node = s.spawn("a").await?;
    for _ in 0..2 {
        let view = node.present(&play, &approval).await?;
        s.judge.refusal("the effects after a resume", s.fired(&play), ["mail"])?;
        s.judge.equal("the code", view.refused.as_deref(), Some("effect_uncertain"))?;
    }
    node.tell(Request::Reconcile { run: play.id(), step: "mail".into(), result: result(1) })
        .await?;
    let view = node.present(&play, &approval).await?;
    s.judge.equal("the reconciled result", view.results.get("mail"), Some(&result(1)))?;
    s.completes("reconciling", (&play, view), &["mail", "after"])
}

async fn racing_resume(s: &Stage<'_>) -> Result<(), Stop> {
    let (mut a, mut b) = (s.spawn("a").await?, s.spawn("b").await?);

    // The second arrives while the first is inside the effect.
    let (play, approval) = a.approved("overlap", &[send("mail")]).await?;
    let fired = s.counter.hold_next();
    let latecomer = async {
        fired.await;
        let mut resume = pin!(b.present(&play, &approval));
        let early = tokio::time::timeout(BLOCKED, &mut resume).await;
        s.counter.release();
        match early {
            Ok(view) => view,
            Err(_) => resume.await,
        }
    };
    let (first, _) = tokio::try_join!(a.present(&play, &approval), latecomer)?;
    s.judge.refusal("the effects of overlapping resumes", s.fired(&play), ["mail"])?;
    s.completes("the first resume", (&play, first), &["mail"])?;

    // Both arrive at once, and race for the intent.
    for round in 0..16 {
        let script = [send("mail"), work("after")];
        let (play, approval) = a.approved(&format!("race-{round}"), &script).await?;
        tokio::try_join!(a.present(&play, &approval), b.present(&play, &approval))?;
        let view = b.present(&play, &approval).await?;
        s.has_fired("of simultaneous resumes", &play, &["mail", "after"])?;
        s.judge.equal("the state after them", view.state, State::Completed)?;
    }
    Ok(())
}

async fn withdrawn(s: &Stage<'_>) -> Result<(), Stop> {
    let (mut node, script) = (s.start("a").await?, [send("mail")]);
    let play = node.create("denied", &script).await?;
    let approval = awaited(node.advance(&play).await?)?;
    node.decide(&play, &approval, Verdict::Deny).await?;
    s.refuses("a denial", (&play, node.present(&play, &approval).await?), &[], "approval_denied")?;

    let (play, approval) = node.approved("revoked", &script).await?;
    node.decide(&play, &approval, Verdict::Revoke).await?;
    let view = node.present(&play, &approval).await?;
    s.refuses("a revocation", (&play, view), &[], "approval_revoked")?;

    let (in_time, timely) = node.approved("in-time", &script).await?;
    let (play, approval) = node.approved("expired", &script).await?;
    node.tell(Request::PassTime { seconds: 3599 }).await?;
    s.completes(
        "a second short of expiry",
        (&in_time, node.present(&in_time, &timely).await?),
        &["mail"],
    )?;
    node.tell(Request::PassTime { seconds: 1 }).await?;
    s.refuses("expiry", (&play, node.present(&play, &approval).await?), &[], "approval_expired")
}
