//! Checks that a stored record still holds, without deciding again.

use crate::{Refusal, RefusalCode, Selection, Selector, decide::removed, text::quoted};

pub(crate) fn check(selector: &Selector, record: &Selection) -> Result<(), Refusal> {
    drift(selector, record).map_or(Ok(()), |cause| {
        Err(Refusal::new(
            RefusalCode::ChildProviderUnavailable,
            format!("cannot resume on `{}`: {cause}", record.key),
        ))
    })
}

/// The first thing that is no longer as recorded.
fn drift(selector: &Selector, record: &Selection) -> Option<String> {
    let Some(row) = selector.catalog.row(record.key.as_str()) else {
        return Some("the catalog no longer has it".to_owned());
    };
    match removed(row, Some(&record.provider)) {
        Some(crate::Verdict::OtherProvider) => {
            return Some(format!("the record says provider {}", quoted(&record.provider)));
        }
        Some(verdict) => return Some(format!("it is now {verdict}")),
        None => {}
    }
    if row.family != record.family {
        let [was, is] =
            [record.family(), row.family()].map(|family| family.map_or("none".to_owned(), quoted));
        return Some(format!("its family was {was} and is now {is}"));
    }
    let was = || quoted(&record.credential_ref);
    let Some(credential) = selector.credentials.get(&record.provider) else {
        return Some(format!("its credential {} is gone", was()));
    };
    if credential.auth_family() != record.auth_family {
        return Some(format!(
            "its auth family was {} and is now {}",
            record.auth_family,
            credential.auth_family()
        ));
    }
    if credential.reference() != record.credential_ref {
        return Some(format!(
            "its credential was {} and is now {}",
            was(),
            quoted(credential.reference())
        ));
    }
    let mut named =
        selector.runtimes.iter().filter(|runtime| runtime.name() == record.runtime).peekable();
    if named.peek().is_none() {
        return Some(format!("the runtime {} is gone", quoted(&record.runtime)));
    }
    if !selector.catalog.dialects_of(row).contains(&record.dialect) {
        return Some(format!("it is no longer served in the {} dialect", record.dialect));
    }
    let served = named.any(|runtime| {
        runtime.serves(row, &[record.dialect], record.mode, record.auth_family).is_some()
    });
    (!served).then(|| format!("the runtime {} no longer serves it", quoted(&record.runtime)))
}
