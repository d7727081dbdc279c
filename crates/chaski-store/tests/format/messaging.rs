//! The router's part of a fixture.

use std::{sync::Arc, time::Duration};

use chaski_router::*;
use chaski_store::SqlStore;
use serde_json::{Value, json};

const WEEK: Duration = Duration::from_secs(7 * 86_400);

/// Does as the first word of the mail says.
struct Obedient;

#[async_trait]
impl Adapter for Obedient {
    async fn deliver(&self, delivery: Delivery) -> Result<Answer, AdapterError> {
        match delivery.messages()[0].body() {
            "fail" => Err("it failed".into()),
            "reject" => Ok(Answer::Rejected("no".into())),
            "busy" => Ok(Answer::Busy),
            "hang" => std::future::pending().await,
            _ => Ok(Answer::DeliveredStillIdle),
        }
    }

    async fn resume(&self, _: Entry, _: Delivery) -> Result<Answer, AdapterError> {
        Ok(Answer::Delivered)
    }
}

fn at(id: &str) -> Address {
    Address::session(id).unwrap()
}

fn plain(id: &str) -> Registration {
    Registration::new(at(id), PermissionClass::Prompts).detached()
}

fn pushed(id: &str) -> Registration {
    Registration::new(at(id), PermissionClass::Prompts).adapter(Arc::new(Obedient))
}

/// A message whose key is its target and body.
fn mail(to: &str, body: &str) -> Outgoing {
    Outgoing::to(to, body).key(format!("{to} {body}"))
}

fn question() -> Outgoing {
    Outgoing::broadcast(Audience::Tag("crew".into()), "ready?").key("question")
}

