//! Shares the units of a task between the calling thread and its helpers.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use crate::team::Team;

/// A loop of this many items is worth waking the helpers, however cheap its body.
const LONG_LOOP: usize = 1 << 19;
/// A shorter loop is timed on its first units, since its body may be anything: on this many items,
/// or this share of it if that is less.
const SAMPLE_ITEMS: usize = 1024;
const SAMPLE_SHARE: usize = 32;
/// The work that pays for an offer to helpers that are awake, and for waking them.
const WORTH_SHARING: Duration = Duration::from_micros(4);
const WORTH_WAKING: Duration = Duration::from_micros(40);
/// The most pieces in each thread's share, and the least work in one. Threads that finish early take
/// pieces from the others.
const MOST_PIECES: usize = 32;
const PIECE: Duration = Duration::from_micros(2);

type Run<'a> = &'a (dyn Fn(Range<usize>) + Sync);

/// Calls `run` on disjoint ranges that cover `0..units`.
pub(crate) fn share(team: &Team, units: usize, items: usize, run: Run<'_>) {
    if units < 2 {
        return run(0..units);
    }
    let (mut rest, mut now, mut ahead) = (0..units, Instant::now(), Duration::MAX);
    if items < LONG_LOOP {
        rest.start = units.div_ceil(SAMPLE_SHARE.max(items / SAMPLE_ITEMS));
        run(0..rest.start);
        let start = std::mem::replace(&mut now, Instant::now());
        ahead = (now - start).mul_f64(rest.len() as f64 / rest.start as f64);
    }
    let pieces = ahead.div_duration_f64(PIECE) as usize / team.threads();
    let alone = rest.len().div_ceil(MOST_PIECES);
    while ahead >= WORTH_SHARING && rest.len() > 1 {
        if spread(team, now, ahead >= WORTH_WAKING, pieces.clamp(1, MOST_PIECES), rest.clone(), run)
        {
            return;
        }
        // Another thread has the team, and may soon be done with it.
        let piece = rest.start..rest.end.min(rest.start + alone);
        rest.start = piece.end;
        run(piece);
    }
    run(rest);
}

fn spread(
    team: &Team,
    now: Instant,
    is_long: bool,
    pieces: usize,
    units: Range<usize>,
    run: Run<'_>,
) -> bool {
    let threads = team.threads();
    let taken: SmallVec<[_; 16]> =
        (0..threads).map(|_| CachePadded::new(AtomicUsize::new(0))).collect();
    let (each, longer) = (units.len() / (threads * pieces), units.len() % (threads * pieces));
    // Where there are few units, they are spread over all the shares.
    let start_of = |piece: usize| units.start + piece * each + piece * longer / (threads * pieces);

    // A thread starts on the same share in every launch, which may still be in its cache.
    team.try_run(now, is_long, &|home| {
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
    fn every_unit_runs_exactly_once_while_callers_compete() {
        let team = Team::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap());
        let check = || {
            for units in [0, 1, 2, 3, 23, 95, 96, 97, 1000, 100_003].repeat(10) {
                for items in [units, LONG_LOOP] {
                    let runs: Vec<_> = (0..units).map(|_| AtomicUsize::new(0)).collect();
                    share(&team, units, items, &|range| {
                        runs[range].iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
                    });
                    assert!(runs.iter().all(|count| count.load(Relaxed) == 1), "{units} units");
                }
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(check)));
    }
}
