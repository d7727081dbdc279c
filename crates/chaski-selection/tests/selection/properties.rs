//! Laws of the decision, on generated catalogs, credentials, runtimes and requests.

use std::cell::Cell;

use chaski_selection::{
    Choice, Dialect, Provider, Review, Row, Runtime, Selection, Servability, Status, Verdict,
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed, TestRunner},
};

use super::*;

const PROVIDERS: usize = 3;
const MODELS: usize = 4;
/// Ids that invite a mistake: other providers' keys, prefixes of each other, and the names of families and slots.
const IDS: [&str; 8] = [
    "claude-opus-4",
    "p0/claude-opus-4",
    "p1/p0/claude-opus-4",
    "gpt",
    "gpt:1",
    "gpt@2",
    "s0",
    "Ü",
];
const FAMILIES: [&str; MODELS] = ["claude", "claude-haiku", "gpt", "claudette"];

/// Model `m` is in `FAMILIES[m]` under the slot `s{m}`, and each provider may have a row of it.
#[derive(Clone, Debug)]
struct World {
    rows: Vec<(usize, usize, Status, Servability)>,
    providers: Vec<(Dialect, Option<AuthFamily>)>,
    active: Vec<usize>,
    runtimes: Vec<Runtime>,
    mode: Mode,
    ask: Ask,
    fallbacks: Vec<Ask>,
}

#[derive(Clone, Copy, Debug)]
enum Ask {
    Key { provider: usize, model: usize, pin: Option<usize> },
    Slot { model: usize, pin: Option<usize> },
    Neither { pin: Option<usize> },
}

impl World {
    fn selector(&self, ids: &[&str]) -> Selector {
        let (mut catalog, mut credentials) = (Catalog::builder(), Credentials::new());
        for (p, &(dialect, auth)) in self.providers.iter().enumerate() {
            catalog = catalog.provider(Provider::new(format!("p{p}"), [dialect]));
            if let Some(auth) = auth {
                credentials =
                    credentials.with(format!("p{p}"), Credential::new(format!("ref-p{p}"), auth));
            }
        }
        for &(p, m, status, servability) in &self.rows {
            let row = Row::new(format!("p{p}/{}", ids[m]).parse().unwrap()).in_family(FAMILIES[m]);
            catalog = catalog.row(row.with_status(status).with_servability(servability));
            catalog = catalog.slot(FAMILIES[m], &format!("s{m}"), ids[m]);
        }
        let active = self.active.iter().filter(|&&m| self.rows.iter().any(|row| row.1 == m));
        let catalog = catalog.active_slots(active.map(|m| format!("s{m}"))).build().unwrap();
        Selector::new(catalog, credentials).with_runtimes(self.runtimes.clone())
    }

    fn request(&self, ids: &[&str], with_fallbacks: bool) -> Request {
        let request = Request::new(self.mode);
        let (mut request, pin) = match self.ask {
            Ask::Key { provider, model, pin } => {
                (request.key(format!("p{provider}/{}", ids[model])), pin)
            }
            Ask::Slot { model, pin } => (request.slot(format!("s{model}")), pin),
            Ask::Neither { pin } => (request, pin),
        };
        request = pin.iter().fold(request, |request, p| request.provider(format!("p{p}")));
        for fallback in self.fallbacks.iter().filter(|_| with_fallbacks) {
            let (choice, pin) = match *fallback {
                Ask::Key { provider, model, pin } => {
                    (Choice::key(format!("p{provider}/{}", ids[model])), pin)
                }
                Ask::Slot { model, pin } => (Choice::slot(format!("s{model}")), pin),
                Ask::Neither { .. } => continue,
            };
            request = request
                .fallback(pin.iter().fold(choice, |choice, p| choice.provider(format!("p{p}"))));
        }
        request
    }