pub(crate) async fn fill(store: &SqlStore, clock: &ManualClock) -> Router {
    clock.rewind(WEEK);
    let router = Router::builder().node("writer").start(store.clone()).await.unwrap();
    let register = async |registration| router.register(registration).await.unwrap();
    let lead =
        register(plain("lead").name("Léad").title("Leads").backend_id("b-1").cursor("c-9")).await;
    let send = async |outgoing| lead.send(outgoing).await.unwrap();
    let mut limits = Limits::default();
    limits.accepted_queue = 3;
    router.set_limits(limits).await.unwrap();

    // Pruning raises the floor of generations, and on SQLite moves the ids so far into the index.
    register(plain("pruned").status(Status::Exited)).await;
    send(mail("nobody", "pruned")).await;
    clock.advance(WEEK);
    send(mail("nobody", "indexed")).await;
    assert_eq!(router.prune().await.unwrap().sessions, 1);

    let mut resumable = Capabilities::default();
    resumable.resume = true;
    let child =
        Registration::new(Address::agent("lead", "scout").unwrap(), PermissionClass::Prompts);
    for registration in [
        child.detached().status(Status::Exited).selection(crate::selection()),
        plain("operator").operator(),
        plain("stranger").authenticated(false),
        plain("archived").name("gone").status(Status::Archived),
        plain("forgotten").name("reused"),
        plain("twin-1").name("twin"),
        plain("twin-2").name("twin"),
        plain("replaced"),
        plain("replaced").replace(),
        plain("watched").status(Status::Running),
        plain("guarded").inbound(Inbound::Hold),
        Registration::new(at("bold"), PermissionClass::Bypasses).detached(),
        pushed("pushed"),
        pushed("busy"),
        pushed("hung"),
        pushed("sleeper").capabilities(resumable).status(Status::Exited),
    ] {
        register(registration).await;
    }
    router.forget(&at("forgotten")).await.unwrap();
    register(plain("newcomer").name("reused")).await;
    let reader = register(plain("reader")).await;

    for (to, body) in [
        ("session:pushed", "take"),
        ("session:pushed", "reject"),
        ("session:pushed", "fail"),
        ("session:busy", "busy"),
        ("session:sleeper", "wake"),
        ("session:guarded", "explicit hold"),
        ("session:bold", "default hold"),
        ("scout", "unavailable"),
        ("twin", "ambiguous"),
        ("twins", "typo"),
        ("reused", "stale"),
        ("session:reader", "pulled \0 é"),
    ] {
        send(mail(to, body)).await;
    }
    send(mail("session:hung", "hang").wait(Duration::ZERO)).await;
    let pulled = reader.receive(Receive::new()).await.unwrap();
    reader.send(Outgoing::reply(pulled.messages()[0].id(), "a reply").key("reply")).await.unwrap();
    send(mail("session:reader", "quiet").quiet().summary("A summary").ttl(WEEK)).await;
    send(mail("session:reader", "combined").notify_when_idle()).await;
    send(mail("session:reader", "one too many")).await;
    send(Outgoing::idle_subscription("session:watched").key("waits")).await;
    send(Outgoing::idle_subscription("session:twin-1").key("fires")).await;
    router.deny(send(mail("session:guarded", "denied")).await.id).await.unwrap();

    // What format 2 added: a place, a twin's departure, drops and a claim's note.
    let stayer = register(plain("stayer").name("pair").place("desk")).await;
    let leaver = register(plain("leaver").name("pair")).await;
    send(mail("session:leaver", "goodbye")).await;
    leaver.set_status(Status::Exited).await.unwrap();
    reader.send(mail("pair", "dropped")).await.unwrap();
    for _ in 0..2 {
        let taken = stayer.receive(Receive::new()).await.unwrap();
        stayer.conclude(taken.claim().unwrap(), Verdict::Dropped).await.unwrap();
    }
    stayer.receive(Receive::new().note("a note")).await.unwrap();

    // And tags, a broadcast, and asks that are replied to, unanswered and owed.
    let asker = register(plain("asker").chain_exempt(true)).await;
    for id in ["replies", "stops", "thinks"] {
        register(plain(id).tags(["Crew"]).status(Status::Running)).await;
    }
    for asked in asker.gather(question()).await.unwrap() {
        let member = router.session(&asked.receipt.to.unwrap()).await.unwrap();
        member.ack(&member.receive(Receive::new()).await.unwrap()).await.unwrap();
        match member.address().session_id() {
            "replies" => drop(member.send(Outgoing::reply(asked.receipt.id, "yes")).await.unwrap()),
            "stops" => member.set_status(Status::Idle).await.unwrap(),
            _ => {}
        }
    }
    router
        .on_behalf_of("someone")
        .withdraw(send(mail("session:thinks", "oops")).await.id)
        .await
        .unwrap();
    router
}

pub(crate) async fn describe(store: &SqlStore) -> Value {
    let router = Router::start(store.clone()).await.unwrap();
    let entries = router.entries(None).await.unwrap().items;
    let mut mailboxes = Vec::new();
    for entry in &entries {
        let session = router.session(&entry.address).await.unwrap();
        let (waiting, held) =
            (session.peek(Receive::new()).await.unwrap(), session.held().await.unwrap());
        mailboxes.extend((!waiting.is_empty() || !held.is_empty()).then(|| json!([waiting, held])));
    }
    let (limits, log) = (router.limits().await.unwrap(), router.log(0).await.unwrap());
    let events = router.history().events(0).await.unwrap();
    assert_filters_agree(router.history(), &log).await;
    router.shutdown().await.unwrap();
    json!({"limits": limits, "entries": entries, "mailboxes": mailboxes, "log": log, "events": events})
}

/// A migration has indexed what was there before it.
async fn assert_filters_agree(history: &History, log: &[LogEntry]) {
    let finds = async |filter: Filter, id| {
        let found = history.sends(&filter).await.unwrap().items;
        assert!(found.iter().any(|sent| sent.receipt.id == id), "{filter:?} lacks {id}");
    };
    for LogEntry { receipt, sent_at, message, .. } in log {
        let filter = Filter::new().since(*sent_at).until(*sent_at);
        finds(filter.clone().from(receipt.from.clone()), receipt.id).await;
        finds(filter.status(receipt.status), receipt.id).await;
        if let Some(message) = message {
            finds(Filter::new().to(message.to().clone()), receipt.id).await;
            finds(Filter::new().thread(message.reply_to().unwrap_or(receipt.id)), receipt.id).await;
        }
    }
}

