//! A run, its events, its tools and its checkpoint.

use serde_json::{Value, json};

use crate::{
    Case, Stop,
    lifecycle::{
        Request, Response, State, Step,
        effects::result,
        stage::{Stage, ask, case, fetch, work},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("run.create", "A run is created and can be read back.", create)
            .restates("lifecycle-1"),
        case("run.events", "Lifecycle events stream in order from any cursor.", events)
            .restates("lifecycle-2"),
        case("run.tool", "A tool's operation runs once and its result returns.", tool)
            .restates("lifecycle-3"),
        case("run.checkpoint", "A checkpoint loads as it was saved.", checkpoint)
            .restates("lifecycle-4"),
    ]
}

async fn create(s: &Stage<'_>) -> Result<(), Stop> {
    let play = s.start("a").await?.create("r", &[work("one")]).await?;
    let mut other = s.start("b").await?;
    s.judge.control("its state, read elsewhere", other.read(&play).await?.state, State::Running)?;
    s.has_fired("of a run that was only created", &play, &[])?;
    let unknown = other.ask(Request::Read { run: "never-created".into() }).await?;
    s.judge.holds("an unknown run is refused", matches!(unknown, Response::Refused(_)), unknown)
}

async fn events(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let play = node.create("r", &[work("one"), ask("which"), work("two")]).await?;
    let after = |cursor| Request::Events { run: play.id(), after: cursor };
    node.advance(&play).await?;
    let early = fetch!(node, after(None), Events);
    node.reply(&play, "that one").await?;
    let all = fetch!(node, after(None), Events);

    let mut states: Vec<_> = all.iter().map(|event| event.state).collect();
    states.dedup();
    let expected = [State::Running, State::AwaitingInput, State::Running, State::Completed];
    s.judge.equal("the states that the events pass through", states, expected)?;
    s.judge.equal("the events that were read earlier", all.get(..early.len()), Some(&early[..]))?;
    for (index, event) in all.iter().enumerate() {
        let rest = fetch!(node, after(Some(event.cursor.clone())), Events);
        s.judge.equal("the events after a cursor", &rest[..], &all[index + 1..])?;
    }
    Ok(())
}

async fn tool(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let input = json!({"text": "é\u{0}\"", "n": 9_007_199_254_740_993_u64});
    let play = node.create("r", &[Step::Work { step: "one".into(), input: input.clone() }]).await?;
    let view = node.advance(&play).await?;
    s.judge.equal("the result", view.results.get("one"), Some(&result(1)))?;
    s.judge.equal("the state", view.state, State::Completed)?;
    node.advance(&play).await?;
    let inputs: Vec<_> = s.counter.firings("r").into_iter().map(|firing| firing.input).collect();
    s.judge.equal("what the tool was called with, over two advances", inputs, [input])
}

async fn checkpoint(s: &Stage<'_>) -> Result<(), Stop> {
    let mut node = s.start("a").await?;
    let first = json!({"notes": "línea\r\n\u{0}😀", "count": 9_007_199_254_740_993_u64});
    let second = json!({"transcript": "word ".repeat(50_000)});
    let save = |state: &Value| Step::Save { state: state.clone() };
    let play = node.create("r", &[save(&first), ask("one"), save(&second), ask("two")]).await?;
    let load = || Request::Checkpoint { run: play.id() };
    s.judge.equal("the checkpoint before a save", fetch!(node, load(), Checkpoint), Value::Null)?;
    node.advance(&play).await?;
    s.judge.equal("the first checkpoint", fetch!(node, load(), Checkpoint), first)?;
    node.reply(&play, "go on").await?;
    let loaded = fetch!(s.start("b").await?, load(), Checkpoint);
    let length = loaded.to_string().len();
    s.judge.holds("the second checkpoint loads whole elsewhere", loaded == second, length)
}
