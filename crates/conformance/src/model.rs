//! Any sequence of operations on an array, over two queues, agrees with a vector.

use std::ops::Range;

use proptest::{collection::vec, prelude::*};

use crate::{Result, Tests, for_all, mirrors::on, named, prelude::*};

pub fn tests<B: Backend>() -> Tests<B> {
    named![any_operations_agree_with_a_vector, any_accesses_move_only_stale_elements]
}

const MOST: usize = 12;

/// One step on an array and on its model.
#[derive(Clone, Debug)]
pub struct Step {
    action: Action,
    /// The ends of a range, as shares of the array's length.
    ends: [usize; 2],
    on_second_queue: bool,
    value: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    HostRead,
    HostUpdate,
    HostOverwrite,
    DeviceRead,
    DeviceUpdate,
    DeviceOverwrite,
    PrefetchUp,
    PrefetchDown,
    /// A read that nothing waits for.
    CopyOut,
    CopyWithin,
    Split,
    Filling,
    Resize,
    Cloning,
    ReleaseHost,
    ReleaseDevice,
}

use Action::*;

/// The first eight only access the elements.
const ACTIONS: [Action; 16] = [
    HostRead,
    HostUpdate,
    HostOverwrite,
    DeviceRead,
    DeviceUpdate,
    DeviceOverwrite,
    PrefetchUp,
    PrefetchDown,
    CopyOut,
    CopyWithin,
    Split,
    Filling,
    Resize,
    Cloning,
    ReleaseHost,
    ReleaseDevice,
];

fn steps(actions: usize) -> impl Strategy<Value = Vec<Step>> {
    // Half of the ends are the array's own.
    let end = || (0..2 * MOST).prop_map(|end| end.saturating_sub(MOST / 2).min(MOST));
    let step = (0..actions, [end(), end()], any::<bool>(), 1..1000_u32).prop_map(
        |(action, ends, on_second_queue, value)| Step {
            action: ACTIONS[action],
            ends,
            on_second_queue,
            value,
        },
    );
    vec(step, 0..40)
}

impl Step {
    fn range(&self, len: usize) -> Range<usize> {
        let [a, b] = self.ends.map(|end| end * len / MOST);
        a.min(b)..a.max(b)
    }
}

/// An array, and what it should hold.
struct Pair<B: Backend> {
    queues: [B; 2],
    array: Array<u32, B>,
    model: Vec<u32>,
    /// Copies that kernels have made of it, and what they should hold.
    copies: Vec<(Array<u32, B>, Vec<u32>)>,
}

impl<B: Backend> Pair<B> {
    fn new(queues: &[B; 2], kind: usize) -> Result<Self> {
        let model: Vec<_> =
            (0..MOST as u32).map(|index| if kind == 0 { index } else { 0 }).collect();
        let array = match kind {
            0 => Array::from_slice(&queues[0], &model)?,
            1 => Array::zeros(&queues[0], MOST)?,
            _ => Array::pinned(&queues[0], MOST)?,
        };
        Ok(Self { queues: queues.clone(), array, model, copies: Vec::new() })
    }

    fn apply(&mut self, step: &Step) -> Result {
        let Self { queues, array: x, model, copies } = self;
        let (range, value) = (step.range(model.len()), step.value);
        let [queue, other] = [0, 1].map(|k| &queues[k ^ usize::from(step.on_second_queue)]);
        let add = |part: &mut [u32]| part.iter_mut().for_each(|each| *each += value);
        let part = &mut model[range.clone()];
        match step.action {
            HostRead => assert_eq!(x.slice(range)?.host()?, part),
            HostUpdate => [x.slice_mut(range)?.into_host()?, part].into_iter().for_each(add),
            HostOverwrite => {
                x.slice_mut(range)?.into_host_filled(value).map(|_| part.fill(value))?
            }
            DeviceRead => assert_eq!(on::read(queue, x.slice(range)?)?, on::hash(part)),
            DeviceUpdate => on::add(queue, x.slice_mut(range)?, value).map(|()| add(part))?,
            DeviceOverwrite => on::set(queue, x, range, value).map(|()| part.fill(value))?,
            PrefetchUp => x.slice(range)?.prefetch_to_device(queue)?,
            PrefetchDown => x.slice(range)?.prefetch_to_host(queue)?,
            CopyOut => {
                let (x, mut copy) = (x.slice(range)?, Array::zeros(queue, part.len())?);
                queue.for_each(x.len(), kernel!([&x, &mut copy], |i| copy[i] = x[i]))?;
                copies.push((copy, part.into()));
            }
            CopyWithin => {
                let len = range.len().min(range.start);
                let (front, back) = x.split_at_mut(range.start)?;
                front.into_slice(..len)?.copy_from(back.view().slice(..len)?)?;
                model.copy_within(range.start..range.start + len, 0);
            }
            Split => {
                let (front, back) = x.split_at_mut(range.start)?;
                let (middle, back) = back.split_at(range.len())?;
                on::add(queue, front, value)?;
                let middle = middle.into_host()?;
                on::add(other, back, value)?;
                [middle, model].into_iter().for_each(add);
            }
            Filling => x.slice_mut(range)?.fill(value).map(|()| part.fill(value))?,
            Resize => x.resize(2 * step.ends[0]).map(|()| model.resize(x.len(), 0))?,
            Cloning => *x = x.try_clone()?,
            ReleaseHost => x.release_host()?,
            ReleaseDevice => x.release_device()?,
        }
        Ok(())
    }

    fn check(mut self) -> Result {
        assert_eq!(self.array.take_vec()?, self.model);
        for (copy, model) in &self.copies {
            assert_eq!(copy.host()?, model);
        }
        Ok(())
    }
}

fn any_operations_agree_with_a_vector<B: Backend>(dev: &B) -> Result {
    let queues = [dev.clone(), dev.new_queue()?];
    for_all(1500, (0..3_usize, steps(ACTIONS.len())), |(kind, steps)| {
        let mut pair = Pair::new(&queues, kind)?;
        steps.iter().try_for_each(|step| pair.apply(step))?;
        pair.check()
    });
    Ok(())
}

fn any_accesses_move_only_stale_elements<B: Backend>(dev: &B) -> Result {
    let queues = [dev.clone(), dev.new_queue()?];
    for_all(200, steps(8), |steps| {
        // For each element, whether the device has it and whether the host has.
        let (mut pair, mut has, mut due) = (Pair::new(&queues, 0)?, [[false, true]; MOST], [0; 2]);
        for step in &steps {
            let side = usize::from(matches!(
                step.action,
                HostRead | HostUpdate | HostOverwrite | PrefetchDown
            ));
            let overwrites = matches!(step.action, HostOverwrite | DeviceOverwrite);
            for has in &mut has[step.range(MOST)] {
                due[side] += 4 * u64::from(!has[side] && !overwrites && !B::UNIFIED);
                has[side] = true;
                has[1 - side] &= !overwrites && !matches!(step.action, HostUpdate | DeviceUpdate);
            }
        }
        let (applied, report) =
            profile::measure(|| steps.iter().try_for_each(|step| pair.apply(step)));
        applied?;
        assert_eq!([Activity::Upload, Activity::Download].map(|way| report.total(way).bytes), due);
        pair.check()
    });
    Ok(())
}
