//! What a run produces, named by its content.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Digest, Evidence};

/// An artifact that is yet to be added to a run.
#[derive(Clone)]
#[must_use]
pub struct NewArtifact {
    pub(crate) name: String,
    pub(crate) media_type: Option<String>,
    pub(crate) content: Option<Arc<Vec<u8>>>,
    pub(crate) reference: Option<(String, Digest, u64)>,
}

impl NewArtifact {
    /// Content of up to 16 MiB, which the store keeps.
    pub fn bytes(name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        let content = Some(Arc::new(content.into()));
        Self { name: name.into(), media_type: None, content, reference: None }
    }

    /// Content of any size that is kept at `uri`. Chaski never fetches it, and takes the host's
    /// word for its hash and size.
    pub fn reference(
        name: impl Into<String>,
        uri: impl Into<String>,
        digest: Digest,
        size: u64,
    ) -> Self {
        let reference = Some((uri.into(), digest, size));
        Self { name: name.into(), media_type: None, content: None, reference }
    }

    /// Its media type, such as `text/markdown`.
    pub fn media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }
}

impl fmt::Debug for NewArtifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewArtifact").field("name", &self.name).finish_non_exhaustive()
    }
}

/// An artifact of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Artifact {
    /// What the run called it.
    pub name: String,
    /// The hash of its content, which is its address.
    pub digest: Digest,
    /// The length of its content in bytes.
    pub size: u64,
    /// Its media type.
    pub media_type: Option<String>,
    /// Where its content is, if not in the store.
    pub uri: Option<String>,
    /// A reference to it.
    pub evidence: Evidence,
}
