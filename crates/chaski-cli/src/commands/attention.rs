//! `attention`: the mail, approvals, runs and effects that wait for someone.

use chaski_host::{Service, wire};
use chaski_runs::{Approval, Effect, Error, Page, RunInfo, RunState, Runs};
use serde::Serialize;

use super::runs;
use crate::{
    failure::Result,
    output::{Output, names::Names, text, views},
    reader::{READER, Reader},
};

/// As many as the lists of mail hold.
const MAX_LISTED: usize = 200;

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    mail: wire::Attention,
    approvals: Vec<Approval>,
    waiting_runs: Vec<RunInfo>,
    uncertain_effects: Vec<Effect>,
}

pub(super) async fn run(reader: &Reader, out: &Output) -> Result {
    let mail = reader.host.attention(READER).await?;
    let runs = Runs::start(reader.opened.store.clone()).await?;
    let report = with_runs(mail, &runs).await;
    let _ = runs.shutdown().await;
    let report = report?;
    let sends = lists(&report.mail).into_iter().flat_map(|(sends, _)| sends);
    let receivers = sends.filter_map(|sent| sent.receipt.to.as_ref());
    let names = Names::of(&reader.history, out, receivers).await?;
    out.print(&report, |report| view(report, &names))
}

async fn with_runs(mut mail: wire::Attention, runs: &Runs) -> Result<Report> {
    let waits = |run: &RunInfo| run.state != RunState::Running || run.restored;
    let more = &mut mail.has_more;
    Ok(Report {
        approvals: first(async |after| runs.pending_approvals(after).await, |_| true, more).await?,
        waiting_runs: first(async |after| runs.live_runs(after).await, waits, more).await?,
        uncertain_effects: first(async |it| runs.uncertain_effects(it).await, |_| true, more)
            .await?,
        mail,
    })
}

async fn first<T>(
    page: impl AsyncFn(Option<&str>) -> std::result::Result<Page<T>, Error>,
    is_listed: impl Fn(&T) -> bool,
    has_more: &mut bool,
) -> Result<Vec<T>> {
    let mut items = runs::collect(page, is_listed, MAX_LISTED + 1).await?;
    *has_more |= items.len() > MAX_LISTED;
    items.truncate(MAX_LISTED);
    Ok(items)
}

fn lists(mail: &wire::Attention) -> [(&Vec<wire::Sent>, &'static str); 5] {
    [
        (&mail.held, "Held: `chaski show ID`, then `chaski release ID` or `chaski deny ID`"),
        (&mail.expired_holds, "Holds that expired: `chaski resend ID`"),
        (&mail.uncertain, "Uncertain: `chaski settle ID delivered|lost` or `chaski redeliver ID`"),
        (&mail.unanswered, "Asks whose receiver stopped without a reply: ask again"),
        (&mail.unread, "Unread: see that the receiver runs, or `chaski withdraw ID`"),
    ]
}

fn view(report: &Report, names: &Names) -> String {
    let mut sections = Vec::new();
    let mut add = |is_empty: bool, title: &str, table: String| {
        sections.extend((!is_empty).then(|| format!("{title}\n{table}")));
    };
    for (sends, title) in lists(&report.mail) {
        let rows = sends.iter().map(|sent| views::send(sent, names));
        let headings = ["SENT", "ID", "FROM", "TO", "STATUS", "SUMMARY"];
        add(sends.is_empty(), title, text::table(headings, rows, ""));
    }
    let approval = |it: &Approval| {
        [it.nonce.to_string(), it.run.to_string(), it.tool.clone(), text::time(it.expires_at)]
    };
    add(
        report.approvals.is_empty(),
        "Approvals: `chaski approvals`, then `chaski approve NONCE` or `chaski reject NONCE`",
        text::table(["NONCE", "RUN", "TOOL", "UNTIL"], report.approvals.iter().map(approval), ""),
    );
    let waiting = &report.waiting_runs;
    add(waiting.is_empty(), "Runs that wait", runs::table(waiting));
    let effect = |it: &Effect| {
        [it.run.to_string(), it.step.clone(), it.tool.clone(), text::time(it.started_at)]
    };
    let effects = &report.uncertain_effects;
    add(
        effects.is_empty(),
        "Effects that may or may not have happened: find out, and have their host reconcile them",
        text::table(["RUN", "STEP", "TOOL", "STARTED"], effects.iter().map(effect), ""),
    );
    add(!report.mail.has_more, "A list was cut short at 200.", String::new());
    if sections.is_empty() { "Nothing needs attention.\n".into() } else { sections.join("\n") }
}
