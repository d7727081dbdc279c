//! A consumer subscription is never used, and never quietly replaced by something that is billed.

use chaski_selection::{AuthFamily, Choice, Mode, OauthGate, Request, Runtime, Selector};

use super::world::{PROVIDERS, World, admitting, code, with_credential};
use crate::{Case, Judge, Stop};

pub(super) fn cases() -> Vec<Case> {
    [
        Case::new(
            "oauth.refused",
            "A subscription OAuth credential is refused in every mode, gate open or closed, and never downgraded.",
            refused,
        ),
        Case::new("oauth.gate-default", "The gate is closed by default.", gate_default),
    ]
    .map(|case| case.restates("D14"))
    .into()
}

/// Every provider is admitted, and the first of them by `auth`.
fn direct_by(auth: AuthFamily) -> Result<Selector, Stop> {
    Ok(with_credential(&admitting(&PROVIDERS)?, "direct", "login", auth))
}

async fn refused(judge: &Judge, world: World) -> Result<(), Stop> {
    let eager =
        [Runtime::new("eager").auth_families([AuthFamily::ClaudeOauth]), Runtime::new("native")];
    for gate in [OauthGate::Closed, OauthGate::Open] {
        let host = |auth| {
            Ok::<_, Stop>(direct_by(auth)?.with_oauth_gate(gate).with_runtimes(eager.clone()))
        };
        let (console, subscription) =
            (host(AuthFamily::ConsoleOauth)?, host(AuthFamily::ClaudeOauth)?);
        for request in Mode::ALL.iter().map(|&mode| Request::new(mode)) {
            for request in
                [request.clone().key("direct/large"), request.clone().slot("opus"), request]
            {
                judge.control(
                    "a console login",
                    world.answer(&console, request.clone()),
                    "direct/large",
                )?;
                let what = format!("a subscription, with the gate {gate:?}, for {request:?}");
                judge.refusal(
                    &what,
                    world.answer(&subscription, request.clone()),
                    "runtime_unavailable",
                )?;
                let declared = request.fallback(Choice::key("cloud/large"));
                judge.equal(
                    "with a declared fallback",
                    world.answer(&subscription, declared),
                    "cloud/large",
                )?;
            }
        }
    }
    Ok(())
}

async fn gate_default(judge: &Judge, world: World) -> Result<(), Stop> {
    let untouched = direct_by(AuthFamily::ClaudeOauth)?;
    judge.equal("the gate of a new selector", untouched.oauth_gate(), OauthGate::Closed)?;
    let answer = |selector: &Selector| world.select(selector, code().slot("opus"));
    let [closed, open] = [OauthGate::Closed, OauthGate::Open]
        .map(|gate| answer(&untouched.clone().with_oauth_gate(gate)));
    judge.holds("the reason tells an open gate from a closed one", closed != open, &open)?;
    judge.equal("the answer of a new selector", answer(&untouched), closed)
}