    /// Whether `record` is within what `ask` named, on a usable row and under that provider's own credential.
    fn permits(&self, ask: Ask, record: &Selection, ids: &[&str]) -> bool {
        self.rows.iter().any(|&(p, m, status, servability)| {
            let (named, pin) = match ask {
                Ask::Key { provider, model, pin } => ((provider, model) == (p, m), pin),
                Ask::Slot { model, pin } => (model == m, pin),
                Ask::Neither { pin } => (self.active.contains(&m), pin),
            };
            named
                && pin.is_none_or(|pin| pin == p)
                && record.key().as_str() == format!("p{p}/{}", ids[m])
                && record.provider() == format!("p{p}")
                && record.credential_ref() == format!("ref-p{p}")
                && Some(record.auth_family())
                    == self.providers[p].1.filter(|auth| *auth != AuthFamily::ClaudeOauth)
                && !matches!(status, Status::Blocked | Status::Deprecated)
                && servability != Servability::Absent
        })
    }
}

fn world() -> impl Strategy<Value = World> {
    let pin = || option::weighted(0.3, 0..PROVIDERS);
    let ask = || {
        prop_oneof![
            (0..PROVIDERS, 0..MODELS, pin()).prop_map(|(provider, model, pin)| Ask::Key {
                provider,
                model,
                pin
            }),
            (0..MODELS, pin()).prop_map(|(model, pin)| Ask::Slot { model, pin }),
            pin().prop_map(|pin| Ask::Neither { pin }),
        ]
    };
    let state = prop_oneof![
        Just((Status::Supported, Servability::Present)),
        (select(Status::ALL), select(Servability::ALL))
    ];
    let rows = vec(option::weighted(0.8, state), PROVIDERS * MODELS).prop_map(|states| {
        let row = |(at, state): (usize, Option<_>)| {
            state.map(|(status, served)| (at / MODELS, at % MODELS, status, served))
        };
        states.into_iter().enumerate().filter_map(row).collect::<Vec<_>>()
    });
    let narrow = (
        subsequence(&FAMILIES, 1..=3),
        subsequence(Mode::ALL, 1..=3),
        subsequence(Dialect::ALL, 3..=6),
    )
        .prop_map(|(families, modes, dialects)| {
            Runtime::new("narrow").families(families).modes(modes).dialects(dialects)
        });
    let runtimes = (narrow, option::weighted(0.8, Just(Runtime::new("wide"))))
        .prop_map(|(narrow, wide)| [narrow].into_iter().chain(wide).collect());
    let providers =
        vec((select(Dialect::ALL), option::weighted(0.75, select(AuthFamily::ALL))), PROVIDERS);
    let active = subsequence(Vec::from_iter(0..MODELS), 0..=MODELS).prop_shuffle();
    (rows.prop_shuffle(), providers, active, runtimes, select(Mode::ALL), ask(), vec(ask(), 0..4))
        .prop_map(|(rows, providers, active, runtimes, mode, ask, fallbacks)| World {
            rows,
            providers,
            active,
            runtimes,
            mode,
            ask,
            fallbacks,
        })
}

fn ids() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(&IDS, MODELS).prop_shuffle()
}

/// Runs `law`, which says whether its premise held, and fails if that was rare: such a law shows nothing.
fn check<S: Strategy>(strategy: S, law: impl Fn(S::Value) -> Result<bool, TestCaseError>) {
    let config = Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    };
    let exercised = Cell::new(0);
    let counting = |value| law(value).map(|held| exercised.set(exercised.get() + u32::from(held)));
    TestRunner::new(config).run(&strategy, counting).unwrap();
    assert!(exercised.get() >= 80, "the premise held only {} times", exercised.get());
}

#[test]
fn without_a_fallback_a_result_stays_on_the_requested_provider_and_row() {
    check((world(), ids()), |(world, ids)| {
        let Ok(record) = world.selector(&ids).select(&world.request(&ids, false), now()) else {
            return Ok(false);
        };
        prop_assert!(
            world.permits(world.ask, &record, &ids) && record.fallback().is_none(),
            "{record:?}"
        );
        Ok(true)
    });
}

