//! What one run measures.

use std::{fmt, path::Path};

use anyhow::{Context, Result};
use chaski_bench::load::{Until, Work};
use clap::ValueEnum;

use crate::{
    Args, Name, servers,
    trial::{Kind, Trial},
};

const HISTORY: u64 = 1_000_000;
const SESSIONS: usize = 100_000;

pub(crate) struct Plan {
    /// Trials that fill stores for later ones.
    pub(crate) preparations: Vec<(&'static str, Trial)>,
    pub(crate) rows: Vec<Row>,
    pub(crate) not_run: Vec<(Name, String)>,
}

pub(crate) struct Row {
    /// What sets it apart from the common work, if anything.
    pub(crate) variant: Option<&'static str>,
    /// Messages in the store beforehand.
    pub(crate) history: u64,
    pub(crate) processes: usize,
    pub(crate) trial: Trial,
}

impl Row {
    pub(crate) fn senders(&self) -> usize {
        self.trial.work.senders * self.processes
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} sending", self.trial.system, self.senders())?;
        self.variant.map_or(Ok(()), |variant| write!(f, ", {variant}"))
    }
}

impl Plan {
    pub(crate) fn new(args: &Args, folder: &Path) -> Result<Self> {
        let own = args.store.is_some();
        let all =
            Name::value_variants().iter().copied().filter(|name| (*name == Name::Store) == own);
        let names: Vec<_> =
            if args.systems.is_empty() { all.collect() } else { args.systems.clone() };
        let mut plan = Self { preparations: Vec::new(), rows: Vec::new(), not_run: Vec::new() };
        let mut systems = Vec::new();
        for name in names {
            match location(name, args) {
                Ok(location) => systems.push((name, location)),
                Err(why) => plan.not_run.push((name, why.to_string())),
            }
        }
        for &senders in &args.senders {
            let work = Work { senders, receivers: args.receivers, body_bytes: args.body_bytes };
            for (system, location) in systems.iter().cloned() {
                let trial = Trial {
                    system,
                    location,
                    work,
                    until: Until::Time(args.length()),
                    kind: Kind::Push,
                };
                plan.rows.push(Row { variant: None, history: 0, processes: 1, trial });
            }
        }
        if !args.quick && !args.common_only {
            plan.add_further(folder);
        }
        Ok(plan)
    }

    /// Varies the common work on SQLite, one thing at a time.
    fn add_further(&mut self, folder: &Path) {
        let on_sqlite = self.rows.iter().filter(|row| row.trial.system == Name::Sqlite);
        let common: Vec<_> = on_sqlite.map(|row| row.trial.clone()).collect();
        let Some(most) = common.iter().max_by_key(|trial| trial.work.senders) else { return };
        let at = |file: &str, trial: &Trial| Trial {
            location: Some(folder.join(file).display().to_string()),
            ..trial.clone()
        };
        let fill = |count| Trial {
            until: Until::Count(count),
            work: Work { senders: 512, receivers: 64, ..most.work },
            ..most.clone()
        };
        let crowd = Trial { kind: Kind::Register(SESSIONS), ..most.clone() };
        self.preparations = vec![
            ("1M messages", at("history.db", &fill(HISTORY))),
            ("100,000 sessions", at("sessions.db", &crowd)),
            ("a small store", at("small.db", &fill(1000))),
        ];
        let mut add = |variant, history, processes, trial| {
            self.rows.push(Row { variant: Some(variant), history, processes, trial });
        };
        let open = Trial {
            kind: Kind::OpenAndSend,
            work: Work { senders: 1, ..most.work },
            ..most.clone()
        };
        add(OPEN_SMALL, 0, 1, at("small.db", &open));
        add("open and send, 1M messages", HISTORY, 1, at("history.db", &open));
        add("open and send, 100,000 sessions", 0, 1, at("sessions.db", &open));
        for trial in &common {
            add("1M messages of history", HISTORY, 1, at("history.db", trial));
            add("100,000 sessions", 0, 1, at("sessions.db", trial));
        }
        let with = |work| Trial { work, ..most.clone() };
        let eighth = |count: usize| count.div_ceil(8);
        let Work { senders, receivers, .. } = most.work;
        add("pull receivers", 0, 1, Trial { kind: Kind::Pull, ..most.clone() });
        add("one hot receiver", 0, 1, with(Work { receivers: 1, ..most.work }));
        add("64 KB bodies", 0, 1, with(Work { body_bytes: 65_536, ..most.work }));
        let share = Work { senders: eighth(senders), receivers: eighth(receivers), ..most.work };
        add("eight processes", 0, 8, with(share));
    }
}

/// The variant that the other timings of opening a store are compared with.
pub(crate) const OPEN_SMALL: &str = "open and send, small store";

/// Where a system is, if it is not made afresh for each trial, or why it cannot be run.
fn location(name: Name, args: &Args) -> Result<Option<String>> {
    match name {
        Name::Log | Name::Memory | Name::Sqlite => Ok(None),
        Name::Store => args.store.clone().context("name one with --store").map(Some),
        Name::Postgres => args
            .postgres
            .clone()
            .context("install PostgreSQL, or name a server with --postgres")
            .map(Some),
        Name::Nats | Name::Valkey => servers::program(name).map(|_| None),
    }
}
