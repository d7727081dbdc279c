//! The service's own rules, on a store in memory.

use chaski_host::{Caller, Error, ErrorCode, Host, Service, wire::*};
use chaski_router::{Address, MemoryStore, MessageId, Outgoing, PermissionClass, Router, Status};

fn at(text: &str) -> Address {
    text.parse().unwrap()
}

async fn join(host: &Host, session: &str) -> SessionInfo {
    let request = Register::new(at(session), PermissionClass::Prompts);
    host.register(&Caller::Agents, request).await.unwrap()
}

async fn host() -> Host {
    let host = Host::new(Router::start(MemoryStore::new()).await.unwrap());
    for session in ["session:a", "agent:a:child", "session:b"] {
        join(&host, session).await;
    }
    host
}

async fn send(host: &Host, body: &str) -> MessageId {
    host.operator().await.unwrap().send(Outgoing::to("session:a", body)).await.unwrap().id
}

fn look(session: Address) -> Look {
    Look { session, waking_only: false, longest_frame: 200, wait_ms: 0 }
}

/// For each method, whether `caller` is refused when it names `session`.
async fn refusals(host: &Host, caller: &Caller, session: &str) -> String {
    fn refused<T>(result: Result<T, Error>) -> char {
        if result.is_err_and(|error| error.code == ErrorCode::Refused) { 'n' } else { 'y' }
    }
    let (it, id) = (|| at(session), "0".repeat(32).parse().unwrap());
    let seen = host.find(&Caller::Operator, Find::Address(it())).await.unwrap().remove(0);
    let note = NewNote { session: it(), claim: 1, old: "a".into(), new: "b".into() };
    let end = Conclusion { session: it(), claim: None, messages: vec![], verdict: Verdict::Unseen };
    let call = ToolCall { session: it(), name: "ListAgents".into(), arguments: Default::default() };
    let draft = || Draft::new(it(), "k", "hello");
    let all = || Broadcast { audience: Audience::Tag("nobody".into()), draft: draft() };
    String::from_iter([
        refused(host.find(caller, Find::Address(it())).await),
        ' ',
        refused(host.update(caller, Change::to(&seen)).await),
        refused(host.register(caller, Register::new(it(), PermissionClass::Prompts)).await),
        refused(host.reset_chain(caller, OfSession { session: it() }).await),
        refused(host.new_holds(caller, OfSession { session: it() }).await),
        ' ',
        refused(host.mailbox(caller, look(it())).await),
        refused(host.message(caller, OfMessage { session: it(), id }).await),
        refused(host.claim(caller, Take { session: it(), ids: vec![id], note: "n".into() }).await),
        refused(host.replace_note(caller, note).await),
        refused(host.conclude(caller, end).await),
        refused(host.call_tool(caller, call).await),
        refused(host.ask(caller, Ask { to: "nobody".into(), draft: draft() }).await),
        refused(host.broadcast(caller, all()).await),
        refused(host.gather(caller, all()).await),
        refused(host.withdraw(caller, Withdraw { session: it(), id }).await),
        ' ',
        refused(host.events(caller, EventQuery::default()).await),
        refused(host.sends(caller, SendQuery::default()).await),
        refused(host.attention(caller).await),
        refused(host.decide(caller, Decide { id, decision: Decision::Resend }).await),
    ])
}

#[tokio::test]
async fn each_caller_may_do_just_what_the_table_says() {
    let host = host().await;
    let (a, child) = (Caller::Session(at("session:a")), Caller::Session(at("agent:a:child")));
    for (caller, session, expected) in [
        (&Caller::Operator, "session:operator", "y yyyy yyyyyyyyyy yyyy"),
        (&Caller::Agents, "session:a", "y yyyy yyyyyyyyyy nnnn"),
        (&Caller::Agents, "session:operator", "y nnnn nnnnnnnnnn nnnn"),
        (&a, "session:a", "n nnnn yyyyyyyyyy nnnn"),
        (&a, "agent:a:child", "n nnnn yyyyyyyyyy nnnn"),
        (&a, "session:b", "n nnnn nnnnnnnnnn nnnn"),
        (&child, "session:a", "n nnnn nnnnnnnnnn nnnn"),
    ] {
        assert_eq!(refusals(&host, caller, session).await, expected, "{caller:?} on {session}");
    }
}

#[tokio::test]
async fn a_claim_takes_all_or_nothing() {
    let host = host().await;
    let ids = [send(&host, "short").await, send(&host, &"long".repeat(50)).await];
    let take = |ids: &[MessageId]| {
        let request = Take { session: at("session:a"), ids: ids.into(), note: "mine".into() };
        host.claim(&Caller::Agents, request)
    };
    let claim = take(&ids[..1]).await.unwrap().unwrap();
    assert_eq!(take(&ids).await.unwrap(), None);
    let Mailbox { waiting, claims, .. } =
        host.mailbox(&Caller::Agents, look(at("session:a"))).await.unwrap();
    assert_eq!((waiting.len(), waiting[0].id, &waiting[0].frame), (1, ids[1], &None));
    assert_eq!((claims.len(), claims[0].id, claims[0].note.as_deref()), (1, claim, Some("mine")));
}

#[tokio::test]
async fn a_change_needs_the_entry_as_it_is_and_never_takes_the_operators_name() {
    let host = host().await;
    let (stale, fresh) = (join(&host, "session:a").await, join(&host, "session:a").await);
    let update = |seen, name: &str| {
        let mut change = Change::to(seen);
        (change.status, change.name) = (Some(Status::Exited), Some(name.into()));
        host.update(&Caller::Agents, change)
    };
    assert_eq!(update(&stale, "lead").await, Ok(None));
    assert_eq!(update(&fresh, "@ Operator").await.unwrap_err().code, ErrorCode::BadInput);
    assert_eq!(update(&fresh, "lead").await.unwrap().unwrap().status, Status::Exited);
}

#[tokio::test]
async fn a_decision_names_its_caller_and_can_be_left_to_the_operator() {
    let host = host().await;
    let operator = host.operator().await.unwrap();
    let mut holding = Register::new(at("session:a"), PermissionClass::Prompts);
    holding.inbound = Some(chaski_router::Inbound::Hold);
    host.register(&Caller::Agents, holding).await.unwrap();
    let (one, two) = (send(&host, "one").await, send(&host, "two").await);
    let release =
        async |caller, id| host.decide(caller, Decide { id, decision: Decision::Release }).await;
    let a = Caller::Session(at("session:a"));
    release(&a, one).await.unwrap();

    let mut limits = operator.router().limits().await.unwrap();
    limits.only_operator_decides = true;
    operator.router().set_limits(limits).await.unwrap();
    for caller in [&a, &Caller::Agents] {
        assert_eq!(release(caller, two).await.unwrap_err().code, ErrorCode::Refused);
    }
    release(&Caller::Operator, two).await.unwrap();

    let reader = Host::read_only(operator.router().history().clone());
    for (id, by) in [(one, "session:a"), (two, "session:operator")] {
        let mut query = EventQuery::default();
        query.message = Some(id);
        let events = reader.events(&Caller::Operator, query).await.unwrap().items;
        assert_eq!(Vec::from_iter(events.iter().map(|it| it.by.as_deref())), [None, Some(by)]);
    }
    assert_eq!(reader.operator().await.unwrap_err().code, ErrorCode::ReadOnly);
}
