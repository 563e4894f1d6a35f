//! Shares the units of a task between the calling thread and its helpers.

use std::{
    cell::Cell,
    ops::Range,
    time::{Duration, Instant},
};

use crate::team::{Run, Team};

/// A loop of this many items is worth sharing, however cheap its body.
const LONG_LOOP: usize = 1 << 19;
/// A shorter loop is timed on its first units, since its body may be anything: on this many items,
/// or this share of it if that is less.
const SAMPLE_ITEMS: usize = 1024;
const SAMPLE_SHARE: usize = 32;
/// A sample that takes no longer than this may have done nothing but wait for memory. Before the loop is shared on its
/// word, there is another that is this many times as long.
const FEW_MISSES: Duration = Duration::from_nanos(500);
const SECOND_SAMPLE: usize = 8;
/// The work that pays for an offer to the helpers, and what each thread adds to it. A shared loop takes at
/// least 0.7 µs on 2 cores of an EPYC, and 2.5 on 16 of a Xeon.
const OFFER: Duration = Duration::from_nanos(1400);
const OFFER_A_THREAD: Duration = Duration::from_nanos(100);
/// The most pieces in each thread's share, and the least work in one. Threads that finish early take
/// pieces from the others.
const MOST_PIECES: usize = 32;
const PIECE: Duration = Duration::from_micros(2);

/// A loop's start may be cheaper than its rest, so it is timed whole this often. If it has taken `SLOW`,
/// which sharing alone cannot explain, it is shared whatever its start.
const AUDIT_EVERY: u8 = 16;
const SLOW: Duration = Duration::from_micros(50);

/// How a loop is run until its next audit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// On the caller's thread.
    Quick,
    /// As its sample says.
    Unsure,
    /// By all, since it would take one thread this long.
    Long(Duration),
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
        Self { kernel, pace: Pace::Unsure, until_audit: 0 }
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
        if until_audit > 0 {
            history.set(History { kernel, pace, until_audit: until_audit - 1 });
            match pace {
                Pace::Quick => return run(0..units),
                Pace::Long(work) => return spread(team, work, 0..units, run),
                Pace::Unsure => {}
            }
        }
        let (start, was_slow) = (Instant::now(), pace == Pace::Long(Duration::MAX));
        let worth_sharing = OFFER + OFFER_A_THREAD * team.threads() as u32;
        let (sample, ahead) = if was_slow {
            (0, Duration::MAX)
        } else {
            estimate(units, items, worth_sharing, start, run)
        };
        let is_shared = ahead >= worth_sharing;
        if is_shared {
            spread(team, ahead, sample..units, run)
        } else {
            run(sample..units)
        }
        if until_audit == 0 {
            let audited = |pace| History { kernel, pace, until_audit: AUDIT_EVERY };
            history.set(match start.elapsed() {
                taken if taken >= SLOW => audited(Pace::Long(Duration::MAX)),
                // It may have been quick only for being shared, which the next launch will show.
                _ if was_slow => History::new(kernel),
                _ if is_shared => audited(Pace::Long(ahead)),
                taken if taken < worth_sharing => audited(Pace::Quick),
                _ => audited(Pace::Unsure),
            });
        }
    });
}

/// Runs the first units, from the time `start`. Returns their number, and how long the rest would take.
fn estimate(
    units: usize,
    items: usize,
    worth_sharing: Duration,
    start: Instant,
    run: Run<'_>,
) -> (usize, Duration) {
    let time = |sample: Range<usize>, start: Instant| {
        run(sample.clone());
        let taken = start.elapsed();
        let ahead = taken.as_nanos() as u64 * (units - sample.end) as u64 / sample.len() as u64;
        (taken, Duration::from_nanos(ahead))
    };
    let first = units.div_ceil(SAMPLE_SHARE.max(items / SAMPLE_ITEMS));
    let (taken, ahead) = time(0..first, start);
    // A shared loop leaves its items in other cores' caches. One such miss would have it shared for ever.
    let second = (SECOND_SAMPLE * first).min(units / 4);
    if ahead < worth_sharing || taken > FEW_MISSES || second <= first {
        return (first, ahead);
    }
    (first + second, time(first..first + second, Instant::now()).1)
}

/// Shares the `rest` of a loop, which would take one thread the time `work`.
fn spread(team: &Team, work: Duration, mut rest: Range<usize>, run: Run<'_>) {
    let most = MOST_PIECES.min(rest.len().div_ceil(team.threads()));
    let pieces = (work.div_duration_f64(PIECE) as usize / team.threads()).clamp(1, most);
    let alone = rest.len().div_ceil(MOST_PIECES);
    while !rest.is_empty() && !team.try_run(rest.clone(), pieces, run) {
        // Another thread has the team, and may soon be done with it.
        let piece = rest.start..rest.end.min(rest.start + alone);
        rest.start = piece.end;
        run(piece);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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
