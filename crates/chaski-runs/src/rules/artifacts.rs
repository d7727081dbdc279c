//! Adding artifacts, and resolving references to evidence.

use super::{open_run::OpenRun, records::keys};
use crate::{
    Artifact, Code, Error, EventKind, Evidence, Receipt, Target, limits::check_room, store::Key,
};

/// Content that the run already has is not stored again.
pub(crate) fn add(run: &mut OpenRun, new: &Artifact, content: Option<&[u8]>) -> Result<(), Error> {
    let key = keys::artifact(&run.id(), new.digest);
    let mut known = run.world.get::<Vec<Artifact>>(&key)?.unwrap_or_default();
    if known.contains(new) {
        return Ok(());
    }
    run.check_not_final()?;
    check_room("names for this content", known.len())?;
    if let Some(content) = content
        && known.iter().all(|artifact| artifact.uri.is_some())
    {
        run.world.put_bytes(keys::content(&run.id(), new.digest), content.to_vec());
    }
    known.push(new.clone());
    run.world.put(key, known);
    run.append(EventKind::ArtifactAdded { name: new.name.clone(), digest: new.digest });
    Ok(())
}

/// Refuses unless each reference resolves, and within this run: another may be pruned first.
pub(crate) fn check_citations(run: &mut OpenRun, cited: &[Evidence]) -> Result<(), Error> {
    if let Some(foreign) = cited.iter().find(|evidence| evidence.run != run.record.info.id) {
        let message = format!("`{foreign}` belongs to another run");
        return Err(Error::new(Code::DanglingReference, message));
    }
    let keys: Vec<_> = cited.iter().map(key_of).collect();
    run.world.need(&keys)?;
    for (evidence, key) in cited.iter().zip(&keys) {
        let resolves = match evidence.target {
            Target::Event(_) => run.world.get::<crate::Event>(key)?.is_some(),
            Target::Artifact(_) => run.world.get::<Vec<Artifact>>(key)?.is_some(),
            Target::Receipt(_, hash) => {
                run.world.get::<Receipt>(key)?.is_some_and(|receipt| receipt.hash == hash)
            }
        };
        if !resolves {
            return Err(dangling(evidence));
        }
    }
    Ok(())
}

pub(crate) fn key_of(Evidence { run, target }: &Evidence) -> Key {
    match *target {
        Target::Event(number) => keys::event(run, number),
        Target::Artifact(digest) => keys::artifact(run, digest),
        Target::Receipt(number, _) => keys::receipt(run, number),
    }
}

pub(crate) fn dangling(evidence: &Evidence) -> Error {
    Error::new(Code::DanglingReference, format!("`{evidence}` does not resolve"))
}
