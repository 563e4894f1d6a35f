//! The text of the profile, for any number of ranks.

use std::{cmp::Reverse, collections::BTreeMap, fmt, time::Duration};

use super::{Activity, Counter, Entry, Report};
use crate::Space;

/// A line is pointed out if one rank's copies there are this many, and this large on average.
const RECURRING_CALLS: u64 = 10;
const RECURRING_BYTES: u64 = 1 << 20;

/// The reports of all ranks.
pub(super) struct Table<'a>(pub(super) &'a [Report]);

/// Counters by rank, under a name; or for a region, under its whole path.
type Rows<'a> = BTreeMap<(Activity, Vec<&'a str>), BTreeMap<usize, Counter>>;

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rows, mut kernels_inside) = (Rows::new(), BTreeMap::<_, Duration>::new());
        for (rank, report) in self.0.iter().enumerate() {
            for Entry { activity, name, regions, counter } in report.entries() {
                let regions: Vec<_> = regions.iter().map(String::as_str).collect();
                let outer = if *activity == Activity::Region { &regions[..] } else { &[] };
                let row = rows.entry((*activity, [outer, &[name]].concat())).or_default();
                *row.entry(rank).or_default() += *counter;
                for depth in (0..regions.len()).filter(|_| *activity == Activity::Kernel) {
                    *kernels_inside.entry(regions[..=depth].to_vec()).or_default() += counter.time;
                }
            }
        }
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_by_cached_key(|((activity, _), ranks)| {
            let time = ranks.values().copied().sum::<Counter>().time;
            (*activity, Reverse((*activity != Activity::Region).then_some(time)))
        });

        match self.0.len() {
            1 => writeln!(f, "Aureole profile")?,
            ranks => writeln!(f, "Aureole profile, summed over {ranks} ranks")?,
        }
        self.line(f, ["", "calls", "ms", "least", "most", "bytes", "GB/s", "name"])?;
        for ((activity, path), ranks) in &rows {
            let mut name = "  ".repeat(path.len() - 1) + &one_line(path[path.len() - 1]);
            if let Some(time) = kernels_inside.get(path).filter(|_| *activity == Activity::Region) {
                name += &format!(" (its kernels: {} ms)", milliseconds(*time));
            }
            self.row(f, *activity, &name, ranks)?;
        }
        self.peaks(f)?;
        for ((activity, path), ranks) in &rows {
            let recurs = |each: &&Counter| {
                each.calls >= RECURRING_CALLS && each.bytes / each.calls >= RECURRING_BYTES
            };
            if let (Activity::Upload | Activity::Download, Some(Counter { calls, bytes, .. })) =
                (activity, ranks.values().filter(recurs).max_by_key(|each| each.bytes))
            {
                let (line, verb, size) = (one_line(path[0]), activity.word(), size(bytes / calls));
                writeln!(
                    f,
                    "note: {line} {verb}s {size}, {calls} times; keep that data on one side, or touch \
                     only a slice"
                )?;
            }
        }
        Ok(())
    }
}

impl Table<'_> {
    fn line(&self, f: &mut fmt::Formatter<'_>, cells: [&str; 8]) -> fmt::Result {
        let [activity, calls, time, least, most, bytes, rate, name] = cells;
        write!(f, "{activity:<17} {calls:>9} {time:>11}")?;
        if self.0.len() > 1 {
            write!(f, " {least:>11} {most:>11}")?;
        }
        writeln!(f, " {bytes:>10} {rate:>7}  {name}")
    }

    fn row(
        &self,
        f: &mut fmt::Formatter<'_>,
        activity: Activity,
        name: &str,
        ranks: &BTreeMap<usize, Counter>,
    ) -> fmt::Result {
        let Counter { calls, bytes, time } = ranks.values().copied().sum();
        let times = (0..self.0.len()).map(|rank| ranks.get(&rank).map(|each| each.time));
        let [least, most] = [times.clone().min(), times.max()]
            .map(|time| milliseconds(time.flatten().unwrap_or_default()));
        let moves = matches!(activity, Activity::Upload | Activity::Download | Activity::Copy);
        let rate =
            Some(bytes as f64 / time.as_nanos() as f64).filter(|rate| moves && rate.is_finite());
        let rate = rate.map(|rate| format!("{rate:.1}")).unwrap_or_default();
        let bytes = if bytes > 0 { size(bytes) } else { String::new() };
        let (calls, time) = (calls.to_string(), milliseconds(time));
        self.line(f, [activity.word(), &calls, &time, &least, &most, &bytes, &rate, name])
    }

    fn peaks(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for space in [Space::Device, Space::Pinned] {
            let peaks = self.0.iter().map(|report| report.peak(space) as u64);
            let [least, most] =
                [peaks.clone().min(), peaks.clone().max()].map(Option::unwrap_or_default);
            if most > 0 {
                let [least, most, sum] = [least, most, peaks.sum()].map(size);
                self.line(f, ["peak memory", "", "", &least, &most, &sum, "", space.name()])?;
            }
        }
        Ok(())
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64() * 1e3)
}

/// As `512 B`, `1.5 MiB` or `2 GiB`.
fn size(bytes: u64) -> String {
    let power = bytes.max(1).ilog2() / 10;
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
    format!("{} {unit}", (bytes as f64 / 1024_f64.powi(power as i32) * 10.0).round() / 10.0)
}

/// A name cannot break a row, or command a terminal.
fn one_line(name: &str) -> String {
    name.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(activity: Activity, path: &[&str], calls: u64, bytes: u64, ms: u64) -> Entry {
        let mut regions: Vec<_> = path.iter().map(ToString::to_string).collect();
        let counter = Counter { calls, bytes, time: Duration::from_millis(ms) };
        Entry { activity, name: regions.pop().unwrap(), regions, counter }
    }

    #[test]
    fn rows_are_summed_over_ranks_beside_the_least_and_the_most() {
        let first = vec![
            entry(Activity::Kernel, &["step", "solve", "a.rs:1"], 2, 0, 10),
            entry(Activity::Kernel, &["step", "two\nlines"], 1, 0, 50),
            entry(Activity::Upload, &["a.rs:2"], 16, 1 << 31, 100),
            entry(Activity::Download, &["a.rs:3"], 1000, 8000, 1),
            entry(Activity::Region, &["step"], 1, 0, 70),
            entry(Activity::Region, &["step", "solve"], 1, 0, 80),
        ];
        let second = vec![entry(Activity::Kernel, &["a.rs:1"], 3, 0, 30)];
        let ranks = [Report::new(first, [1536, 0]), Report::new(second, [512, 0])];
        let expected = "\
Aureole profile, summed over 2 ranks
                      calls          ms       least        most      bytes    GB/s  name
kernel                    1      50.000       0.000      50.000                     two lines
kernel                    5      40.000      10.000      30.000                     a.rs:1
upload                   16     100.000       0.000     100.000      2 GiB    21.5  a.rs:2
download               1000       1.000       0.000       1.000    7.8 KiB     0.0  a.rs:3
region                    1      70.000       0.000      70.000                     step (its kernels: 60.000 ms)
region                    1      80.000       0.000      80.000                       solve (its kernels: 10.000 ms)
peak memory                                   512 B     1.5 KiB      2 KiB          device
note: a.rs:2 uploads 128 MiB, 16 times; keep that data on one side, or touch only a slice
";
        assert_eq!(Table(&ranks).to_string(), expected);
    }
}
