//! A model is its provider-qualified key, never its raw id.

use chaski_selection::{Rule, Selection};

use super::world::{GONE, PROVIDERS, TWINS, World, admitting, changing, code};
use crate::{Case, Judge, Stop};

pub(super) fn cases() -> Vec<Case> {
    [
        Case::new(
            "identity.distinct",
            "One raw id behind several providers gives distinct identities.",
            distinct,
        ),
        Case::new(
            "identity.credentials",
            "Each row is admitted by its own provider's credential only.",
            credentials,
        ),
        Case::new(
            "identity.continuation",
            "One raw id is decided by different rules under different providers.",
            continuation,
        ),
        Case::new(
            "identity.resume",
            "A record never resumes onto its twin behind another provider.",
            resume,
        ),
        Case::new("identity.children", "Two children on one raw id stay two records.", children),
    ]
    .map(|case| case.restates("WS17-17"))
    .into()
}

async fn distinct(judge: &Judge, world: World) -> Result<(), Stop> {
    let selector = admitting(&PROVIDERS)?;
    for (provider, id) in
        [("direct", "large"), ("cloud", "large"), ("bazaar", "large"), ("bazaar", "direct/large")]
    {
        let key = format!("{provider}/{id}");
        let record = world.select(&selector, code().key(&key))?;
        let identity = (record.key().as_str(), record.provider(), record.key().model_id());
        judge.equal("the identity on the record", identity, (&*key, provider, id))?;
    }
    Ok(())
}

async fn credentials(judge: &Judge, world: World) -> Result<(), Stop> {
    for provider in TWINS {
        let request = code().key(format!("{provider}/large"));
        let own = world.select(&admitting(&[provider])?, request.clone());
        let reference = own.as_ref().map(Selection::credential_ref);
        judge.control(
            "the credential that admits the row",
            reference,
            Ok(&*format!("{provider}-key")),
        )?;
        let others: Vec<_> = PROVIDERS.into_iter().filter(|other| *other != provider).collect();
        judge.refusal(
            "the row under all other credentials",
            world.answer(&admitting(&others)?, request),
            "no_credential",
        )?;
    }
    Ok(())
}

async fn continuation(judge: &Judge, world: World) -> Result<(), Stop> {
    let selector = admitting(&PROVIDERS)?;
    for (key, rule) in
        [("direct/large", Rule::FirstPartyBackend), ("bazaar/large", Rule::OtherEndpoint)]
    {
        judge.equal(
            &format!("the rule for {key}"),
            world.select(&selector, code().key(key))?.rule(),
            rule,
        )?;
    }
    Ok(())
}

async fn resume(judge: &Judge, world: World) -> Result<(), Stop> {
    let record = world.select(&admitting(&PROVIDERS)?, code().slot("opus").provider("cloud"))?;
    judge.control(
        "a resume with its own provider alone",
        world.resume(&admitting(&["cloud"])?, &record)?,
        Ok(()),
    )?;
    let only_twins = admitting(&["direct", "bazaar"])?;
    judge.refusal(
        "a resume with only its twins admitted",
        world.resume(&only_twins, &record)?,
        GONE,
    )?;
    let removed = changing("cloud/large", |_| None)?;
    judge.refusal("a resume with only its twins listed", world.resume(&removed, &record)?, GONE)
}

async fn children(judge: &Judge, world: World) -> Result<(), Stop> {
    let selector = admitting(&PROVIDERS)?;
    let first = world.select(&selector, code().key("direct/large"))?;
    let second = world.select(&selector, code().key("bazaar/large"))?;
    judge.equal("the raw ids", first.key().model_id(), second.key().model_id())?;
    judge.equal(
        "the credentials",
        [first.credential_ref(), second.credential_ref()],
        ["direct-key", "bazaar-key"],
    )?;

    let only_bazaar = admitting(&["bazaar"])?;
    judge.control(
        "the child whose provider stays",
        world.resume(&only_bazaar, &second)?,
        Ok(()),
    )?;
    judge.refusal("the child whose provider went", world.resume(&only_bazaar, &first)?, GONE)
}
