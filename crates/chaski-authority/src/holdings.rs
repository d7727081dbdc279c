//! The decision: whether a principal's grants allow a call, and what it costs them.

use std::collections::BTreeSet;

use crate::{Access, Ceiling, Denial, Grant, GrantId, Principal, View, grant::standing};

/// What one principal holds at one moment.
#[derive(Debug, Clone, Copy)]
pub struct Holdings<'a> {
    principal: &'a Principal,
    known: &'a [Grant],
    now: i64,
}

/// An allowed call.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Permit {
    /// Each grant that it relies on, followed by that grant's ancestors.
    pub grants: Vec<GrantId>,
    /// Those of them that must count one use before the call runs.
    pub charged: BTreeSet<GrantId>,
    /// The result passes through each of these.
    pub views: Vec<View>,
}

impl<'a> Holdings<'a> {
    /// `known` holds the principal's grants and their ancestors. Those of others give it nothing.
    pub fn new(principal: &'a Principal, known: &'a [Grant], now: i64) -> Self {
        Self { principal, known, now }
    }

    /// Whether a tool is listed: some call within its ceiling would be allowed now.
    pub fn lists(&self, ceiling: &Ceiling) -> bool {
        self.overlapping(ceiling).any(|grant| self.usable(grant, &[]).is_ok())
    }

    /// Whether the principal may learn that a tool exists: it has, or had, a grant for it.
    pub fn knows(&self, ceiling: &Ceiling) -> bool {
        self.overlapping(ceiling).next().is_some()
    }

    /// Decides a call that needs all of `needs`, checking each grant's whole chain.
    ///
    /// `paid` is the [`Permit::grants`] of an earlier attempt at the same effect. Those grants
    /// need no use left, and are not charged again.
    pub fn authorize(&self, needs: &[Access], paid: &[GrantId]) -> Result<Permit, Denial> {
        if needs.is_empty() {
            return Err(Denial::NotGranted);
        }
        let mut permit = Permit::default();
        for need in needs {
            let chain = self.best_chain(need, paid)?;
            if let Some(view) = &chain[0].view
                && !permit.views.contains(view)
            {
                permit.views.push(view.clone());
            }
            for grant in chain {
                if grant.max_uses.is_some() && !paid.contains(&grant.id) {
                    permit.charged.insert(grant.id.clone());
                }
                if !permit.grants.contains(&grant.id) {
                    permit.grants.push(grant.id.clone());
                }
            }
        }
        Ok(permit)
    }

    /// The grants that cover any of `needs`, usable or not: those that a denial rests on.
    pub fn covering(&self, needs: &[Access]) -> Vec<GrantId> {
        let covers = |grant: &&Grant| needs.iter().any(|need| grant.covers(need));
        self.held().filter(covers).map(|grant| grant.id.clone()).collect()
    }

    fn held(&self) -> impl Iterator<Item = &'a Grant> {
        self.known.iter().filter(|grant| grant.holder == *self.principal)
    }

    fn overlapping(&self, ceiling: &Ceiling) -> impl Iterator<Item = &'a Grant> {
        self.held().filter(|grant| {
            (grant.path.covers(&ceiling.path) || ceiling.path.covers(&grant.path))
                && !grant.actions.is_disjoint(&ceiling.actions)
        })
    }

    /// Prefers a grant that is already paid, then one without a view, then one that costs no use.
    /// If none is usable, the denial is that of the newest.
    fn best_chain(&self, need: &Access, paid: &[GrantId]) -> Result<Vec<&'a Grant>, Denial> {
        let covering = || self.held().filter(|grant| grant.covers(need));
        let usable = covering().filter_map(|grant| self.usable(grant, paid).ok());
        let best = usable.min_by_key(|chain| {
            let counted = chain.iter().any(|grant| grant.max_uses.is_some());
            (!paid.contains(&chain[0].id), chain[0].view.is_some(), counted)
        });
        best.ok_or_else(|| {
            let newest = covering().max_by_key(|grant| grant.issued_at);
            newest.and_then(|grant| self.usable(grant, paid).err()).unwrap_or(Denial::NotGranted)
        })
    }

    fn usable(&self, grant: &'a Grant, paid: &[GrantId]) -> Result<Vec<&'a Grant>, Denial> {
        let chain = grant.chain(self.known).map_err(|_| Denial::Revoked)?;
        // Issuing has checked this, but a record may have been edited since.
        if chain[1..].iter().any(|ancestor| grant.excess_over(ancestor).is_some()) {
            return Err(Denial::NotGranted);
        }
        match standing(&chain, self.now) {
            Err(Denial::Exhausted) if paid.contains(&grant.id) => Ok(chain),
            other => other.map(|()| chain),
        }
    }
}
