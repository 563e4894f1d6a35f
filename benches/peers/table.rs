//! Times two sides in turn, and prints the results.

use std::{
    collections::BTreeMap,
    fmt::Display,
    hint::black_box,
    ops::RangeInclusive,
    thread,
    time::{Duration, Instant},
};

/// "Small" is the geometric mean over the powers of two with these exponents.
pub const SMALL: RangeInclusive<u32> = 14..=22;

pub const ROUNDS: usize = 11;
const ROUND: Duration = Duration::from_millis(4);

pub struct Table {
    json: bool,
    /// By case, backend and peer, the speed-ups at the small sizes.
    small: BTreeMap<[&'static str; 3], Vec<f64>>,
}

impl Table {
    pub fn new(json: bool) -> Self {
        Self { json, small: BTreeMap::new() }
    }

    pub fn start(&self) {
        if !self.json {
            Self::row(["case", "backend", "peer"], "n", "ours µs", "peer µs", "speed-up");
        }
    }

    fn row(
        [case, backend, peer]: [&str; 3],
        n: impl Display,
        ours: &str,
        theirs: &str,
        ratio: &str,
    ) {
        println!("{case:<24} {backend:<7} {n:>10} {ours:>10}  {peer:<10} {theirs:>10} {ratio:>8}");
    }

    /// Says that a peer or a backend is missing. With `--json`, that goes to standard error.
    pub fn missing(&self, what: &str, reason: impl Display) {
        if self.json {
            eprintln!("missing: {what}: {reason}")
        } else {
            println!("missing: {what}: {reason}")
        }
    }

    /// Each figure is the median of rounds that alternate between the sides.
    pub fn compare<A, B>(
        &mut self,
        names: [&'static str; 3],
        n: usize,
        mut ours: impl FnMut() -> A,
        mut theirs: impl FnMut() -> B,
    ) {
        // OpenMP's threads spin for milliseconds before they sleep.
        let rest = if names[2] == "openmp" { 5 * ROUND } else { ROUND / 4 };
        let both = |_| [round(rest, &mut ours), round(ROUND / 4, &mut theirs)];
        self.report(names, n, &Vec::from_iter((0..ROUNDS).map(both)));
    }

    /// Takes the seconds of both sides in each round.
    pub fn report(
        &mut self,
        names @ [case, backend, peer]: [&'static str; 3],
        n: usize,
        rounds: &[[f64; 2]],
    ) {
        let [ours_us, peer_us] = [0, 1].map(|side| {
            let mut times: Vec<_> = rounds.iter().map(|round| round[side]).collect();
            times.sort_by(f64::total_cmp);
            (times[times.len() / 2] * 1e9).round() / 1e3
        });
        if self.json {
            let line = serde_json::json!({
                "case": case, "backend": backend, "n": n, "ours_us": ours_us, "peer": peer, "peer_us": peer_us,
            });
            return println!("{line}");
        }
        let ratio = peer_us / ours_us;
        Self::row(
            names,
            n,
            &format!("{ours_us:.2}"),
            &format!("{peer_us:.2}"),
            &format!("{ratio:.3}"),
        );
        if n.is_power_of_two() && SMALL.contains(&n.ilog2()) {
            self.small.entry(names).or_default().push(ratio);
        }
    }

    pub fn finish(self) {
        for (names, ratios) in self.small {
            let mean =
                (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            Self::row(names, "small", "", "", &format!("{mean:.3}"));
        }
    }
}

/// Seconds a call, after the other side's threads have gone to sleep and this side has warmed up.
fn round<T>(rest: Duration, work: &mut impl FnMut() -> T) -> f64 {
    thread::sleep(rest);
    let (start, mut calls) = (Instant::now(), 0_u32);
    while calls == 0 || start.elapsed() < ROUND / 2 {
        black_box(work());
        calls += 2;
    }
    let start = Instant::now();
    (0..calls).for_each(|_| _ = black_box(work()));
    start.elapsed().as_secs_f64() / f64::from(calls)
}
