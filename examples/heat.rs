//! The heat equation on a periodic cube, by an explicit seven-point stencil. Each rank has a slab of planes, and
//! works on the inner ones while the two beside its slab travel.
//!
//! ```sh
//! cargo run --release --example heat -- [SIDE] [RANKS]    # with `--features cuda` for a GPU
//! ```

use std::{f64::consts::TAU, mem, ops::Range, time::Instant};

use aureole::{Result, prelude::*};
use clap::Parser;

/// The diffusivity times the time step, over the square of the spacing. Up to 1/6 is stable.
const RATE: f64 = 0.125;
const STEPS: i32 = 50;

#[derive(Parser)]
struct Arguments {
    /// Cells along each edge
    #[arg(default_value_t = 256)]
    side: usize,
    /// Thread ranks
    #[arg(default_value_t = 1)]
    ranks: usize,
}

fn main() -> Result<()> {
    let Arguments { side, ranks } = Arguments::parse();
    assert!(ranks <= side, "each rank needs a plane");
    Threads::run(ranks, |comm| simulate(&DefaultBackend::new()?, &comm, side)).map(drop)
}

fn simulate<B: Backend>(dev: &B, comm: &Comm, side: usize) -> Result<()> {
    // The items are planes. After a rank's own come its two ghosts: the one below, and the one above.
    let [first, end] = [0, 1].map(|k| (comm.rank() + k) * side / comm.size());
    let owned = Vec::from_iter(first as u64..end as u64);
    let layout =
        Layout::new(comm, &owned, &[first + side - 1, end].map(|plane| (plane % side) as u64))?;
    let field = || Field::<f64, B>::zero_rows(dev, &layout, side * side);
    let (mut u, mut next, shape) = (field()?, field()?, [end - first, side, side]);

    let start = kernel!([first, side, &mut u = u.view_mut().shaped(shape)?], |[i, j, k]| {
        u[[i, j, k]] = wave([first + i, j, k], side);
    });
    dev.for_each(shape, start)?;
    let stepping = seconds_each(dev, || {
        step(dev, shape, &mut u, &mut next).map(|()| mem::swap(&mut u, &mut next))
    })?;

    // The stencil only scales this wave.
    let decay = (1.0 - 6.0 * RATE * (1.0 - (TAU / side as f64).cos())).powi(STEPS);
    let difference = kernel!([first, side, decay, &u = u.view().shaped(shape)?], |[i, j, k]| {
        (u[[i, j, k]] - decay * wave([first + i, j, k], side)).abs()
    });
    let error = comm.reduce(dev, shape, Max, difference)?;
    assert!(error < 1e-13, "the answer is off by {error:e}");

    // A step must read and write each cell once, as a copy does.
    let cells = u.view().len();
    let copy = || Ok(dev.for_each(cells, kernel!([&u, &mut next], |i| next[i] = u[i]))?);
    let (stepping, copying) = comm.all_reduce((Max, Max), (stepping, seconds_each(dev, copy)?))?;
    if comm.rank() == 0 {
        let share = 100.0 * copying / stepping;
        println!(
            "error {error:.1e}; a step takes {:.1} µs, at {share:.0}% of a copy's rate",
            1e6 * stepping
        );
    }
    Ok(())
}

#[device]
fn wave(cell: [usize; 3], side: usize) -> f64 {
    (TAU * ((cell[0] + cell[1] + cell[2]) % side) as f64 / side as f64).sin()
}

fn step<B: Backend>(
    dev: &B,
    shape @ [planes, side, _]: [usize; 3],
    u: &mut Field<f64, B>,
    next: &mut Field<f64, B>,
) -> Result<()> {
    let mut sweep = |u: View<'_, f64, B>, some: Range<usize>| {
        let u = u.shaped([u.len() / (side * side), side, side])?;
        let stencil =
            kernel!([planes, side, &u, &mut next = next.view_mut().shaped(shape)?], |[i, j, k]| {
                let below = if i == 0 { planes } else { i - 1 };
                let above = if i + 1 == planes { planes + 1 } else { i + 1 };
                let ([south, north], [west, east]) = (beside(j, side), beside(k, side));
                let around = u[[below, j, k]]
                    + u[[above, j, k]]
                    + u[[i, south, k]]
                    + u[[i, north, k]]
                    + u[[i, j, west]]
                    + u[[i, j, east]];
                next[[i, j, k]] = u[[i, j, k]] + RATE * (around - 6.0 * u[[i, j, k]]);
            });
        dev.for_each([some, 0..side, 0..side], stencil)
    };
    let last = (planes - 1).max(1);
    let pending = u.begin_update()?;
    sweep(pending.owned(), 1..last)?;
    pending.finish()?;
    sweep(u.with_ghosts()?, 0..1)?;
    Ok(sweep(u.with_ghosts()?, last..planes)?)
}

#[device]
fn beside(index: usize, side: usize) -> [usize; 2] {
    [if index == 0 { side - 1 } else { index - 1 }, if index + 1 == side { 0 } else { index + 1 }]
}

/// Does some work `STEPS` times. The first compiles its kernels, and is not timed.
fn seconds_each(dev: &impl Backend, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    dev.synchronize()?;
    let start = Instant::now();
    (1..STEPS).try_for_each(|_| work())?;
    dev.synchronize()?;
    Ok(start.elapsed().as_secs_f64() / f64::from(STEPS - 1))
}

#[test]
fn the_wave_decays_as_it_should() -> Result<()> {
    for ranks in [1, 2, 7] {
        Threads::run(ranks, |comm| simulate(&Host::with_threads(1)?, &comm, 12))?;
    }
    Threads::run(2, |comm| simulate(&aureole_backend_sim::Sim::<32>::new()?, &comm, 8)).map(drop)
}
