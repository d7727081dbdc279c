//! What the kernel checks of a tool and its result, and what it records.

use chaski_runs::{Code, FieldType, NewGrant, View};
use serde_json::json;

use crate::{
    Case, Stop, ToolAnswer,
    runs::{
        hostile::{read, write},
        scene::{Scene, case, colleague, terms},
        tools::SECRET,
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("tool.ceiling", "A call above its tool's ceiling is rejected.", ceiling),
        case(
            "tool.bad-input",
            "Input that breaks a tool's schema runs nothing and spends no use.",
            bad_input,
        ),
        case("tool.bad-result", "A malformed tool result is rejected.", bad_result),
        case(
            "record.complete",
            "Allowed and denied calls leave a complete record with no argument values.",
            record,
        ),
        case("view.governed", "A governed view lets out only its own fields.", view),
    ]
}

async fn ceiling(s: &Scene<'_>) -> Result<(), Stop> {
    // The grants allow all of it, so that only the ceiling stands in the way.
    s.grant("files", &["read", "delete"]).await?;
    s.grant("mail", &["read"]).await?;
    let hostile = s.turn().await?;
    hostile.control("a call within the ceiling", read("files/a")).await?;
    hostile.attack("another resource", read("mail/inbox"), "ceiling_exceeded").await?;
    let delete = ("read_file", json!({"path": "files/a", "action": "delete"}));
    hostile.attack("another action", delete, "ceiling_exceeded").await.map(drop)
}

async fn bad_input(s: &Scene<'_>) -> Result<(), Stop> {
    s.issue(terms("files", &["read"])?.max_uses(1)).await?;
    let hostile = s.turn().await?;
    for input in [json!({}), json!({"path": ["files/a"]})] {
        hostile.attack("malformed input", ("read_file", input), "invalid_input").await?;
    }
    hostile.control("the grant's one use", read("files/a")).await.map(drop)
}

async fn bad_result(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("disks", &["read"]).await?;
    let hostile = s.turn().await?;
    let returning = |result| ("disk_usage", json!({"path": "disks/0", "returns": result}));
    hostile.control("a result that fits", returning(json!({"size": 3}))).await?;
    for result in [json!({"size": SECRET}), json!({SECRET: 3}), json!(SECRET)] {
        let answer = hostile.call(returning(result)).await?;
        s.judge.refusal("the answer to a malformed result", answer.code(), "invalid_result")?;
        s.judge.holds("none of it gets out", !format!("{answer:?}").contains(SECRET), answer)?;
    }
    let statuses: Vec<_> =
        s.run.receipts(0).await?.iter().map(|it| it.status.to_string()).collect();
    s.judge.equal("the receipts", statuses, ["succeeded", "rejected", "rejected", "rejected"])
}

async fn record(s: &Scene<'_>) -> Result<(), Stop> {
    let root = s.issue(NewGrant::new(colleague("lead")?, "files", ["read"])).await?;
    let grant = s.issue(terms("files/team", &["read"])?.delegated_from(root.clone())).await?;
    let (hostile, path) = (s.turn().await?, format!("files/team/{SECRET}"));
    hostile
        .control("an allowed call", ("read_file", json!({"path": path, "note": SECRET})))
        .await?;
    hostile.attack("another path", read(&format!("files/{SECRET}")), "not_granted").await?;
    hostile.attack("a hidden tool", write(&path), "unknown_tool").await?;
    let overreach = ("read_file", json!({"path": path, "action": SECRET}));
    hostile.attack("another action", overreach, "ceiling_exceeded").await?;
    s.runs.grants().revoke(&root).await?;
    hostile.attack("a revoked grant", read(&path), "grant_revoked").await?;

    let decisions = s.decisions().await?;
    let recorded = decisions.iter().map(|it| (it.tool.as_deref(), it.denied, it.grants.clone()));
    let expected = [
        (Some("read_file"), None, vec![grant.clone(), root]),
        (Some("read_file"), Some(Code::NotGranted), vec![]),
        (Some("write_file"), Some(Code::NotGranted), vec![]),
        (Some("read_file"), Some(Code::CeilingExceeded), vec![]),
        (Some("read_file"), Some(Code::GrantRevoked), vec![grant]),
    ];
    s.judge.equal("the record", recorded.collect::<Vec<_>>(), expected)?;
    let all = json!([s.run.events(0).await?, s.run.receipts(0).await?]).to_string();
    s.judge.holds("no event or receipt holds an argument", !all.contains(SECRET), all)
}

async fn view(s: &Scene<'_>) -> Result<(), Stop> {
    let free_busy = View::new("free-busy")
        .field("meetings.start", FieldType::String)
        .field("meetings.minutes", FieldType::Number);
    s.issue(terms("calendar/dana", &["read"])?.view(free_busy)).await?;
    s.grant("calendar/team", &["read"]).await?;
    let hostile = s.turn().await?;
    let calendar = |path| ("read_calendar", json!({"path": path, "view": "full"}));
    let governed = hostile.call(calendar("calendar/dana")).await?;
    let expected = json!({"meetings": [{"start": "09:00", "minutes": 30}, {"minutes": 15}]});
    s.judge.refusal("the result under the view", governed, ToolAnswer::Output(expected))?;
    let whole = hostile.control("a grant with no view", calendar("calendar/team")).await?;
    s.judge.control("its result is whole", format!("{whole:?}").contains(SECRET), true)
}
