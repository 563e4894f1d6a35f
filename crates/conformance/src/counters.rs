//! The profile's counters.

use std::time::{Duration, Instant};

use crate::{Result, Tests, mirrors::on, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        work_is_listed_by_label_line_and_region,
        a_region_can_replace_another,
        a_long_run_is_counted_and_timed
    ]
}

fn work_is_listed_by_label_line_and_region<B: Backend>(dev: &B) -> Result {
    let mut x = Array::from_vec(dev, vec![1_u32; 4])?;
    let (line, report) = profile::measure(|| {
        let _step = profile::region("step");
        let inner = profile::region(format!("stage {}", 1));
        let first = line!() + 1;
        dev.for_each(4, kernel!([&mut x], |i| x[i] *= 2).named("double"))?;
        drop(inner);
        dev.reduce(4, Sum, kernel!([&x], |i| x[i]))?;
        x.host().map(|_| first)
    });
    let (line, listed) = (line?, |activity| {
        let entries = report.entries().iter().filter(|entry| entry.activity == activity);
        entries
            .map(|entry| format!("{} in {}", entry.name, entry.regions.join("/")))
            .collect::<Vec<_>>()
    });
    let at = |offset, regions| format!("{}:{} in {regions}", file!(), line + offset);
    assert_eq!(listed(Activity::Kernel), [at(2, "step"), "double in step/stage 1".into()]);
    assert_eq!(listed(Activity::Region), ["stage 1 in step", "step in "]);
    if !B::UNIFIED {
        assert_eq!(listed(Activity::Upload), [at(0, "step/stage 1")]);
        assert_eq!(listed(Activity::Download), [at(3, "step")]);
    }
    Ok(())
}

fn a_region_can_replace_another<B: Backend>(dev: &B) -> Result {
    let (outcome, report) = profile::measure(|| {
        let [first, _second] = ["first", "second"].map(profile::region);
        drop(first);
        on::add(dev, &mut Array::zeros(dev, 1)?, 1)
    });
    assert_eq!(report.entries()[0].regions, ["second"]);
    Ok(outcome?)
}

fn a_long_run_is_counted_and_timed<B: Backend>(dev: &B) -> Result {
    let start = Instant::now();
    let (outcome, report) = profile::measure(|| {
        let mut x = Array::zeros(dev, 100)?;
        drop(Array::<u32, _>::zeros(dev, 50)?);
        let _third = Array::<u32, _>::zeros(dev, 20)?;
        dev.record(|| (0..3000).try_for_each(|_| on::add(dev, &mut x, 1)))?;
        x.to_vec()
    });
    assert_eq!(outcome?, [3000; 100]);
    let kernels = report.total(Activity::Kernel);
    assert_eq!((kernels.calls, report.peak(Space::Device)), (3000, 600));
    assert!(Duration::ZERO < kernels.time && kernels.time < start.elapsed(), "{report}");
    Ok(())
}
