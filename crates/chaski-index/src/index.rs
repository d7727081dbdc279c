//! Feeding the index from the store's log, and searching it.

use std::path::PathBuf;

use chaski_router::{History, Message, MessageId, Router};

use crate::{IndexError, error::Fault, file::IndexFile, source::Source, words};

const MAX_TEXT_CHARS: usize = 1000;
/// Pages of the log in one transaction.
const PAGES_A_COMMIT: usize = 32;

/// The search index of one store. It holds no file open between calls, and processes may share it.
#[derive(Debug, Clone)]
pub struct Index {
    source: Source,
    path: PathBuf,
}

impl Index {
    /// The index of `router`'s store, kept at `path`. The file is the index's own: it is made on
    /// first use, readable by its owner alone, and replaced when it cannot be read.
    pub fn new(router: Router, path: impl Into<PathBuf>) -> Self {
        let source = Source { history: router.history().clone(), fallback: Some(router) };
        Self { source, path: path.into() }
    }

    /// Like [`new`](Self::new), with no router, as for a store that is read-only.
    pub fn of_history(history: History, path: impl Into<PathBuf>) -> Self {
        Self { source: Source { history, fallback: None }, path: path.into() }
    }

    /// Up to `limit` messages whose summary or body holds every word of `text`, newest first.
    ///
    /// It reads what is new in the store first. `text` has up to 1,000 characters and no syntax:
    /// case, accents and punctuation are ignored.
    pub async fn search(&self, text: &str, limit: usize) -> Result<Vec<Message>, IndexError> {
        let mut hits = Vec::new();
        for id in self.search_ids(text, limit).await? {
            hits.extend(self.source.message(id).await?);
        }
        Ok(hits)
    }

    /// Like [`search`](Self::search), for a caller that reads the messages one at a time.
    pub async fn search_ids(&self, text: &str, limit: usize) -> Result<Vec<MessageId>, IndexError> {
        let length = text.chars().count();
        if length > MAX_TEXT_CHARS {
            return Err(IndexError::TooLong { length, limit: MAX_TEXT_CHARS });
        }
        let Some(query) = words::query(text) else { return Ok(Vec::new()) };
        Ok(self.mending(Some((&query, limit))).await?.1)
    }

    /// Reads what is new in the store, and says how many messages that was.
    pub async fn update(&self) -> Result<usize, IndexError> {
        Ok(self.mending(None).await?.0)
    }

    /// Builds a new file from the store, and says how many messages it holds.
    pub async fn rebuild(&self) -> Result<usize, IndexError> {
        match IndexFile::open(&self.path).await {
            Ok(file) => drop(file.close().await),
            Err(fault) if fault.is_damage() => {}
            Err(fault) => return Err(self.error(fault)),
        }
        self.delete()?;
        self.update().await
    }

    /// Updates and perhaps searches, once more on a new file if this one is damaged.
    async fn mending(&self, search: Search<'_>) -> Result<(usize, Vec<MessageId>), IndexError> {
        match self.visit(search).await {
            Err(fault) if fault.is_damage() => {
                self.delete()?;
                self.visit(search).await
            }
            result => result,
        }
        .map_err(|fault| self.error(fault))
    }

    async fn visit(&self, search: Search<'_>) -> Result<(usize, Vec<MessageId>), Fault> {
        let mut file = IndexFile::open(&self.path).await?;
        self.drop_stale(&mut file).await?;
        let added = self.feed(&mut file).await?;
        let hits = match search {
            Some((query, limit)) => self.find(&mut file, query, limit).await?,
            None => Vec::new(),
        };
        file.close().await?;
        Ok((added, hits))
    }

    /// Forgets what was pruned from the start of the log, or everything if the store does not
    /// have the index's last send in its place, as when it was replaced or restored.
    async fn drop_stale(&self, file: &mut IndexFile) -> Result<(), Fault> {
        let Some((position, id)) = file.last().await? else { return Ok(()) };
        if self.source.first(position - 1).await? != Some((position, id)) {
            return file.remove(0, position).await;
        }
        let oldest = self.source.first(0).await?.map_or(1, |(position, _)| position);
        file.remove(0, oldest - 1).await
    }

    async fn feed(&self, file: &mut IndexFile) -> Result<usize, Fault> {
        let mut added = 0;
        loop {
            for _ in 0..PAGES_A_COMMIT {
                let after = file.last().await?.map_or(0, |(position, _)| position);
                let entries = self.source.page(after).await?;
                if entries.is_empty() {
                    return Ok(added);
                }
                file.add(&entries).await?;
                added += entries.iter().filter(|entry| entry.body.is_some()).count();
            }
            file.save().await?;
        }
    }

    async fn find(
        &self,
        file: &mut IndexFile,
        query: &str,
        limit: usize,
    ) -> Result<Vec<MessageId>, Fault> {
        let (mut hits, mut before) = (Vec::new(), i64::MAX.cast_unsigned());
        loop {
            let page = file.matches(query, before).await?;
            if page.is_empty() {
                return Ok(hits);
            }
            for (position, id) in page {
                if hits.len() == limit {
                    return Ok(hits);
                }
                before = position;
                match self.source.message(id).await? {
                    Some(_) => hits.push(id),
                    None => file.remove(position, position).await?,
                }
            }
        }
    }

    fn delete(&self) -> Result<(), IndexError> {
        IndexFile::delete(&self.path).map_err(|error| self.error(error.into()))
    }

    fn error(&self, fault: Fault) -> IndexError {
        fault.at(self.path.clone())
    }
}

/// An FTS5 query and the most hits to give.
type Search<'a> = Option<(&'a str, usize)>;
