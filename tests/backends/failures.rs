//! Each call into the driver fails in turn. The operation says so, loses nothing and leaks nothing.

use aureole::{backend::Result, prelude::*};
use aureole_conformance::AnyDevice;
use aureole_gpu_runtime::{Driver, Gpu};
use aureole_test_support::{Need, Suite};

use crate::faulty::{self, Faulty, PLANNED, plan};

type Numbers = Array<u32, AnyDevice>;
/// What an operation does to an array, given a queue; and to a vector.
type Operation = (&'static str, fn(&AnyDevice, &mut Numbers) -> Result<()>, Effect);
type Effect = fn(&mut Vec<u32>);

pub fn add<D: Driver>(suite: &mut Suite, backend: &str, need: &Need) {
    suite.add(&format!("{backend}::failures::lose_and_leak_nothing"), &[need], || {
        let _turn = faulty::take_turn();
        check_all(&|| Gpu::<Faulty<D>>::new().map(AnyDevice::new)).unwrap();
    });
}

fn increment<'a>(dev: &AnyDevice, x: impl Into<ViewMut<'a, u32, AnyDevice>>) -> Result<()> {
    let mut x = x.into();
    dev.for_each(x.len(), kernel!([&mut x], |i| x[i] += 1))
}

fn overwrite(dev: &AnyDevice, x: &mut Numbers) -> Result<()> {
    // This upload comes after `x` has been bound.
    let sevens = Array::from_vec(dev, vec![7; x.len()])?;
    let mut before = Array::from_vec(dev, vec![0; x.len()])?;
    dev.for_each(
        x.len(),
        kernel!([&mut before, &mut x, &sevens], |i| (before[i], x[i]) = (1, sevens[i])),
    )
}

fn operations() -> Vec<Operation> {
    let (same, add_one, sevens): (Effect, Effect, Effect) =
        (|_| {}, |x| x.iter_mut().for_each(|x| *x += 1), |x| x.fill(7));
    vec![
        ("host", |_, x| x.host().map(drop), same),
        ("host_mut", |_, x| x.host_mut().map(|x| x[0] = 7), |x| x[0] = 7),
        ("copy_from_slice", |_, x| x.copy_from_slice(&[7; 6]), sevens),
        ("reduce", |dev, x| dev.reduce(6, Sum, kernel!([&x], |i| x[i])).map(drop), same),
        ("update", |dev, x| increment(dev, x), add_one),
        ("recorded update", |dev, x| dev.record(|| increment(dev, x)), add_one),
        (
            "atomic",
            |dev, x| dev.for_each(6, kernel!([&x = x.atomic()], |i| _ = x[i].fetch_add(1))),
            add_one,
        ),
        ("overwrite", overwrite, sevens),
        ("recorded overwrite", |dev, x| dev.record(|| overwrite(dev, x)), sevens),
        (
            "write_only",
            |dev, x| dev.for_each(6, kernel!([&mut x = x.write_only()], |i| x[i] += 7)),
            sevens,
        ),
        ("fill", |_, x| x.fill(7), sevens),
        (
            "partition",
            |dev, x| {
                let (sevens, mut none) = (Array::from_vec(dev, vec![7; 6])?, Array::zeros(dev, 0)?);
                dev.partition(&sevens, x, &mut none, kernel!([], |value: u32| value == 7)).map(drop)
            },
            sevens,
        ),
        (
            "copy_from",
            |dev, x| {
                let mut sevens = Array::from_vec(dev, vec![6; 6])?;
                increment(dev, &mut sevens).and_then(|()| x.copy_from(&sevens))
            },
            sevens,
        ),
        ("try_clone", |_, x| x.try_clone().map(|clone| *x = clone), same),
        ("resize", |_, x| x.resize(1000), |x| x.resize(1000, 0)),
        ("prefetch_to_device", |dev, x| x.prefetch_to_device(dev), same),
        ("prefetch_to_host", |dev, x| x.prefetch_to_host(dev), same),
        ("release_device", |_, x| x.release_device(), same),
        ("release_host", |_, x| x.release_host(), same),
        (
            "take_vec",
            |dev, x| x.take_vec().and_then(|all| Array::from_vec(dev, all)).map(|new| *x = new),
            same,
        ),
    ]
}