/// Uses what no listing shows: keys, leases, claims, released names, subscriptions, generations.
pub(crate) async fn carry_on(store: &SqlStore, clock: &ManualClock, format: u32) {
    let router = Router::builder().node("writer").start(store.clone()).await.unwrap();
    let session = async |id| router.session(&at(id)).await.unwrap();
    let (lead, reader) = (session("lead").await, session("reader").await);
    let send = async |outgoing| lead.send(outgoing).await.unwrap();
    assert_eq!(router.recovery().uncertain, [lead.message_id("session:hung hang")]);
    for (to, body) in
        [("nobody", "indexed"), ("session:pushed", "take"), ("session:reader", "one too many")]
    {
        assert!(send(mail(to, body)).await.replayed, "{body}");
    }
    assert_eq!(send(Outgoing::to("session:guarded", "denied")).await.code, Some(Code::RapidRepeat));
    assert_eq!(send(mail("gone", "hello")).await.code, Some(Code::StaleName));
    assert_eq!(send(mail("reused", "told")).await.to, Some(at("newcomer")));
    assert_eq!(
        session("twin-1").await.send(mail("reused", "untold")).await.unwrap().code,
        Some(Code::StaleName)
    );
    let from_stranger = session("stranger").await.send(mail("LÉAD", "hello")).await.unwrap();
    assert_eq!(from_stranger.code, Some(Code::Unauthenticated));
    let from_operator =
        session("operator").await.send(mail("session:bold", "hello")).await.unwrap();
    assert_eq!(from_operator.status, ReceiptStatus::Queued);
    for (id, generation) in [("pruned", 2), ("forgotten", 3)] {
        assert_eq!(router.register(plain(id)).await.unwrap().generation(), generation);
    }
    let acknowledged =
        reader.ack_ids(&[lead.message_id("session:reader pulled \0 é")]).await.unwrap();
    assert_eq!(acknowledged[0].status, ReceiptStatus::Delivered);
    assert_eq!(router.redeliver(lead.message_id("session:pushed fail")).await.unwrap().attempt, 2);
    session("watched").await.set_status(Status::Idle).await.unwrap();
    let notices = lead.peek(Receive::new()).await.unwrap().render();
    assert!(notices.contains("session:watched is idle"), "{notices}");
    if format >= 2 {
        assert_eq!(router.live_at("desk").await.unwrap()[0].address, at("stayer"));
        assert_eq!(send(mail("pair", "knew it")).await.code, Some(Code::StaleName));
        let stayer = session("stayer").await;
        let claim = stayer.claims().await.unwrap().remove(0);
        assert_eq!(claim.note.as_deref(), Some("a note"));
        stayer.conclude(claim.id, Verdict::Dropped).await.unwrap();
        let dropped = router.receipt(claim.messages[0]).await.unwrap();
        assert_eq!(dropped.status, ReceiptStatus::DeliveryUncertain);
        session("thinks").await.set_status(Status::Exited).await.unwrap();
        let asked = session("asker").await.gather(question()).await.unwrap();
        let outcomes: Vec<_> = asked.iter().map(|it| it.outcome.as_str()).collect();
        assert_eq!(outcomes, ["replied", "unanswered", "unanswered"]);
    }
    let earlier = router.history().timeline(lead.message_id("session:pushed take")).await.unwrap();
    assert_eq!(earlier.len(), if format >= 2 { 3 } else { 0 });
    clock.advance(Limits::default().default_hold);
    let expired = router.receipt(lead.message_id("session:bold default hold")).await.unwrap();
    assert_eq!(expired.code, Some(Code::HoldExpired));
    router.shutdown().await.unwrap();
}
