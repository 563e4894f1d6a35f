//! Ranks that are threads of one process.

use std::{
    collections::{HashMap, VecDeque},
    panic::{self, AssertUnwindSafe},
    ptr::{self, NonNull},
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use aureole_memory_core::{GpuVendor, profile::hooks};
use parking_lot::Mutex;

use super::{Channel, End, Network, Owner, Remains};
use crate::{Comm, Error, Node, Result, Routing};

/// Ranks that are threads of this process. They need nothing installed.
#[derive(Debug)]
pub struct Threads;

struct Address {
    inbox: Sender<(usize, Vec<u8>)>,
    ended: AtomicBool,
    remains: Mutex<Vec<Remains>>,
}

/// What the ranks of one run share.
struct Process {
    ranks: Vec<Address>,
    tags: AtomicU64,
    /// By tag, the channels of which only one end has been made.
    half_made: Mutex<HashMap<u64, Arc<Mutex<Pipe>>>>,
}

struct Rank {
    rank: usize,
    inbox: Receiver<(usize, Vec<u8>)>,
    process: Arc<Process>,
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
        Self::run_with(ranks, Routing::from_env()?, rank_main)
    }

    /// The same, with limits on the transports in place of the environment's.
    pub fn run_with<T: Send, E: From<Error> + Send>(
        ranks: usize,
        routing: Routing,
        rank_main: impl Fn(Comm) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        if !(1..=Self::MAX_RANKS).contains(&ranks) {
            let reason = format!("asked for {ranks} thread ranks; use 1 to {}", Self::MAX_RANKS);
            return Err(Error::Start(reason).into());
        }
        let (addresses, inboxes): (Vec<_>, Vec<_>) = (0..ranks)
            .map(|_| mpsc::channel())
            .map(|(sender, inbox)| {
                (
                    Address {
                        inbox: sender,
                        ended: AtomicBool::new(false),
                        remains: Mutex::default(),
                    },
                    inbox,
                )
            })
            .unzip();
        let process = Arc::new(Process {
            ranks: addresses,
            tags: AtomicU64::new(0),
            half_made: Mutex::default(),
        });

        // A rank reports before it is seen to end, so a cause stands before its effects.
        let (report, reports) = mpsc::channel();
        let end = |rank: usize, outcome| {
            _ = report.send((rank, outcome));
            process.ranks[rank].ended.store(true, Release);
        };
        thread::scope(|scope| {
            for (rank, inbox) in inboxes.into_iter().enumerate() {
                let network = Rank { rank, inbox, process: process.clone() };
                let (rank_main, end) = (&rank_main, &end);
                let run = move || {
                    hooks::set_rank(rank);
                    let main = || {
                        rank_main(Comm::new(
                            network,
                            rank,
                            ranks,
                            Node { rank, size: ranks },
                            routing,
                        )?)
                    };
                    end(rank, panic::catch_unwind(AssertUnwindSafe(main)));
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

#[repr(align(128))]
struct Line(#[expect(dead_code, reason = "it is reached by its address")] [u8; 128]);

impl Network for Rank {
    fn send(&self, to: usize, letter: Vec<u8>) -> Result<()> {
        // That the rank has ended matters only to whoever waits for it.
        _ = self.process.ranks[to].inbox.send((self.rank, letter));
        Ok(())
    }

    fn poll(&self) -> Result<Option<(usize, Vec<u8>)>> {
        Ok(self.inbox.try_recv().ok())
    }

    fn has_ended(&self, rank: usize) -> Result<bool> {
        Ok(self.process.ranks[rank].ended.load(Acquire))
    }

    fn new_tag(&self) -> Result<u64> {
        Ok(self.process.tags.fetch_add(1, Relaxed))
    }

    unsafe fn channel(&self, end: End, owner: Owner) -> Result<Box<dyn Channel>> {
        let mut half_made = self.process.half_made.lock();
        let pipe = half_made
            .remove(&end.tag)
            .unwrap_or_else(|| half_made.entry(end.tag).or_default().clone());
        pipe.lock().owners.push(owner);
        Ok(Box::new(Copier { end, pipe }))
    }

    fn takes(&self, _: GpuVendor) -> bool {
        false
    }

    fn is_one_process(&self) -> bool {
        true
    }

    fn is_near(&self, _: usize) -> bool {
        true
    }

    fn allocate(&self, bytes: usize) -> Option<(u64, Owner)> {
        Remains::renew(&mut self.process.ranks[self.rank].remains.lock(), None);
        let mut lines = Vec::<Line>::new();
        lines.try_reserve_exact(bytes.div_ceil(size_of::<Line>())).ok()?;
        Some((lines.as_mut_ptr().expose_provenance() as u64, Arc::new(lines)))
    }

    fn reach(&self, _: usize, number: u64) -> NonNull<u8> {
        NonNull::new(ptr::with_exposed_provenance_mut(number as usize)).expect("it is an address")
    }

    fn keep(&self, remains: Remains) {
        Remains::renew(&mut self.process.ranks[self.rank].remains.lock(), Some(remains));
    }
}

/// What the ends of a channel share, so that a message outlives the end that started it.
#[derive(Default)]
struct Pipe {
    /// The addresses of the buffers that wait for the other end: the receiver's, and the sender's.
    started: [VecDeque<usize>; 2],
    owners: Vec<Owner>,
}

/// One end of a channel, in which whichever end starts later makes the copy. It stands in for MPI between
/// ranks that pretend to be on different nodes.
struct Copier {
    end: End,
    pipe: Arc<Mutex<Pipe>>,
}

impl Channel for Copier {
    unsafe fn start(&mut self, buffer: usize) -> Result<()> {
        let (End { sends, buffers, bytes, .. }, started) =
            (&self.end, &mut self.pipe.lock().started);
        let ours = buffers[buffer];
        match started[usize::from(!sends)].pop_front().map(ptr::with_exposed_provenance_mut) {
            None => started[usize::from(*sends)].push_back(ours.expose_provenance()),
            // SAFETY: the other end has started its buffer, which the pipe keeps.
            Some(theirs) => unsafe {
                if *sends { ours.copy_to(theirs, *bytes) } else { ours.copy_from(theirs, *bytes) }
            },
        }
        Ok(())
    }

    fn is_done(&mut self, buffer: usize) -> Result<bool> {
        Ok(!self.pipe.lock().started[usize::from(self.end.sends)]
            .contains(&self.end.buffers[buffer].addr()))
    }
}
