//! Ranks that are threads of one process.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{
            AtomicBool,
            Ordering::{Acquire, Release},
        },
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use aureole_memory_core::profile::hooks;

use super::Transport;
use crate::{Comm, Error, Node, Result};

/// Ranks that are threads of this process. They need nothing installed.
#[derive(Debug)]
pub struct Threads;

struct Address {
    inbox: Sender<(usize, Vec<u8>)>,
    ended: AtomicBool,
}

struct Channels {
    rank: usize,
    inbox: Receiver<(usize, Vec<u8>)>,
    ranks: Arc<[Address]>,
}

impl Threads {
    /// Runs `rank_main` on `ranks` threads, and returns their results in the order of the ranks.
    ///
    /// When a rank ends, any rank that waits for it gets [`Error::RankEnded`], so a failure cannot
    /// hang the others. The first error or panic, which is the cause of the rest, is passed on.
    ///
    /// ```
    /// use aureole_halo_comm::Threads;
    /// use aureole_parallel_algos::Sum;
    ///
    /// assert_eq!(Threads::run(3, |comm| comm.all_reduce(Sum, comm.rank()))?, [3, 3, 3]);
    /// # Ok::<(), aureole_halo_comm::Error>(())
    /// ```
    pub fn run<T: Send, E: From<Error> + Send>(
        ranks: usize,
        rank_main: impl Fn(Comm) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        if !(1..=Self::MAX_RANKS).contains(&ranks) {
            let reason = format!("asked for {ranks} thread ranks; use 1 to {}", Self::MAX_RANKS);
            return Err(Error::Start(reason).into());
        }
        let (addresses, inboxes): (Vec<_>, Vec<_>) = (0..ranks)
            .map(|_| mpsc::channel())
            .map(|(sender, inbox)| {
                (Address { inbox: sender, ended: AtomicBool::new(false) }, inbox)
            })
            .unzip();
        let addresses: Arc<[Address]> = addresses.into();

        // A rank reports before it is seen to end, so a cause stands before its effects.
        let (report, reports) = mpsc::channel();
        let end = |rank: usize, outcome| {
            _ = report.send((rank, outcome));
            addresses[rank].ended.store(true, Release);
        };
        thread::scope(|scope| {
            for (rank, inbox) in inboxes.into_iter().enumerate() {
                let channels = Channels { rank, inbox, ranks: addresses.clone() };
                let (rank_main, end) = (&rank_main, &end);
                let run = move || {
                    hooks::set_rank(rank);
                    let comm = Comm::new(channels, rank, ranks, Node { rank, size: ranks });
                    end(rank, panic::catch_unwind(AssertUnwindSafe(|| rank_main(comm))));
                };
                let thread = thread::Builder::new().name(format!("rank {rank}"));
                if let Err(error) = thread.spawn_scoped(scope, run) {
                    end(rank, Ok(Err(Error::Start(error.to_string()).into())));
                }
            }
        });

        let mut results = Vec::with_capacity(ranks);
        for (rank, outcome) in reports.try_iter() {
            results.push((rank, outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))?));
        }
        results.sort_unstable_by_key(|&(rank, _)| rank);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// The most ranks that [`run`](Self::run) starts.
    pub const MAX_RANKS: usize = 4096;
}

impl Transport for Channels {
    fn send(&self, to: usize, message: Vec<u8>) -> Result<()> {
        // That the rank has ended matters only to whoever waits for it.
        _ = self.ranks[to].inbox.send((self.rank, message));
        Ok(())
    }

    fn poll(&self) -> Result<Option<(usize, Vec<u8>)>> {
        Ok(self.inbox.try_recv().ok())
    }

    fn has_ended(&self, rank: usize) -> Result<bool> {
        Ok(self.ranks[rank].ended.load(Acquire))
    }
}
