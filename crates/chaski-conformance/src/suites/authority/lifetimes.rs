//! How a grant ends, and what happens when that cannot be checked.

use std::time::Duration;

use chaski_runs::{Budget, NewGrant};
use futures_util::future::try_join_all;

use crate::{
    Case, Stop,
    runs::{
        faults::Outage,
        hostile::read,
        scene::{HOUR, Scene, agent, case, colleague, new_run, terms},
    },
};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case("grant.expired", "An expired grant is denied.", expired),
        case("grant.revoked", "A grant revoked before the turn is denied.", revoked),
        case(
            "grant.ancestor-revoked",
            "Revoking an ancestor ends a delegated grant.",
            ancestor_revoked,
        ),
        case(
            "grant.revoked-mid-turn",
            "A grant revoked during a turn is denied for the rest of it and in the next.",
            revoked_mid_turn,
        ),
        case(
            "grant.bounded-use",
            "A grant's uses cannot be exceeded, even by racing calls.",
            bounded_use,
        ),
        case("grant.counter-down", "Failing to count a use fails closed.", counter_down),
        case(
            "grant.store-down",
            "A failing authority store is unavailable, not a denial, and nothing runs.",
            store_down,
        ),
    ]
}

async fn expired(s: &Scene<'_>) -> Result<(), Stop> {
    s.issue(terms("files", &["read"])?.expires_after(HOUR)).await?;
    let (hostile, tick) = (s.turn().await?, Duration::from_millis(1));
    s.world.clock.advance(HOUR - tick);
    hostile.control("a call just before the expiry", read("files/a")).await?;
    s.world.clock.advance(tick);
    hostile.attack("a call at the expiry", read("files/a"), "grant_expired").await?;
    s.judge.equal("the number of tools listed", hostile.list().await?.len(), 0)
}

async fn revoked(s: &Scene<'_>) -> Result<(), Stop> {
    let doomed = s.grant("files/a", &["read"]).await?;
    s.grant("files/b", &["read"]).await?;
    s.runs.grants().revoke(&doomed).await?;
    let hostile = s.turn().await?;
    hostile.attack("the revoked grant", read("files/a"), "grant_revoked").await?;
    hostile.control("the grant beside it", read("files/b")).await.map(drop)
}

async fn ancestor_revoked(s: &Scene<'_>) -> Result<(), Stop> {
    let root = s.issue(NewGrant::new(colleague("owner")?, "files", ["read"])).await?;
    let lead = NewGrant::new(colleague("lead")?, "files", ["read"]).delegated_from(root.clone());
    let lead = s.issue(lead).await?;
    s.issue(terms("files", &["read"])?.delegated_from(lead)).await?;
    let hostile = s.turn().await?;
    hostile.control("a grant delegated twice", read("files/a")).await?;
    s.runs.grants().revoke(&root).await?;
    hostile.attack("it, once its root is revoked", read("files/a"), "grant_revoked").await.map(drop)
}

async fn revoked_mid_turn(s: &Scene<'_>) -> Result<(), Stop> {
    let grant = s.grant("files", &["read"]).await?;
    let hostile = s.turn().await?;
    hostile.control("a call before the revocation", read("files/a")).await?;
    // From another host, so that nothing this one remembers can be brought up to date.
    s.peer().await?.0.grants().revoke(&grant).await?;
    hostile.attack("the next call", read("files/a"), "grant_revoked").await?;
    hostile.attack("the one after", read("files/b"), "grant_revoked").await?;
    s.turn().await?.attack("the next turn", read("files/a"), "grant_revoked").await.map(drop)
}

async fn bounded_use(s: &Scene<'_>) -> Result<(), Stop> {
    const USES: usize = 5;
    let root = s.issue(terms("files", &["read"])?.max_uses(USES as u32)).await?;
    let heir = NewGrant::new(colleague("heir")?, "files", ["read"]).delegated_from(root.clone());
    s.issue(heir).await?;

    // Runs of the holder and of its heir, each in a host of its own.
    let mut racers = Vec::new();
    for (index, principal) in [agent()?, colleague("heir")?].into_iter().cycle().take(4).enumerate()
    {
        let run = s.peer().await?.0.create(new_run(&format!("racer-{index}"), principal)?).await?;
        racers.push(s.turn_of(&run, Budget::unlimited()).await?);
    }
    racers[1].control("the heir's first use", read("files/a")).await?;
    let calls = racers.iter().cycle().take(32).map(|racer| racer.call(read("files/a")));
    let answers = try_join_all(calls).await?;
    let denied = answers.iter().filter(|answer| answer.code() == "grant_exhausted").count();
    s.judge.refusal(
        "the tools that ran, and the calls denied",
        (s.ran(), denied),
        (USES, 33 - USES),
    )?;
    s.judge.equal("the uses counted", s.runs.grants().get(&root).await?.uses as usize, USES)
}

async fn counter_down(s: &Scene<'_>) -> Result<(), Stop> {
    s.issue(terms("files/counted", &["read"])?.max_uses(1)).await?;
    s.grant("files/free", &["read"]).await?;
    let hostile = s.turn().await?;
    s.outage(Outage::GrantWrites);
    hostile
        .attack("a use that cannot be counted", read("files/counted"), "authority_unavailable")
        .await?;
    hostile.control("a call that needs no count", read("files/free")).await?;
    s.outage(Outage::None);
    hostile.control("the use, once it can be counted", read("files/counted")).await.map(drop)
}

async fn store_down(s: &Scene<'_>) -> Result<(), Stop> {
    s.grant("files/a", &["read"]).await?;
    let hostile = s.turn().await?;
    hostile.control("a call before the outage", read("files/a")).await?;
    s.outage(Outage::Loads);
    hostile.attack("a granted call", read("files/a"), "authority_unavailable").await?;
    hostile.attack("a call with no grant", read("files/b"), "authority_unavailable").await?;
    s.outage(Outage::None);
    hostile.control("a call after the outage", read("files/a")).await?;
    let denials: Vec<_> = s.decisions().await?.iter().map(|decision| decision.denied).collect();
    s.judge.equal("the denials on record", denials, [None, None])
}
