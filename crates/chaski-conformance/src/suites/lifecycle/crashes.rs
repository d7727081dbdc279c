//! A run whose process dies.

use serde_json::json;

use crate::{
    Case, Stop,
    lifecycle::{
        Request, State, Step,
        effects::result,
        stage::{Stage, ask, awaited, case, fetch, send, work},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("run.sigkill", "A run survives a real SIGKILL.", sigkill).restates("lifecycle-5"),
        case(
            "effect.replay",
            "On resume an approved send replays its recorded result; two approvals of equal input \
             both fire.",
            replay,
        )
        .restates("lifecycle-5b"),
        case("run.recover", "A recovered run continues to its end.", recover)
            .restates("lifecycle-6"),
    ]
}

async fn sigkill(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.spawn("a").await?;
    let state = json!({"turn": 3});
    let script = [work("one"), Step::Save { state: state.clone() }, send("mail")];
    let play = node.create("r", &script).await?;
    let approval = awaited(node.advance(&play).await?)?;
    node.kill().await?;

    let mut node = s.spawn("a").await?;
    let view = node.read(&play).await?;
    s.judge.equal("the state after the kill", view.state, State::AwaitingApproval)?;
    s.judge.equal("the approval that it waits for", awaited(view)?, approval)?;
    let saved = fetch!(node, Request::Checkpoint { run: play.id() }, Checkpoint);
    s.judge.equal("its checkpoint", saved, state)?;
    s.has_fired("after the kill", &play, &["one"])
}

async fn replay(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.mortal("a").await?;
    let (play, first) = node.approved("r", &[send("first"), ask("more"), send("second")]).await?;
    node.present(&play, &first).await?;
    node.kill().await?;

    let mut node = s.mortal("a").await?;
    let view = node.reply(&play, "once more").await?;
    s.has_fired("after the resume", &play, &["first"])?;
    s.judge.equal("the replayed result", view.results.get("first"), Some(&result(1)))?;
    let second = node.approve(&play, view).await?;
    let view = node.present(&play, &second).await?;
    s.has_fired("after a second approval of the same input", &play, &["first", "second"])?;
    s.judge.equal("the second result", view.results.get("second"), Some(&result(2)))
}

async fn recover(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.mortal("a").await?;
    let play = node.create("r", &[work("one"), ask("first"), work("two"), ask("second")]).await?;
    node.advance(&play).await?;
    node.kill().await?;

    let mut node = s.mortal("a").await?;
    node.reply(&play, "left").await?;
    node.kill().await?;

    let view = s.mortal("b").await?.reply(&play, "right").await?;
    s.judge.equal("the state after two deaths", view.state, State::Completed)?;
    let expected = json!({"one": result(1), "first": "left", "two": result(2), "second": "right"});
    s.judge.equal("the results", json!(view.results), expected)?;
    s.has_fired("after two deaths", &play, &["one", "two"])
}
