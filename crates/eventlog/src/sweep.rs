//! Reads many logs at once, and keeps one that goes wrong from stopping the others.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use model::{App, Run};
use rayon::prelude::*;
use source::{Log, Opened, ReadError};

use crate::pipeline;
use crate::stitch::Stitcher;

/// Small enough to stay in the cache between reading and parsing, and large enough that few plans straddle two.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// About how much text a worker takes at a time. The result does not depend on it.
    pub piece_size: usize,
    /// Sees a run's id, attempt, name and user. A log that it declines is read no further.
    pub wanted: &'a (dyn Fn(&App) -> bool + Sync),
    /// Once it is true, no more is read, and the logs that are not finished give nothing.
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Default for Reader<'_> {
    fn default() -> Self {
        Self {
            piece_size: PIECE_BYTES,
            wanted: &|_| true,
            is_cancelled: &|| false,
        }
    }
}

impl Reader<'_> {
    /// For each of `logs`, what `take` made of its runs: one, or any number for a zip.
    ///
    /// Each thread holds one run at a time. `done` is told of each of `logs` as it is finished.
    pub fn read_all<T: Send>(
        &self,
        logs: &[Log],
        take: impl Fn(&Log, Result<Run, ReadError>) -> T + Sync,
        done: impl Fn(&Log) + Sync,
    ) -> Vec<Vec<T>> {
        // The largest go first, so that the threads finish together.
        let mut order: Vec<_> = logs.iter().enumerate().collect();
        order.sort_by_key(|(_, log)| Reverse(log.size()));
        announce(&order);
        let next = AtomicUsize::new(0);
        let work = || {
            let turns = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
            turns
                .map(|&(at, log)| (at, self.read(log, &take), done(log)))
                .collect::<Vec<_>>()
        };
        let mut results: Vec<_> = rayon::broadcast(|_| work()).into_iter().flatten().collect();
        results.sort_unstable_by_key(|(at, ..)| *at);
        results.into_iter().map(|(_, taken, ())| taken).collect()
    }

    /// What `take` made of each run of one log.
    pub fn read<T: Send>(
        &self,
        log: &Log,
        take: &(impl Fn(&Log, Result<Run, ReadError>) -> T + Sync),
    ) -> Vec<T> {
        if (self.is_cancelled)() {
            return Vec::new();
        }
        let attempt = |log: &Log| {
            catch_unwind(AssertUnwindSafe(|| self.try_read(log, take))).unwrap_or_else(|_| {
                Err(ReadError::Unreadable(
                    "sparkmedic hit a fault of its own on it".into(),
                ))
            })
        };
        let mut result = attempt(log);
        if let Err(ReadError::Vanished) = result
            && let Some(renamed) = log.look_up_again()
        {
            result = attempt(&renamed);
        }
        result.unwrap_or_else(|error| vec![take(log, Err(error))])
    }

    fn try_read<T: Send>(
        &self,
        log: &Log,
        take: &(impl Fn(&Log, Result<Run, ReadError>) -> T + Sync),
    ) -> Result<Vec<T>, ReadError> {
        Ok(match log.open(self.piece_size)? {
            Opened::Archive(logs) => logs
                .par_iter()
                .flat_map_iter(|log| self.read(log, take))
                .collect(),
            Opened::Text(cutter) => {
                let stitcher = Stitcher::new(log, self.wanted);
                let run = pipeline::read(cutter, stitcher, self.is_cancelled)?;
                run.filter(|run| (self.wanted)(&run.app))
                    .map(|run| take(log, Ok(run)))
                    .into_iter()
                    .collect()
            }
        })
    }
}

/// Tells each storage which of its files will be opened, so that a remote one can fetch ahead.
fn announce(order: &[(usize, &Log)]) {
    let mut by_storage = Vec::<(&Log, Vec<_>)>::new();
    for &(_, log) in order {
        match by_storage
            .iter_mut()
            .find(|(first, _)| Arc::ptr_eq(&first.storage, &log.storage))
        {
            Some((_, files)) => files.extend_from_slice(&log.parts),
            None => by_storage.push((log, log.parts.clone())),
        }
    }
    for (log, files) in by_storage {
        log.storage.prefetch(&files);
    }
}