#[test]
fn a_fallback_is_used_only_after_a_refusal_only_as_declared_and_on_the_record() {
    check((world(), ids()), |(world, ids)| {
        let selector = world.selector(&ids);
        let [plain, full] =
            [false, true].map(|fallbacks| selector.select(&world.request(&ids, fallbacks), now()));
        match (plain, full) {
            (Ok(plain), full) => prop_assert_eq!(Ok(plain), full),
            (Err(plain), Err(full)) => prop_assert_eq!(plain.code(), full.code()),
            (Err(refusal), Ok(record)) => {
                let mut declared =
                    world.fallbacks.iter().filter(|ask| !matches!(ask, Ask::Neither { .. }));
                prop_assert!(declared.any(|&ask| world.permits(ask, &record, &ids)), "{record:?}");
                prop_assert_eq!(record.fallback().map(|it| &it.refusal), Some(&refusal));
                return Ok(true);
            }
        }
        Ok(false)
    });
}

#[test]
fn renaming_every_id_changes_nothing_else() {
    check((world(), ids(), ids()), |(world, before, after)| {
        let decide = |ids: &[&str]| {
            let explanation = world.selector(ids).explain(&world.request(ids, true), now());
            let model = |id: &str| ids.iter().position(|known| *known == id);
            let rows = explanation.considered.iter();
            let rows: Vec<_> = rows
                .map(|row| (row.key.provider().to_owned(), model(row.key.model_id()), row.verdict))
                .collect();
            let outcome = explanation.outcome.map_err(|refusal| refusal.code()).map(|record| {
                let mut json = serde_json::to_value(&record).unwrap();
                json["key"] = model(record.key().model_id()).into();
                json["fallback"] = record.fallback().map(|it| it.refusal.code().as_str()).into();
                json["reason"].take();
                json
            });
            (rows, outcome)
        };
        let first = decide(&before);
        prop_assert_eq!(&first, &decide(&after));
        Ok(first.1.is_ok() && before != after)
    });
}

#[test]
fn a_fresh_record_resumes_reviews_as_unchanged_and_survives_storage() {
    check((world(), ids()), |(world, ids)| {
        let (selector, request) = (world.selector(&ids), world.request(&ids, true));
        let explanation = selector.explain(&request, now());
        let winners: Vec<_> =
            explanation.considered.iter().filter(|row| row.verdict == Verdict::Selected).collect();
        prop_assert_eq!(
            winners.iter().map(|row| &row.key).collect::<Vec<_>>(),
            explanation.outcome.iter().map(Selection::key).collect::<Vec<_>>()
        );
        let Ok(record) = &explanation.outcome else { return Ok(false) };
        let stored: Selection =
            serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
        prop_assert_eq!(&stored, record);
        prop_assert_eq!(selector.check_resume(&stored), Ok(()));
        prop_assert_eq!(
            selector.review(&stored, &request, SystemTime::UNIX_EPOCH),
            Review::Unchanged
        );
        Ok(true)
    });
}

#[test]
fn a_damaged_file_gives_a_placed_fault_or_a_catalog_and_never_a_panic() {
    check(
        (any::<bool>(), any::<prop::sample::Index>(), 0..8_usize, "[\\PC\\n\"\\[{]{0,3}"),
        |(toml, at, cut, insert)| {
            let mut text = if toml { TOML } else { JSON }.to_owned();
            let at = at.index(text.len());
            text.replace_range(at..(at + cut).min(text.len()), &insert);
            let builder = if toml {
                Catalog::builder().toml("file", &text)
            } else {
                Catalog::builder().models_dev("file", &text)
            };
            let Err(fault) = builder.build() else { return Ok(false) };
            prop_assert!(fault.file() == Some("file") && fault.position().is_some(), "{fault}");
            Ok(true)
        },
    );
}
