//! Reads catalogs from files: the project's TOML, and the `api.json` of models.dev.

mod json_node;
mod models_dev;
mod source;
mod toml_layer;
mod toml_node;

use std::path::Path;

use super::{Catalog, CatalogBuilder, CatalogError, CatalogErrorKind::Malformed};
use source::Source;

impl Catalog {
    /// Reads catalog files of up to 64 MiB each. A file that starts with `{` or is named `*.json` is read as the
    /// `api.json` of models.dev, and any other as TOML. The TOML files are laid over the JSON ones, in the order given.
    ///
    /// # Errors
    /// The first fault, with its file, place and cause. Files that hold no row at all are a fault too.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, CatalogError> {
        let mut files = Vec::new();
        for path in paths {
            let path = path.as_ref();
            let text = source::read(path)?;
            let is_json = text.trim_start().starts_with('{')
                || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
            files.push((is_json, path.display().to_string(), text));
        }
        files.sort_by_key(|(is_json, ..)| !is_json);
        let builder = files.iter().fold(Self::builder(), |builder, (is_json, name, text)| {
            if *is_json { builder.models_dev(name, text) } else { builder.toml(name, text) }
        });
        let catalog = builder.build()?;
        match files.first() {
            _ if catalog.rows().len() > 0 => Ok(catalog),
            Some((_, name, _)) => {
                Err(source::whole_file(name, Malformed, "the catalog holds no model"))
            }
            None => Err(CatalogError::new(Malformed, "no catalog file was given")),
        }
    }
}

impl CatalogBuilder {
    /// Lays a TOML catalog over what has been added so far. Errors call it `name`.
    pub fn toml(self, name: &str, text: &str) -> Self {
        self.step(|builder| toml_layer::apply(builder, &Source::new(name, text)?))
    }

    /// Adds the providers and rows of a models.dev `api.json`. Errors call it `name`.
    pub fn models_dev(self, name: &str, text: &str) -> Self {
        self.step(|builder| models_dev::apply(builder, &Source::new(name, text)?))
    }
}
