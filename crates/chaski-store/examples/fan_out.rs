//! Fan-out and gather: a lead asks every reviewer at once, collects the replies, and takes the
//! question back from one that never came for it.
//! Run it with `cargo run -p chaski-store --example fan_out`.

use std::time::Duration;

use chaski_router::{
    Address, AskOutcome, Audience, Code, Outgoing, PermissionClass, Receive, Registration, Router,
    Session,
};
use chaski_store::SqlStore;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

async fn join(router: &Router, name: &str, tags: &[&str]) -> Result<Session> {
    let registration = Registration::new(Address::session(name)?, PermissionClass::Prompts);
    Ok(router.register(registration.name(name).tags(tags.iter().copied())).await?)
}

/// Answers one question.
async fn review(reviewer: Session, verdict: &str) -> Result<()> {
    let mail = reviewer.receive(Receive::new().wait(Duration::from_secs(60))).await?;
    let question = mail.messages().first().ok_or("no question came")?.id();
    reviewer.ack(&mail).await?;
    reviewer.send(Outgoing::reply(question, verdict).key(question.to_string())).await?;
    Ok(())
}

/// Gives one line for each reviewer.
async fn fan_out() -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let router = Router::start(SqlStore::open(folder.path().join("review.db")).await?).await?;
    let lead = join(&router, "lead", &[]).await?;
    let reviews = [
        tokio::spawn(review(join(&router, "security", &["reviewers"]).await?, "no findings")),
        tokio::spawn(review(join(&router, "style", &["reviewers"]).await?, "rename `tmp`")),
    ];
    join(&router, "absent", &["reviewers"]).await?;

    // One commit queues a question for each holder of the tag. With no wait, it returns at once.
    let reviewers = Audience::Tag("reviewers".into());
    let question = Outgoing::broadcast(reviewers, "review patch 7").key("patch-7");
    println!("asked {} reviewers", lead.gather(question.clone()).await?.len());
    for review in reviews {
        review.await??;
    }

    // Under the same key nothing is sent again, so a lead that had restarted would do just this.
    let mut lines = Vec::new();
    for asked in lead.gather(question.wait(Duration::from_millis(200))).await? {
        let result = match (asked.outcome, &asked.reply) {
            (_, Some(reply)) => reply.body().to_owned(),
            (AskOutcome::Waiting, _) => match lead.withdraw(asked.receipt.id).await?.code {
                Some(Code::Withdrawn) => "withdrawn".to_owned(),
                _ => "it has the question, and its reply will come as mail".to_owned(),
            },
            (outcome, _) => outcome.to_string(),
        };
        lines.push(format!("{}: {result}", asked.receipt.to.ok_or("nobody has the tag")?));
    }
    router.shutdown().await?;
    Ok(lines)
}

#[tokio::main]
async fn main() -> Result<()> {
    println!("{}", fan_out().await?.join("\n"));
    Ok(())
}

#[tokio::test]
async fn two_reply_and_the_third_question_is_withdrawn() {
    let expected = [
        "session:security: no findings",
        "session:style: rename `tmp`",
        "session:absent: withdrawn",
    ];
    assert_eq!(fan_out().await.unwrap(), expected);
}
