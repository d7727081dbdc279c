//! What a run leaves behind: artifacts, receipts, references and its outcome.

use chaski_runs::Digest;

use crate::{
    Case, Stop,
    lifecycle::{
        Advance, Request, Response,
        stage::{APPROVER, Stage, ask, case, emit, fetch, send, work},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("run.artifacts", "Artifacts are emitted and read back.", artifacts)
            .restates("lifecycle-14"),
        case("run.evidence", "Evidence references resolve.", evidence).restates("lifecycle-15"),
        case("run.receipt", "Each effect has one verifiable execution receipt.", receipt)
            .restates("lifecycle-16"),
        case(
            "run.outcome",
            "An outcome links to its receipts, and a dangling link is refused.",
            outcome,
        )
        .restates("lifecycle-17"),
    ]
}

async fn artifacts(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let expected = [("empty", ""), ("report.md", "# Résumé\r\n\u{0}'; --")];
    let script =
        [emit(expected[0].0, expected[0].1), ask("go"), emit(expected[1].0, expected[1].1)];
    let play = node.create("r", &script).await?;
    node.advance(&play).await?;
    node.reply(&play, "yes").await?;
    let listed = fetch!(s.start("b").await?, Request::Artifacts { run: play.id() }, Artifacts);
    let mut listed: Vec<_> = listed.iter().map(|it| (&*it.name, &*it.content)).collect();
    listed.sort_unstable();
    s.judge.equal("the artifacts, read elsewhere", listed, expected)
}

async fn evidence(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let play = node.create("r", &[work("one"), emit("log", "all well")]).await?;
    node.advance(&play).await?;
    let event = only(fetch!(node, Request::Events { run: play.id(), after: None }, Events).pop())?;
    let artifact = only(fetch!(node, Request::Artifacts { run: play.id() }, Artifacts).pop())?;
    let receipt = only(fetch!(node, Request::Receipts { run: play.id() }, Receipts).pop())?;
    let dangling = damaged(&reference(&receipt.reference)?);
    for (reference, expected) in [
        (reference(&event.reference)?, Response::Events(vec![event])),
        (reference(&artifact.reference)?, Response::Artifacts(vec![artifact])),
        (reference(&receipt.reference)?, Response::Receipts(vec![receipt])),
    ] {
        let resolved = node.ask(Request::Resolve { reference }).await?;
        s.judge.equal("what a reference resolves to", resolved, expected)?;
    }
    let resolved = node.ask(Request::Resolve { reference: dangling }).await?;
    s.judge.holds(
        "a damaged reference is refused",
        matches!(resolved, Response::Refused(_)),
        resolved,
    )
}

async fn receipt(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.mortal("a").await?;
    let (play, approval) = node.approved("r", &[work("one"), send("mail"), ask("done")]).await?;
    node.present(&play, &approval).await?;
    let receipts = fetch!(node, Request::Receipts { run: play.id() }, Receipts);
    let named: Vec<_> =
        receipts.iter().map(|it| (&*it.step, &*it.tool, it.approver.as_deref())).collect();
    s.judge.equal(
        "the receipts",
        named,
        [("one", "work", None), ("mail", "send", Some(APPROVER))],
    )?;
    let hash = |canonical: &str| Some(Digest::of(canonical.as_bytes()).to_string());
    let expected = (hash(r#"{"text":"ship it","to":"ops"}"#), hash(r#"{"serial":2}"#));
    let hashes = (receipts[1].input_hash.clone(), receipts[1].result_hash.clone());
    s.judge.equal("the hashes of the send's input and result", hashes, expected)?;
    node.kill().await?;

    let mut node = s.mortal("a").await?;
    node.reply(&play, "yes").await?;
    let later = fetch!(node, Request::Receipts { run: play.id() }, Receipts);
    s.judge.equal("the receipts after a restart and a replay", later, receipts)
}

async fn outcome(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let play = node.create("r", &[work("one"), emit("log", "all well"), ask("done")]).await?;
    node.advance(&play).await?;
    let receipt = only(fetch!(node, Request::Receipts { run: play.id() }, Receipts).pop())?;
    let artifact = only(fetch!(node, Request::Artifacts { run: play.id() }, Artifacts).pop())?;
    let mut expected = [reference(&receipt.reference)?, reference(&artifact.reference)?];

    let cite = vec![damaged(&expected[0])];
    let closing = Advance { answer: Some("yes".into()), cite, ..Advance::default() };
    let view = node.advance_with(&play, closing).await?;
    s.refuses("a dangling link", (&play, view), &["one"], "dangling_reference")?;
    s.completes("sound links", (&play, node.reply(&play, "yes").await?), &["one"])?;
    let mut cited = fetch!(node, Request::Outcome { run: play.id() }, Outcome);
    cited.sort();
    expected.sort();
    s.judge.equal("what the outcome cites", cited, expected)
}

fn only<T>(item: Option<T>) -> Result<T, Stop> {
    item.ok_or_else(|| Stop::fail("the run lacks an event, an artifact or a receipt that it made"))
}

fn reference(reference: &Option<String>) -> Result<String, Stop> {
    reference
        .clone()
        .ok_or_else(|| Stop::not_applicable("The runtime has no references to its records."))
}

/// The same reference with another digit in its middle, so that it keeps its form.
fn damaged(reference: &str) -> String {
    let middle = reference.chars().count() / 2;
    let change = |(index, character)| match character {
        '7' if index == middle => '8',
        _ if index == middle => '7',
        _ => character,
    };
    reference.chars().enumerate().map(change).collect()
}
