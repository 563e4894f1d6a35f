//! Shares the units of a task between the calling thread and its helpers.

use std::{
    cell::Cell,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use crate::team::Team;

/// A loop of this many items is worth sharing, however cheap its body.
const LONG_LOOP: usize = 1 << 19;
/// A shorter loop is timed on its first units, since its body may be anything: on this many items,
/// or this share of it if that is less.
const SAMPLE_ITEMS: usize = 1024;
const SAMPLE_SHARE: usize = 32;
/// The work that pays for an offer to the helpers, and what each thread adds to it. A shared loop takes at
/// least 2 µs on 2 cores of an EPYC, and 5 on 16 of a Xeon.
const OFFER: Duration = Duration::from_nanos(3600);
const OFFER_A_THREAD: Duration = Duration::from_nanos(200);
/// The most pieces in each thread's share, and the least work in one. Threads that finish early take
/// pieces from the others.
const MOST_PIECES: usize = 32;
const PIECE: Duration = Duration::from_micros(2);

type Run<'a> = &'a (dyn Fn(Range<usize>) + Sync);

/// A loop's start may be cheaper than its rest, so it is timed whole this often. If it has taken `SLOW`,
/// which sharing alone cannot explain, it is shared whatever its start. If it has taken less than `QUICK`,
/// reading the clock would add a tenth, so it is not timed again until the next audit.
const AUDIT_EVERY: u8 = 16;
const SLOW: Duration = Duration::from_micros(50);
const QUICK: Duration = Duration::from_micros(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    Quick,
    Usual,
    Slow,
}

/// What is known of a kernel from its earlier launches.
#[derive(Clone, Copy)]
struct History {
    kernel: u64,
    pace: Pace,
    until_audit: u8,
}

impl History {
    const fn new(kernel: u64) -> Self {
        Self { kernel, pace: Pace::Usual, until_audit: 0 }
    }
}

thread_local! {
    /// By a hash of the kernel. It forgets whichever had its place before.
    static HISTORIES: [Cell<History>; 127] =
        const { [const { Cell::new(History::new(0)) }; 127] };
}

/// Calls `run` on disjoint ranges that cover `0..units`. `kernel` is the same for each launch of one
/// at one size.
pub(crate) fn share(team: &Team, kernel: u64, units: usize, items: usize, run: Run<'_>) {
    if units < 2 {
        return run(0..units);
    }
    if items >= LONG_LOOP {
        return spread(team, Duration::MAX, 0..units, run);
    }
    HISTORIES.with(|all| {
        let history = &all[kernel as usize % all.len()];
        let known = Some(history.get()).filter(|known| known.kernel == kernel);
        let History { pace, until_audit, .. } = known.unwrap_or(History::new(kernel));
        if pace == Pace::Quick && until_audit > 0 {
            history.set(History { kernel, pace, until_audit: until_audit - 1 });
            return run(0..units);
        }
        let (sample, start) =
            (units.div_ceil(SAMPLE_SHARE.max(items / SAMPLE_ITEMS)), Instant::now());
        run(0..sample);
        let worth_sharing = OFFER + OFFER_A_THREAD * team.threads() as u32;
        let ahead = start.elapsed().as_nanos() as u64 * (units - sample) as u64 / sample as u64;
        match if pace == Pace::Slow { Duration::MAX } else { Duration::from_nanos(ahead) } {
            ahead if ahead >= worth_sharing => spread(team, ahead, sample..units, run),
            _ => run(sample..units),
        }
        let audited = |pace| History { kernel, pace, until_audit: AUDIT_EVERY };
        history.set(match until_audit.checked_sub(1) {
            Some(until_audit) => History { kernel, pace, until_audit },
            None => match start.elapsed() {
                taken if taken >= SLOW => audited(Pace::Slow),
                // It may have been quick only for being shared, which the next launch will show.
                _ if pace == Pace::Slow => History::new(kernel),
                taken if taken < QUICK => audited(Pace::Quick),
                _ => audited(Pace::Usual),
            },
        });
    });
}

/// Shares units that would take one thread the time `ahead`.
fn spread(team: &Team, ahead: Duration, mut rest: Range<usize>, run: Run<'_>) {
    let pieces = (ahead.div_duration_f64(PIECE) as usize / team.threads()).clamp(1, MOST_PIECES);
    let alone = rest.len().div_ceil(MOST_PIECES);
    while !rest.is_empty() && !try_spread(team, pieces, rest.clone(), run) {
        // Another thread has the team, and may soon be done with it.
        let piece = rest.start..rest.end.min(rest.start + alone);
        rest.start = piece.end;
        run(piece);
    }
}

fn try_spread(team: &Team, pieces: usize, units: Range<usize>, run: Run<'_>) -> bool {
    let threads = team.threads();
    let taken: SmallVec<[_; 16]> =
        (0..threads).map(|_| CachePadded::new(AtomicUsize::new(0))).collect();
    let (each, longer) = (units.len() / (threads * pieces), units.len() % (threads * pieces));
    // Where there are few units, they are spread over all the shares.
    let start_of = |piece: usize| units.start + piece * each + piece * longer / (threads * pieces);

    // A thread starts on the same share in every launch, which may still be in its cache.
    team.try_run(&|home| {
        for share in (home..threads).chain(0..home) {
            while taken[share].load(Relaxed) < pieces {
                let next = taken[share].fetch_add(1, Relaxed);
                if next < pieces {
                    run(start_of(share * pieces + next)..start_of(share * pieces + next + 1));
                }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use rayon::ThreadPoolBuilder;

    use super::*;

    #[test]
    fn a_loop_with_a_cheap_start_is_shared_once_it_has_proved_slow() {
        let team = Team::new(ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let (caller, helped) = (std::thread::current().id(), AtomicUsize::new(0));
        let run = |range: Range<usize>| {
            helped.fetch_add(usize::from(std::thread::current().id() != caller), Relaxed);
            if range.start > 0 {
                std::thread::sleep(Duration::from_millis(2));
            }
        };
        assert!((0..100).any(|_| {
            share(&team, 0, 4, 4, &run);
            helped.load(Relaxed) > 0
        }));
    }

    #[test]
    fn every_unit_runs_exactly_once_while_callers_compete() {
        let team = Team::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap());
        let check = || {
            for units in [0, 1, 2, 3, 23, 95, 96, 97, 1000, 100_003].repeat(10) {
                for items in [units, LONG_LOOP] {
                    let runs: Vec<_> = (0..units).map(|_| AtomicUsize::new(0)).collect();
                    share(&team, 0, units, items, &|range| {
                        runs[range].iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
                    });
                    assert!(runs.iter().all(|count| count.load(Relaxed) == 1), "{units} units");
                }
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(check)));
    }
}
