//! Arrays follow the work between host and device.

use std::assert_matches;

use crate::{Result, Tests, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        a_host_write_does_not_overtake_a_queued_kernel,
        reused_memory_is_zeroed,
        empty_arrays_and_ranges_are_ordinary,
        bad_ranges_and_sizes_are_errors,
    ]
}

fn a_host_write_does_not_overtake_a_queued_kernel<B: Backend>(dev: &B) -> Result {
    for mut x in [Array::zeros(dev, 1)?, Array::pinned(dev, 1)?] {
        let mut seen = Array::<u32, _>::zeros(dev, 4)?;
        for round in 0..4 {
            x.host_mut()?[0] = 10 + round as u32;
            dev.for_each(round..round + 1, kernel!([&x, &mut seen], |i| seen[i] = x[0]))?;
        }
        // Its pinned block goes back to the pool, and must not be handed out while it is in use.
        drop(x);
        Array::<u32, _>::pinned(dev, 1)?.host_mut()?[0] = 99;
        assert_eq!(seen.host()?, [10, 11, 12, 13]);
    }
    Ok(())
}

fn reused_memory_is_zeroed<B: Backend>(dev: &B) -> Result {
    for _ in 0..3 {
        let mut x = Array::<[i16; 3], _>::zeros(dev, 1000)?;
        assert_eq!(x.host()?, [[0; 3]; 1000]);
        dev.for_each(1000, kernel!([&mut x], |i| x[i] = [-1; 3]))?;
    }
    Ok(())
}

fn empty_arrays_and_ranges_are_ordinary<B: Backend>(dev: &B) -> Result {
    for mut x in
        [Array::<u8, _>::zeros(dev, 0)?, Array::from_vec(dev, vec![])?, Array::pinned(dev, 0)?]
    {
        let mut len = Array::from_vec(dev, vec![7])?;
        dev.for_each(1, kernel!([&x, &mut len], |i| len[i] = x.len()))?;
        dev.for_each(3..3, kernel!([&mut x], |i| x[i] = 1))?;
        assert!(x.host()?.is_empty() && x.host_mut()?.is_empty() && len.host()? == [0]);
    }
    assert!(Array::from_vec(dev, vec![1, 2, 3])?.slice(3..3)?.host()?.is_empty());
    Ok(())
}

fn bad_ranges_and_sizes_are_errors<B: Backend>(dev: &B) -> Result {
    let x = Array::from_vec(dev, vec![1_i32, 2, 3])?;
    assert_eq!(x.slice(1..=3).err(), Some(DeviceError::BadRange { range: 1..4, len: 3 }));
    assert_eq!(x.slice(1..)?.slice(1..)?.host()?, [3]);
    assert_matches!(Array::<f64, _>::zeros(dev, usize::MAX / 4), Err(DeviceError::TooLarge { .. }));
    let error = Array::<u8, _>::zeros(dev, 1 << 50).unwrap_err().to_string();
    assert!(error.contains("memory: asked for 1125899906842624 bytes"), "{error}");
    assert_eq!(dev.reduce(3, Sum, kernel!([&x], |i| x[i]))?, 6);
    Ok(())
}
