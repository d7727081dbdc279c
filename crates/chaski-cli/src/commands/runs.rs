//! `runs`, `approvals`, `approve`, `reject`, `resume` and `verify`.

use chaski_runs::{Approval, Code, Error, Nonce, Page, RunId, RunInfo, Runs};
use clap::Subcommand;

use crate::{
    args::Options,
    context::Context,
    failure::{Exit, Failure, Result},
    output::{Output, text},
};

const HEADINGS: [&str; 6] = ["RUN", "SESSION", "STATE", "UPDATED", "RECEIPTS", "UNSETTLED"];

#[derive(Subcommand)]
pub(crate) enum RunCommand {
    /// List the runs that a host keeps in this store, live ones first
    Runs,
    /// List the approvals that wait for a decision, each with its whole input
    Approvals,
    /// Approve one call of a tool, with exactly the input that `approvals` shows
    Approve {
        /// The approval's nonce
        nonce: Nonce,
    },
    /// Turn an approval down; its run goes on, and the call is refused
    Reject {
        /// The approval's nonce
        nonce: Nonce,
    },
    /// Let a run that a restore stopped go on; what it did after the backup may be done again
    Resume {
        /// The run's id
        run: RunId,
    },
    /// Check that none of a run's execution receipts was edited or removed
    Verify {
        /// The run's id
        run: RunId,
    },
}

impl RunCommand {
    pub(crate) async fn run(self, options: &Options, out: &Output) -> Result {
        let only_reads = matches!(self, Self::Runs | Self::Approvals | Self::Verify { .. });
        let context = Context::for_command(options, only_reads).await?;
        let runs = Runs::start(context.opened.store.clone()).await?;
        let result = self.act(&context, &runs, out).await;
        let _ = runs.shutdown().await;
        context.close().await;
        result
    }

    async fn act(self, context: &Context, runs: &Runs, out: &Output) -> Result {
        if matches!(self, Self::Approve { .. } | Self::Reject { .. } | Self::Resume { .. }) {
            context.check_may_decide().await?;
        }
        match self {
            Self::Runs => {
                let mut found = all(async |after| runs.live_runs(after).await).await?;
                found.extend(all(async |after| runs.finished_runs(after).await).await?);
                out.print(&found, |found| table(found))
            }
            Self::Approvals => {
                let pending = all(async |after| runs.pending_approvals(after).await).await?;
                out.print(&pending, |pending| match &pending[..] {
                    [] => "No approval waits.\n".to_owned(),
                    _ => pending.iter().map(approval).collect::<Vec<_>>().join("\n"),
                })
            }
            Self::Approve { nonce } => {
                let approver = context.caller().await?;
                out.print(&runs.approve(nonce, approver.address().as_str()).await?, approval)
            }
            Self::Reject { nonce } => {
                let approver = context.caller().await?;
                out.print(&runs.deny(nonce, approver.address().as_str()).await?, approval)
            }
            Self::Resume { run } => {
                let operator = context.caller().await?;
                let info = runs.resume(&run, operator.address().as_str()).await?;
                out.print(&info, |info| table(std::slice::from_ref(info)))
            }
            Self::Verify { run } => out.print(&runs.run(&run).await?.verify().await?, |info| {
                text::fields([
                    ("run", Some(info.id.to_string())),
                    ("verified", Some(format!("{} receipt(s)", info.receipts))),
                    ("last hash", info.last_receipt.map(|hash| hash.to_string())),
                ])
            }),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let exit = match (error.store_error(), error.code()) {
            (Some(store), _) => return store.clone().into(),
            (None, Code::NotFound | Code::InvalidInput | Code::ApprovalMissing) => Exit::BadInput,
            (None, _) => Exit::Refused,
        };
        Self { code: Some(error.code().as_str()), ..Self::new(exit, error) }
    }
}

async fn all<T>(
    page: impl AsyncFn(Option<&str>) -> std::result::Result<Page<T>, Error>,
) -> Result<Vec<T>> {
    collect(page, |_| true, usize::MAX).await
}

/// Reads pages until they end, or it has `enough` of the items that are listed.
pub(super) async fn collect<T>(
    page: impl AsyncFn(Option<&str>) -> std::result::Result<Page<T>, Error>,
    is_listed: impl Fn(&T) -> bool,
    enough: usize,
) -> Result<Vec<T>> {
    let (mut items, mut after) = (Vec::new(), None);
    loop {
        let page = page(after.as_deref()).await?;
        items.extend(page.items.into_iter().filter(&is_listed));
        after = page.next;
        if after.is_none() || items.len() >= enough {
            return Ok(items);
        }
    }
}

pub(super) fn table(runs: &[RunInfo]) -> String {
    text::table(HEADINGS, runs.iter().map(row), "No runs.")
}

fn row(run: &RunInfo) -> [String; 6] {
    [
        run.id.to_string(),
        run.session.to_string(),
        if run.restored { "stopped by a restore".into() } else { run.state.to_string() },
        text::time(run.updated_at),
        run.receipts.to_string(),
        run.unsettled.join(" "),
    ]
}

/// The input is never shortened: it is what the person approves.
fn approval(approval: &Approval) -> String {
    let heading = text::fields([
        ("nonce", Some(approval.nonce.to_string())),
        ("status", Some(approval.status.to_string())),
        ("by", approval.approver.clone()),
        ("run", Some(format!("{} of {}", approval.run, approval.session))),
        ("step", Some(approval.step.clone())),
        ("tool", Some(approval.tool.clone())),
        ("until", Some(text::time(approval.expires_at))),
    ]);
    format!("{heading}\n{}", text::block(&format!("{:#}", approval.input), "    "))
}
