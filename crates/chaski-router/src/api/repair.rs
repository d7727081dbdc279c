//! What an operator does about a store that is damaged, or was rolled back.

use crate::{Address, Error, Router, RouterBuilder, rules::damage, store::Store};

impl Router {
    /// The sessions whose record cannot be read. This reads the whole directory.
    ///
    /// Such a session is left out of listings, and a call that needs it fails with
    /// [`Corrupt`](crate::StoreErrorKind::Corrupt). [`forget`](Self::forget) removes it.
    pub async fn damaged(&self) -> Result<Vec<Address>, Error> {
        let (mut found, mut after) = (Vec::new(), None);
        loop {
            let page = self.client.call(move |view| damage::find(view, after.as_ref())).await?;
            found.extend(page.items);
            after = page.next;
            if after.is_none() {
                return Ok(found);
            }
        }
    }

    /// Makes all mail that waits in a restored store `delivery_uncertain`, since it may have arrived
    /// after the backup was taken. It gives the number of messages that are then uncertain.
    ///
    /// Every event gets a new position, so that followers learn of the restore. Call it before any
    /// router starts on the store.
    pub async fn mark_restored(store: impl Store) -> Result<usize, Error> {
        let router = RouterBuilder { doubts_mail: true, ..Self::builder() }.start(store).await?;
        let marking = async {
            router.client.call(|view| view.renumber_events()).await?;
            // This opens every session, which is all that it takes.
            router.damaged().await?;
            let (mut count, mut after) = (0, 0);
            while let page @ [.., last] = &router.uncertain(after).await?[..] {
                (count, after) = (count + page.len(), last.position);
            }
            Ok(count)
        };
        let count = marking.await;
        router.shutdown().await.and(count)
    }

    pub(super) async fn remove_damaged(&self, address: &Address) -> Result<(), Error> {
        let mut next = Some(0);
        while let Some(after) = next {
            let wanted = address.clone();
            let step = self.decide(Some(address), move |view| damage::remove(view, &wanted, after));
            next = step.await?;
        }
        Ok(())
    }
}
