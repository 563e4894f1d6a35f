//! Results that are waited for later, or left on the device.

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        results_have_the_same_bits_in_all_three_ways,
        counts_come_back_in_all_three_ways,
        scalars_feed_recorded_launches,
        a_short_output_is_reported_by_the_next_wait,
    ]
}

fn results_have_the_same_bits_in_all_three_ways<B: Backend>(dev: &B) -> Result {
    let x = Array::from_iter(dev, (0..1_200_000).map(|k| f64::from(k).sin() * f64::from(k % 977)))?;
    let reducers = (Sum, ReproducibleSum.starting_at(0.1), ArgMax, Any);
    let values = || kernel!([&x], |i| (x[i], x[i], (x[i], i), x[i] > 970.0));
    let mut stored = Scalar::new(dev, (1.0, 1.0, Some((1.0, 1)), true))?;
    for len in [1, 0, 5000, 100_000, 290_000, x.len()] {
        let pending = dev.later().reduce(len, reducers, values())?;
        drop(dev.later().reduce(len, reducers, values())?);
        dev.storing(&mut stored).reduce(len, reducers, values())?;
        let place = kernel!([&stored], |_| if stored.2.1 { stored.2.0.1 + 1 } else { 0 });
        let (place, now) = (dev.reduce(1, Sum, place)?, dev.reduce(len, reducers, values())?);
        assert_eq!([pending.wait()?, stored.get()?], [now; 2], "{len} items");
        assert_eq!(place, now.2.map_or(0, |(_, index)| index + 1));
    }
    Ok(())
}

fn counts_come_back_in_all_three_ways<B: Backend>(dev: &B) -> Result {
    for len in [0, 10, 30_000] {
        let x = Array::from_iter(dev, 0..len as u32)?;
        let [mut a, mut b, mut c] =
            [(); 3].map(|()| Array::from_vec(dev, vec![u32::MAX; len]).unwrap());
        let (is_low, is_odd) =
            (|| kernel!([], |v: u32| v < 4), || kernel!([], |v: u32| v % 2 == 1));
        let mut counts = Scalar::new(dev, [9; 2])?;
        let pending = dev.later().partition3(&x, &mut a, &mut b, &mut c, is_low(), is_odd())?;
        dev.storing(&mut counts).partition3(&x, &mut a, &mut b, &mut c, is_low(), is_odd())?;
        let expected = [len.min(4), len.saturating_sub(4) / 2];
        assert_eq!([pending.wait()?, counts.get()?], [expected; 2]);
        let odd_then_old =
            (0..len).map(|k| if k < expected[1] { 2 * k as u32 + 5 } else { u32::MAX });
        assert!(b.host()?.iter().copied().eq(odd_then_old));

        let total = dev.later().exclusive_scan(&x, &mut a, Max.starting_at(5))?;
        assert_eq!(total.wait()?, len.max(6) as u32 - 1);
    }
    Ok(())
}

/// Each step keeps the highest items that make up five eighths of the last sum, with no word from the host.
fn scalars_feed_recorded_launches<B: Backend>(dev: &B) -> Result {
    let len = 1 << 16;
    let (x, mut kept) = (Array::from_iter(dev, 0..len as u64)?, Array::zeros(dev, len)?);
    let (mut count, mut sum) = (Scalar::new(dev, len)?, Scalar::new(dev, 0)?);
    kept.copy_from(&x)?;
    for step in 1..=6 {
        dev.record(|| {
            let live = kernel!([&kept, &count], |i| if i < count { kept[i] } else { 0 });
            dev.storing(&mut sum).reduce(len, Sum, live)?;
            let is_high = kernel!([&sum, last = len as u64 - 1], |v: u64| (v + last)
                * (last - v + 1)
                < sum * 5 / 4);
            dev.storing(&mut count).select(&x, &mut kept, is_high)
        })?;
        let (sum, last) = (sum.get()?, len as u64 - 1);
        let expected =
            Vec::from_iter((0..=last).filter(|v| (v + last) * (last - v + 1) < sum * 5 / 4));
        assert_eq!(kept.slice(..count.get()?)?.sum()?, expected.iter().sum(), "step {step}");
        assert!(!expected.is_empty() && count.get()? == expected.len());
    }
    Ok(())
}

fn a_short_output_is_reported_by_the_next_wait<B: Backend>(dev: &B) -> Result {
    let mut y = Array::zeros(dev, 8)?;
    let pending = dev.later().select_by_index(9, y.slice_mut(..5)?, kernel!([], |_| true));
    let too_short = DeviceError::OutputTooShort { output: 1, len: 5, needed: 9 };
    assert_eq!(pending.and_then(|pending| pending.wait()), Err(too_short));
    assert_eq!(y.host()?[5..], [0; 3]);
    Ok(())
}
