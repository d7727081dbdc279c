//! From a parsed command line to the code that carries it out.

pub(crate) mod backup;
pub(crate) mod directory;
mod history;
pub(crate) mod inbox;
pub(crate) mod limits;
pub(crate) mod runs;
pub(crate) mod select;
pub(crate) mod send;
pub(crate) mod undecided;

use clap::CommandFactory;

use crate::{
    args::{Arguments, Command, Id, Messaging},
    context::Context,
    doctor,
    failure::{Exit, Result},
    hook, mcp,
    output::Output,
};

pub(crate) async fn run(Arguments { command, options }: Arguments, out: &Output) -> Result {
    match command {
        Command::Messaging(command) => {
            let context = Context::open(&options).await?;
            let result = messaging(command, &context, out).await;
            context.close().await;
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

async fn messaging(command: Messaging, context: &Context, out: &Output) -> Result {
    match command {
        Messaging::Register(register) => register.run(context, out).await,
        Messaging::Mark(mark) => mark.run(context, out).await,
        Messaging::Forget { id } => directory::forget(context, out, &id).await,
        Messaging::Ls => directory::list(context, out).await,
        Messaging::Send(send) => send.run(context, out).await,
        Messaging::Reply(reply) => reply.run(context, out).await,
        Messaging::Status(Id { id }) => send::report(out, &context.router.receipt(id).await?),
        Messaging::Show(Id { id }) => history::show(context, out, id).await,
        Messaging::Inbox(inbox) => inbox.run(context, out).await,
        Messaging::Ack { ids } => inbox::ack(context, out, &ids).await,
        Messaging::Notices(notices) => notices.run(context, out).await,
        Messaging::Held => undecided::held(context, out).await,
        Messaging::Release(Id { id }) => undecided::queued(out, &context.router.release(id).await?),
        Messaging::Deny(Id { id }) => undecided::ended(out, &context.router.deny(id).await?),
        Messaging::Uncertain => undecided::uncertain(context, out).await,
        Messaging::Redeliver(Id { id }) => {
            undecided::queued(out, &context.router.redeliver(id).await?)
        }
        Messaging::Settle(settle) => settle.run(context, out).await,
        Messaging::Log { follow } => history::log(context, out, follow).await,
        Messaging::Search { text, limit } => history::search(context, out, &text, limit).await,
        Messaging::Reindex => history::reindex(context, out).await,
        Messaging::Prune => history::prune(context, out).await,
        Messaging::Limits(limits) => limits.run(context, out).await,
    }
}
