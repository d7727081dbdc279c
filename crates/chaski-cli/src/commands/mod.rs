//! From a parsed command line to the code that carries it out.

mod attention;
pub(crate) mod backup;
pub(crate) mod conversation;
pub(crate) mod directory;
pub(crate) mod events;
mod history;
pub(crate) mod inbox;
pub(crate) mod limits;
pub(crate) mod log;
pub(crate) mod runs;
pub(crate) mod select;
pub(crate) mod send;
pub(crate) mod undecided;
pub(crate) mod worker;

use chaski_host::wire::Decision;
use clap::CommandFactory;

use crate::{
    args::{Arguments, Command, Id, Messaging, Reading},
    context::Context,
    doctor,
    failure::{Exit, Result},
    hook, mcp,
    output::Output,
    reader::Reader,
};

pub(crate) async fn run(Arguments { command, options }: Arguments, out: &Output) -> Result {
    match command {
        Command::Messaging(command) => {
            let context = Context::for_command(&options, only_reads(&command)).await?;
            let result = messaging(command, &context, out).await;
            context.close().await;
            result
        }
        Command::Reading(command) => {
            let reader = Reader::open(&options).await?;
            let result = reading(command, &reader, out).await;
            reader.history.close().await;
            result
        }
        Command::Select(select) => select.run(out),
        Command::Runs(command) => command.run(&options, out).await,
        Command::Mcp => Ok(mcp::serve(&options).await),
        Command::Hook { agent, wake: false } => Ok(hook::answer(agent, &options, out).await),
        Command::Hook { agent, wake: true } => Ok(hook::wait(agent, &options).await),
        Command::Setup(setup) => setup.run(&options, out),
        Command::Backup { path } => backup::backup(&options, out, &path).await,
        Command::Restore(restore) => restore.run(&options, out).await,
        Command::Doctor => doctor::run(&options, out).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "chaski", &mut script);
            out.stream(&String::from_utf8_lossy(&script)).map(|_| Exit::Done)
        }
    }
}

fn only_reads(command: &Messaging) -> bool {
    match command {
        Messaging::Limits(limits) => limits.only_reads(),
        _ => matches!(command, Messaging::Ls | Messaging::Status(_) | Messaging::Held),
    }
}

async fn messaging(command: Messaging, context: &Context, out: &Output) -> Result {
    let decide = async |Id { id }, decision| undecided::decide(context, out, &id, decision).await;
    match command {
        Messaging::Register(register) => register.run(context, out).await,
        Messaging::Mark(mark) => mark.run(context, out).await,
        Messaging::Forget { id } => directory::forget(context, out, &id).await,
        Messaging::Ls => directory::list(context, out).await,
        Messaging::Send(send) => send.run(context, out).await,
        Messaging::Reply(reply) => reply.run(context, out).await,
        Messaging::Ask(ask) => ask.run(context, out).await,
        Messaging::Broadcast(broadcast) => broadcast.run(context, out).await,
        Messaging::Withdraw(Id { id }) => conversation::withdraw(context, out, &id).await,
        Messaging::Status(status) => status.run(context, out).await,
        Messaging::Worker(worker) => worker.run(context, out).await,
        Messaging::Inbox(inbox) => inbox.run(context, out).await,
        Messaging::Ack { ids } => inbox::ack(context, out, &ids).await,
        Messaging::Notices(notices) => notices.run(context, out).await,
        Messaging::Held => undecided::held(context, out).await,
        Messaging::Release(id) => decide(id, Decision::Release).await,
        Messaging::Deny(id) => decide(id, Decision::Deny).await,
        Messaging::Resend(id) => decide(id, Decision::Resend).await,
        Messaging::Redeliver(id) => decide(id, Decision::Redeliver).await,
        Messaging::Settle(settle) => settle.run(context, out).await,
        Messaging::Prune => history::prune(context, out).await,
        Messaging::Limits(limits) => limits.run(context, out).await,
    }
}

async fn reading(command: Reading, reader: &Reader, out: &Output) -> Result {
    match command {
        Reading::Attention => attention::run(reader, out).await,
        Reading::Uncertain => log::uncertain(reader, out).await,
        Reading::Log(log) => log.run(reader, out).await,
        Reading::Show(Id { id }) => history::show(reader, out, &id).await,
        Reading::Events(events) => events.run(reader, out).await,
        Reading::Search { text, limit } => history::search(reader, out, &text, limit).await,
        Reading::Reindex => history::reindex(reader, out).await,
    }
}
