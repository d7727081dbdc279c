//! Reading sends, with filters and without the lock.

use chaski_router::{
    Filter, History, Inbound, MessageId, Outgoing, ReceiptStatus, Receive, Sent, Status,
};
use futures_util::FutureExt;
use tokio::time::timeout;

use super::case;
use crate::{
    Case, Stop,
    messaging::{
        PATIENCE,
        agent::{bodies, outcome},
        scene::{Scene, address, named},
    },
    suites::support::{MINUTE, Outcome, SECOND, TICK, error_of, held_bodies},
};

/// Under these keys, the first generation of `session:lead` gets ids that share eight digits.
const TWIN_KEYS: [&str; 2] = ["k16043", "k33909"];

pub(super) fn cases() -> Vec<Case> {
    vec![
        case(
            "read.no-lock",
            "A read answers while a writer holds the lock, and a stalled reader holds up no writer.",
            no_lock,
        ),
        case(
            "read.filters",
            "Each filter and direction gives exactly the matching sends, in pages that are bounded \
             in bytes.",
            filters,
        ),
        case(
            "read.prefix",
            "Eight or more digits find a message's id, unless they could be another's.",
            prefix,
        ),
    ]
}

async fn no_lock(s: &mut Scene, history: &History) -> Outcome {
    let (lead, reader) = (s.agent("lead").await?, s.agent("reader").await?);
    let guarded = s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let (id, _) = (lead.say("reader", "queued").await?.id, lead.say("guarded", "held").await?);
    let (peer, position) = (s.peer("peer").await?, history.latest_position().await?);

    // This takes the lock on the whole store, and would end the queued message.
    let writer = peer.router.clone();
    let replacing = async move { writer.register(named("reader").replace()).await };
    let (resume, replacing) = peer.stall_writing(replacing).await?;
    let reads = async {
        Ok::<_, Stop>(vec![
            outcome(&s.router().receipt(id).await?),
            outcome(&s.router().wait(id, TICK).await?),
            bodies(reader.peek(Receive::new()).await?.messages()).concat(),
            outcome(&history.sent(id).await?.receipt),
            history.timeline(id).await?.iter().map(super::describe).collect(),
            held_bodies(&guarded).await?.concat(),
            format!("{} peers", lead.list().await?.len()),
            format!("{} pulled", lead.receive(Receive::new().wait(TICK)).await?.messages().len()),
            format!("{} entries", history.entries(None).await?.items.len()),
            format!("{} sends", history.sends(&Filter::new()).await?.items.len()),
            format!("{} unread", history.attention().await?.unread.len()),
            format!("{} events", history.events(position).await?.len()),
        ])
    };
    let answers = timeout(PATIENCE, reads).await.unwrap_or_else(|late| Err(late.into()));
    let counts = ["held", "2 peers", "0 pulled", "3 entries", "2 sends", "1 unread", "0 events"];
    let answers = answers.unwrap_or_else(|failure| vec![failure.to_string()]);
    s.lists("reads under the lock", answers, &[&["queued"; 5][..], &counts].concat())?;
    s.control("whether the writer has finished", replacing.is_finished(), false)?;
    drop(resume);
    replacing.await??;
    s.is("a read after its commit", &history.sent(id).await?.receipt, "refused/stale_generation")?;

    let (mut follower, everything) = (history.follow(0), Filter::new().with_bodies());
    follower.next().await?;
    let mut stalled = Box::pin(async { tokio::join!(history.sends(&everything), follower.next()) });
    s.control("whether the readers have finished", (&mut stalled).now_or_never().is_some(), false)?;
    let writes = async {
        s.agent("late").await?.set_status(Status::Running).await?;
        lead.say("late", "unhindered").await
    };
    s.is("a send beside stalled readers", &timeout(PATIENCE, writes).await??, "queued")?;
    s.equal("the stalled read", stalled.await.0?.items[0].body.as_deref(), Some("queued"))
}

/// Every page of `filter`.
async fn pages(history: &History, filter: Filter) -> Result<Vec<Vec<Sent>>, Stop> {
    let (mut pages, mut filter) = (Vec::new(), filter);
    loop {
        let page = history.sends(&filter).await?;
        pages.push(page.items);
        let Some(next) = page.next else { return Ok(pages) };
        filter = filter.after(next);
    }
}