/// An array in one of its states, and its elements.
fn array(dev: &AnyDevice, state: usize) -> Result<(Numbers, Vec<u32>)> {
    let mut x = match state {
        0 => return Ok((Array::zeros(dev, 6)?, vec![0; 6])),
        1 => Array::pinned(dev, 6).and_then(|mut x| x.fill(1).map(|()| x))?,
        _ => Array::from_vec(dev, vec![1; 6])?,
    };
    let mut model = vec![1; 6];
    let on_device: &[_] = match state {
        3 => x.prefetch_to_device(dev).map(|()| &[])?,
        4 => &[(0, 6)],
        5 => &[(1, 2), (3, 5)],
        _ => &[],
    };
    for &(start, end) in on_device {
        increment(dev, x.slice_mut(start..end)?)?;
        model[start..end].fill(2);
    }
    Ok((x, model))
}

/// Runs `work` with one failure after some calls. Returns the call that failed, if it came to that.
fn failing(
    successes: usize,
    work: impl FnOnce() -> Result<()>,
) -> (Option<&'static str>, Result<()>) {
    plan(|plan| plan.fails_after = Some(successes));
    let outcome = work();
    let (_, failed) = plan(|plan| (plan.fails_after.take(), plan.failed.take()));
    // Tidying up can do without an event or a fill, in a slower way.
    assert!(
        outcome == Err(PLANNED)
            || (outcome.is_ok() && matches!(failed, None | Some("event" | "fill"))),
        "{failed:?}: {outcome:?}"
    );
    (failed, outcome)
}

fn check_all(open: &dyn Fn() -> Result<AnyDevice>) -> Result<()> {
    let (home, mut seen) = (open()?, std::collections::BTreeSet::new());
    for queue in [home.clone(), home.new_queue()?] {
        for (state, (name, operation, effect)) in
            (0..6).flat_map(|state| operations().into_iter().map(move |each| (state, each)))
        {
            for successes in 0.. {
                let (mut x, before) = array(&home, state)?;
                let host_had_it = matches!(state, 2 | 3);
                let mut after = before.clone();
                effect(&mut after);
                [&home, &queue].into_iter().for_each(Backend::trim);
                let (failed, outcome) = failing(successes, || operation(&queue, &mut x));
                // What the host had can be read even if the device fails from now on.
                if outcome.is_err() && host_had_it {
                    assert_eq!(
                        failing(0, || x.host().map(drop)),
                        (None, Ok(())),
                        "{name} in state {state}"
                    );
                }
                let expected = if outcome.is_ok() { &after } else { &before };
                assert_eq!(
                    x.host()?,
                    expected,
                    "{name} in state {state}: {failed:?} failed after {successes}"
                );
                if outcome.is_err() {
                    operation(&queue, &mut x)?;
                    assert_eq!(x.host()?, after, "{name} in state {state}, tried again");
                }
                let Some(failed) = failed else { break };
                seen.insert(failed);
            }
        }
        for successes in 0.. {
            let (mut xs, mut has_run) = ([1; 6], false);
            [&home, &queue].into_iter().for_each(Backend::trim);
            let (failed, _) = failing(successes, || {
                MemoryMap::scope(&home, |map| {
                    increment(&queue, map.write(&mut xs)?).map(|()| has_run = true)
                })
            });
            assert_eq!(xs, [1 + u32::from(has_run); 6], "{failed:?} failed after {successes}");
            let Some(_) = failed else { break };
        }
    }
    assert_eq!(Vec::from_iter(seen), ["allocation", "copy", "event", "fill", "launch"]);
    drop(home);
    for successes in 0.. {
        let (failed, _) = failing(successes, || open()?.new_queue().map(drop));
        assert_eq!(plan(|plan| plan.bytes), [0; 2]);
        let Some(_) = failed else { break };
    }
    Ok(())
}
