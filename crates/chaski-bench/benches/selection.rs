//! The cost of selecting by key in the whole models.dev catalog, against ten of its rows.
//!
//! `CHASKI_MODELS_DEV=/path/to/api.json cargo bench -p chaski-bench --bench selection`

use std::{
    env,
    error::Error,
    hint::black_box,
    time::{Instant, SystemTime},
};

use chaski_selection::{
    AuthFamily, Catalog, Credential, Credentials, Mode, Request, Row, Selector, Status,
};
use criterion::Criterion;

const GOAL: f64 = 2.0;

fn main() -> Result<(), Box<dyn Error>> {
    // `cargo test --all-targets` starts benches too, without this flag.
    if !env::args().any(|argument| argument == "--bench") {
        println!("selection: not run; use `cargo bench`");
        return Ok(());
    }
    let path = env::var_os("CHASKI_MODELS_DEV")
        .ok_or("CHASKI_MODELS_DEV must hold the path of models.dev's api.json")?;
    let real = Catalog::load([&path])?;
    let (small, large) = (Workload::new(ten_rows_of(&real)?), Workload::new(real));

    let mut criterion = Criterion::default().configure_from_args();
    for workload in [&small, &large] {
        let mut requests = workload.requests.iter().cycle();
        let name = format!("select_by_key/{}_rows", workload.selector.catalog().rows().len());
        criterion.bench_function(&name, |bencher| {
            bencher.iter(|| requests.next().map(|it| workload.select(it)))
        });
    }
    criterion.bench_function("load_models_dev", |bencher| bencher.iter(|| Catalog::load([&path])));
    criterion.final_summary();

    // Criterion times one after the other. For the ratio they alternate, so that a busy machine slows both alike.
    let calls = large.requests.len();
    let mut ratios: Vec<f64> =
        (0..201).map(|_| large.seconds_for(calls) / small.seconds_for(calls)).collect();
    ratios.sort_by(f64::total_cmp);
    let ratio = ratios[ratios.len() / 2];
    println!(
        "whole catalog / ten rows: {ratio:.2} (median of {} alternating rounds; goal: at most {GOAL})",
        ratios.len()
    );
    if ratio > GOAL { Err("the goal is missed".into()) } else { Ok(()) }
}

/// Asks for every selectable key in turn, so that the large catalog does not sit in the processor's nearest cache.
struct Workload {
    selector: Selector,
    requests: Vec<Request>,
}

impl Workload {
    fn new(catalog: Catalog) -> Self {
        let credentials = catalog.providers().fold(Credentials::new(), |all, provider| {
            all.with(
                provider.id(),
                Credential::new(format!("vault:{}", provider.id()), AuthFamily::ApiKey),
            )
        });
        let requests = selectable(&catalog)
            .map(|row| Request::new(Mode::Code).key(row.key().as_str()))
            .collect();
        Self { selector: Selector::new(catalog, credentials), requests }
    }

    fn select(&self, request: &Request) {
        black_box(
            self.selector
                .select(black_box(request), SystemTime::UNIX_EPOCH)
                .expect("every row is admitted"),
        );
    }

    fn seconds_for(&self, calls: usize) -> f64 {
        let start = Instant::now();
        self.requests.iter().cycle().take(calls).for_each(|request| self.select(request));
        start.elapsed().as_secs_f64()
    }
}

fn selectable(catalog: &Catalog) -> impl Iterator<Item = &Row> {
    catalog.rows().filter(|row| !matches!(row.status(), Status::Deprecated | Status::Blocked))
}

/// Ten rows from all over the catalog, so that their keys are of the usual length, with only their own providers.
fn ten_rows_of(real: &Catalog) -> Result<Catalog, Box<dyn Error>> {
    let rows: Vec<&Row> =
        selectable(real).step_by((selectable(real).count() / 10).max(1)).take(10).collect();
    let providers = real
        .providers()
        .filter(|provider| rows.iter().any(|row| row.key().provider() == provider.id()));
    let builder =
        providers.fold(Catalog::builder(), |builder, provider| builder.provider(provider.clone()));
    Ok(rows.iter().fold(builder, |builder, &row| builder.row(row.clone())).build()?)
}
