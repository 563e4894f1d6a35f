//! Borrowed slices in the memory map.

use std::panic::{self, AssertUnwindSafe};

use crate::{
    Result, Tests,
    mirrors::{NONE, moves, on},
    named,
    prelude::*,
};

pub fn tests<B: Backend>() -> Tests<B> {
    named![
        a_part_and_then_the_whole_are_mapped,
        addresses_resolve_inside_their_slices,
        overlapping_maps_are_refused,
        writes_come_back_however_the_scope_ends,
    ]
}

fn a_part_and_then_the_whole_are_mapped<B: Backend>(dev: &B) -> Result {
    let mut xs: Vec<u32> = (0..10).collect();
    moves(dev, [(1, 3), (1, 3)], || {
        MemoryMap::scope(dev, |map| on::add(dev, map.write(&mut xs[4..7])?, 10))
    })?;
    assert_eq!(xs, [0, 1, 2, 3, 14, 15, 16, 7, 8, 9]);

    let (mut odd, mut even, address) = ([0; 6], [0; 6], xs.as_ptr());
    let count = moves(dev, [(1, 10), (2, 10)], || {
        MemoryMap::scope(dev, |map| {
            let x = map.read(&xs)?;
            assert_eq!((on::read(dev, x)?, x.host()?.as_ptr()), (on::hash(&xs), address));
            let is_odd = kernel!([], |value: u32| value % 2 == 1);
            dev.partition(x, map.write(&mut odd)?, map.write(&mut even)?, is_odd)
        })
    })?;
    assert_eq!((count, odd, even), (5, [1, 3, 15, 7, 9, 0], [0, 2, 14, 16, 8, 0]));
    Ok(())
}

fn addresses_resolve_inside_their_slices<B: Backend>(dev: &B) -> Result {
    let xs: Vec<u32> = (0..4000).collect();
    MemoryMap::scope(dev, |map| {
        let parts = xs.chunks(4).map(|part| map.read(&part[..3]));
        let views = moves(dev, [NONE; 2], || parts.collect::<std::result::Result<Vec<_>, _>>())?;
        for (index, x) in xs.iter().enumerate() {
            let first = views[index / 4].device_ptr(dev, panic::Location::caller())?;
            let inside = (index % 4 < 3).then_some(first.wrapping_add(index % 4).cast_mut());
            assert_eq!((map.device_address(x), map.contains(x)), (inside, inside.is_some()));
        }
        let part = map.find(&xs[41..43]).expect("it is mapped");
        assert_eq!(moves(dev, [NONE; 2], || on::read(dev, part))?, on::hash(&[41, 42]));
        assert!(
            [41..44, 43..44, 39..42, 41..45]
                .into_iter()
                .all(|range| map.find(&xs[range]).is_none())
        );
        assert!(!map.contains(std::ptr::without_provenance::<u8>(usize::MAX)));
        Ok(())
    })
}

fn overlapping_maps_are_refused<B: Backend>(dev: &B) -> Result {
    let xs = [1_u32; 10];
    MemoryMap::scope(dev, |outer| {
        outer.read(&xs[4..7])?;
        outer.nested(|inner| {
            for range in [0..10, 0..5, 5..6, 4..7, 6..10] {
                let error = inner.read(&xs[range]).err().expect("it overlaps").to_string();
                assert!(error.contains("overlap") && error.contains("maps.rs"), "{error}");
            }
            [0..4, 7..10, 5..5]
                .into_iter()
                .try_for_each(|range| inner.read(&xs[range]).map(drop))?;
            assert!(inner.find(&xs[4..5]).is_some() && outer.contains(&xs[0]));
            // The view could outlive the inner scope.
            assert!(outer.find(&xs[..1]).is_none());
            Ok::<_, Error>(())
        })?;
        assert!(outer.contains(&xs[4]) && !outer.contains(&xs[0]));
        Ok(outer.read(&xs[..4]).map(drop)?)
    })
}

fn writes_come_back_however_the_scope_ends<B: Backend>(dev: &B) -> Result {
    let (side, mut xs) = (dev.new_queue()?, [0; 3]);
    for ending in 0..3 {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            MemoryMap::scope(dev, |map| {
                on::add(&side, map.write(&mut xs)?, 1)?;
                match ending {
                    0 => Err(DeviceError::Unsupported("the rest")),
                    1 => panic::resume_unwind(Box::new(())),
                    _ => side.for_each(1, kernel!([], |i| assert!(i > 0))),
                }
            })
        }));
        assert_eq!(outcome.ok().map(|outcome| outcome.is_err()), (ending != 1).then_some(true));
        assert_eq!(xs, [ending + 1; 3]);
    }
    Ok(())
}
