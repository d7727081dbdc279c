//! What the selection cases drive, and the made-up catalog that they share.

use std::time::{Duration, SystemTime};

use chaski_selection::{
    AuthFamily, Catalog, Credential, Credentials, Dialect, Mode, Provider, Refusal, RefusalCode,
    Request, Row, Selection, Selector,
};

use crate::Stop;

pub(super) const PROVIDERS: [&str; 4] = ["direct", "cloud", "bazaar", "lab"];
/// The providers that serve the raw id `large`.
pub(super) const TWINS: [&str; 3] = ["direct", "cloud", "bazaar"];
pub(super) const GONE: Result<(), RefusalCode> = Err(RefusalCode::ChildProviderUnavailable);

/// The two questions that a broken target can answer wrongly. The defaults are the product's answers.
pub(super) trait Decider {
    fn select(
        &self,
        selector: &Selector,
        request: &Request,
        now: SystemTime,
    ) -> Result<Selection, Refusal> {
        selector.select(request, now)
    }

    fn check_resume(&self, selector: &Selector, record: &Selection) -> Result<(), Refusal> {
        selector.check_resume(record)
    }
}

pub(crate) struct World(pub(super) Box<dyn Decider>);

impl World {
    pub(crate) fn product() -> Self {
        struct Product;
        impl Decider for Product {}
        Self(Box::new(Product))
    }

    pub(super) fn select(
        &self,
        selector: &Selector,
        request: Request,
    ) -> Result<Selection, Refusal> {
        self.0.select(selector, &request, now())
    }

    /// The key that is selected, or the code of the refusal.
    pub(super) fn answer(&self, selector: &Selector, request: Request) -> String {
        match self.select(selector, request) {
            Ok(record) => record.key().to_string(),
            Err(refusal) => refusal.code().to_string(),
        }
    }

    /// Checks a record after a trip through its stored form.
    pub(super) fn resume(
        &self,
        selector: &Selector,
        record: &Selection,
    ) -> Result<Result<(), RefusalCode>, Stop> {
        let stored = serde_json::from_str(&serde_json::to_string(record)?)?;
        Ok(self.0.check_resume(selector, &stored).map_err(|refusal| refusal.code()))
    }
}

pub(super) fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

pub(super) fn code() -> Request {
    Request::new(Mode::Code)
}

/// The shared catalog, with only `providers` admitted.
pub(super) fn admitting(providers: &[&str]) -> Result<Selector, Stop> {
    Ok(Selector::new(catalog(Some)?, credentials(providers)))
}

/// The shared catalog with the row `key` changed or removed, and every provider admitted.
pub(super) fn changing(key: &str, change: impl Fn(Row) -> Option<Row>) -> Result<Selector, Stop> {
    let catalog = catalog(|row| if row.key().as_str() == key { change(row) } else { Some(row) })?;
    Ok(Selector::new(catalog, credentials(&PROVIDERS)))
}

pub(super) fn with_credential(
    selector: &Selector,
    provider: &str,
    reference: &str,
    auth: AuthFamily,
) -> Selector {
    let credentials =
        selector.credentials().clone().with(provider, Credential::new(reference, auth));
    selector.clone().with_credentials(credentials)
}

fn credentials(providers: &[&str]) -> Credentials {
    providers.iter().fold(Credentials::new(), |all, &provider| {
        let auth = if provider == "cloud" { AuthFamily::CloudChain } else { AuthFamily::ApiKey };
        all.with(provider, Credential::new(format!("{provider}-key"), auth))
    })
}

fn catalog(change: impl Fn(Row) -> Option<Row>) -> Result<Catalog, Stop> {
    let dialects = [
        Dialect::AnthropicMessages,
        Dialect::Bedrock,
        Dialect::OpenaiChat,
        Dialect::OpenaiResponses,
    ];
    let mut catalog = Catalog::builder();
    for (provider, dialect) in PROVIDERS.into_iter().zip(dialects) {
        catalog = catalog.provider(Provider::new(provider, [dialect]));
    }
    for (key, family, model) in [
        ("direct/large", "claude", "large"),
        ("direct/large-dated", "claude", "large"),
        ("cloud/large", "claude", "large"),
        ("bazaar/large", "claude", "large"),
        // Its raw id is another provider's whole key.
        ("bazaar/direct/large", "claude", "large"),
        ("lab/swift", "gpt", "swift"),
        ("bazaar/swift", "gpt", "swift"),
    ] {
        if let Some(row) = change(Row::new(key.parse()?).in_family(family).of_model(model)) {
            catalog = catalog.row(row);
        }
    }
    Ok(catalog
        .slot("claude", "opus", "large")
        .slot("gpt", "fast", "swift")
        .active_slots(["opus", "fast"])
        .build()?)
}