async fn filters(s: &mut Scene, history: &History) -> Outcome {
    use ReceiptStatus::{Delivered, DeliveryUncertain, Held, NotFound, Queued, Refused};
    let (lead, worker) = (s.agent("lead").await?, s.agent("worker").await?);
    s.join(named("guarded").inbound(Inbound::Hold)).await?;
    let (start, mut ids) = (s.clock().now(), Vec::<MessageId>::new());
    for step in 0..10 {
        let (sender, outgoing) = match step {
            0 | 4 => (&lead, Outgoing::to("Worker", "task").summary("brief")),
            1 | 5 => (&worker, Outgoing::to("guarded", "guarded")),
            2 | 7 => (&worker, Outgoing::reply(ids[0], "answer")),
            3 => (&lead, Outgoing::to("nobody", "lost")),
            6 => (&lead, Outgoing::reply(ids[2], "thanks")),
            8 => (&lead, Outgoing::to("session:guarded", "denied")),
            _ => (&lead, Outgoing::to("worker", "unread")),
        };
        ids.push(sender.send(outgoing.allow_repeat()).await?.id);
        match step {
            0 | 6 => drop(worker.read().await?),
            2 => drop(lead.read().await?),
            4 => drop(worker.receive(Receive::new().ack_within(TICK)).await?),
            8 => drop(s.router().deny(ids[8]).await?),
            _ => {}
        }
        s.clock().advance(SECOND);
    }
    let (all, at) = (Filter::new, |second| start + SECOND * second);
    let (from_lead, to) = (|| all().from(lead.address().clone()), address);
    let table: [(Filter, &[usize]); 20] = [
        (all(), &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]),
        (all().since(at(7)), &[7, 8, 9]),
        (all().since(at(2) + TICK).until(at(5)), &[3, 4, 5]),
        (all().since(at(10)), &[]),
        (from_lead(), &[0, 3, 4, 6, 8, 9]),
        (all().to(to("session:guarded")), &[1, 5, 8]),
        (all().to(to("session:nobody")), &[]),
        (from_lead().to(to("session:worker")).until(at(6)), &[0, 4, 6]),
        (all().status(Queued), &[7, 9]),
        (all().status(Queued).to(to("session:lead")), &[7]),
        (all().status(Held), &[1, 5]),
        (all().status(Held).since(at(2)), &[5]),
        (all().status(Delivered), &[0, 2, 6]),
        (all().status(DeliveryUncertain), &[4]),
        (all().status(NotFound), &[3]),
        (from_lead().status(Refused), &[8]),
        (all().thread(ids[0]), &[0, 2, 6, 7]),
        (all().thread(ids[6]), &[0, 2, 6, 7]),
        (from_lead().thread(ids[7]).status(Delivered), &[0, 6]),
        (all().thread(ids[9]), &[9]),
    ];
    let step = |sent: &Sent| ids.iter().position(|id| *id == sent.receipt.id).unwrap_or(usize::MAX);
    for (filter, expected) in table {
        let forwards = pages(history, filter.clone()).await?.concat();
        s.equal(&format!("{filter:?}"), forwards.iter().map(step).collect::<Vec<_>>(), expected)?;
        let paged = pages(history, filter.clone().limit(2)).await?;
        s.holds("no page is over its limit", paged.iter().all(|page| page.len() <= 2), &paged)?;
        s.equal(&format!("{filter:?} in pages"), &paged.concat(), &forwards)?;
        let mut backwards = pages(history, filter.clone().newest_first().limit(2)).await?.concat();
        backwards.reverse();
        s.equal(&format!("{filter:?} backwards"), backwards, forwards)?;
    }
    let (sends, log) = (history.sends(&all()).await?.items, s.router().log(0).await?);
    let shown: Vec<_> = sends.iter().map(|it| (&it.receipt, it.sent_at)).collect();
    s.equal(
        "the receipts",
        shown,
        log.iter().map(|it| (&it.receipt, it.sent_at)).collect::<Vec<_>>(),
    )?;
    let Sent { target, summary, body_bytes, body, settled_at, .. } = &sends[0];
    let first = (target.as_deref(), summary.as_deref(), *body_bytes, body.is_some(), *settled_at);
    s.equal("the first send", first, (Some("Worker"), Some("brief"), 4, false, Some(start)))?;
    s.equal("what a reply answers", sends[6].reply_to, Some(ids[2]))?;
    s.control("a page of 1,000", error_of(history.sends(&all().limit(1000)).await), "ok")?;
    for senseless in [all().limit(0), all().limit(1001), all().since(at(2)).until(at(1))] {
        s.refusal(&format!("{senseless:?}"), error_of(history.sends(&senseless).await), "input")?;
    }

    s.clock().advance(MINUTE);
    let large = "\u{1f4e8}".repeat(400_000);
    for _ in 0..3 {
        lead.send(Outgoing::to("worker", &large).allow_repeat()).await?;
    }
    let sizes = async |filter: Filter| {
        let pages = pages(history, filter.since(s.clock().now())).await?;
        let whole =
            |page: &Vec<Sent>| page.iter().filter(|it| it.body.as_ref() == Some(&large)).count();
        Ok::<_, Stop>(pages.iter().map(|page| (page.len(), whole(page))).collect::<Vec<_>>())
    };
    s.equal("pages of large sends", sizes(all()).await?, [(3, 0)])?;
    s.equal("with their bodies", sizes(all().with_bodies()).await?, [(2, 2), (1, 1)])
}

async fn prefix(s: &mut Scene, history: &History) -> Outcome {
    let (lead, _) = (s.agent("lead").await?, s.agent("reader").await?);
    let [one, other] = TWIN_KEYS.map(|key| lead.message_id(key));
    let (text, other_text) = (one.to_string(), other.to_string());
    s.control("the digits that two ids share", &text[..8], &other_text[..8])?;
    s.equal("before any send", history.complete_id(&text[..8]).await?, None)?;
    lead.say_as(TWIN_KEYS[0], "reader", "one").await?;
    lead.say("reader", "unrelated").await?;
    s.equal("eight digits", history.complete_id(&text[..8]).await?, Some(one))?;
    lead.say_as(TWIN_KEYS[1], "nobody", "other").await?;
    for bad in [&text[..8], &text[..7], "", "not a hex id", &format!("{text}0")] {
        s.refusal(&format!("{bad:?}"), error_of(history.complete_id(bad).await), "input")?;
    }
    s.equal("more digits", history.complete_id(&text[..13]).await?, Some(one))?;
    s.equal("those of the other", history.complete_id(&other_text[..13]).await?, Some(other))
}
