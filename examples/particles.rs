//! Two beams of charged particles on a ring of cells. Each step moves them, hands those that leave a rank to its
//! neighbours, and deposits their charge on the nodes between the cells.
//!
//! ```sh
//! cargo run --release --example particles -- [CELLS] [RANKS]    # with `--features cuda` for a GPU
//! ```

use std::{mem, time::Instant};

use aureole::{Result, prelude::*};
use clap::Parser;

/// Particles of each beam in a cell.
const DENSITY: usize = 4;
/// A particle crosses a cell in this many steps. Powers of two keep all the arithmetic exact.
const STEPS_A_CELL: usize = 4;
const STEPS: usize = 5 * STEPS_A_CELL;

#[derive(Parser)]
struct Arguments {
    /// Cells of each rank
    #[arg(default_value_t = 1 << 20, value_parser = clap::value_parser!(u32).range(1..))]
    cells: u32,
    /// Thread ranks
    #[arg(default_value_t = 1)]
    ranks: usize,
}

/// A place, in cells from the rank's first node; a velocity, in cells a step; and a charge.
type Particle = [f64; 3];

fn main() -> Result<()> {
    let Arguments { cells, ranks } = Arguments::parse();
    Threads::run(ranks, |comm| simulate(&DefaultBackend::new()?, &comm, cells as usize)).map(drop)
}

fn simulate<B: Backend>(dev: &B, comm: &Comm, cells: usize) -> Result<()> {
    let (first, all, len) = (comm.rank() * cells, comm.size() * cells, 2 * DENSITY * cells);
    let mut beams = Beams::new(dev, len)?;
    let start = kernel!([first, &mut particles = beams.particles], |i| {
        let (cell, place) = (i / (2 * DENSITY), (i / 2 % DENSITY) as f64 + 0.5);
        let velocity = if i % 2 == 0 { 1.0 } else { -1.0 } / STEPS_A_CELL as f64;
        particles[i] = [cell as f64 + place / DENSITY as f64, velocity, charge_from(first + cell)];
    });
    dev.for_each(len, start)?;

    // A rank owns the node at the start of each of its cells, and has a ghost of the one at its end.
    let layout = Layout::from_owners(comm, cells, &[((comm.rank() + 1) % comm.size(), 0)])?;
    let (mut charge, mut clock) = (Field::<f64, B>::zeros(dev, &layout)?, Instant::now());
    for step in 0..STEPS {
        beams.advance(dev, comm, cells as f64)?;
        beams.deposit(dev, &mut charge)?;
        dev.synchronize()?;
        // The first step compiles the kernels.
        clock = if step == 0 { Instant::now() } else { clock };
    }
    let stepping = clock.elapsed().as_secs_f64() / (STEPS - 1) as f64;

    // Each beam has moved by whole cells, and a node has half the charge of the cell on either side.
    let is_right = kernel!([first, all, &charge], |node| {
        let (shift, mut sum) = (STEPS / STEPS_A_CELL % all, 0.0);
        for cell in [first + node + all - 1, first + node + all] {
            sum += charge_from((cell + shift) % all) + charge_from((cell + all - shift) % all);
        }
        charge[node] == sum * DENSITY as f64 / 2.0
    });
    assert!(comm.reduce(dev, cells, All, is_right)?, "the charge is wrong");

    // A step reads the particles twice and writes them once, which is one and a half copies.
    let mut copy = || beams.spare.copy_from(&beams.particles).and_then(|()| dev.synchronize());
    let clock = copy().map(|()| Instant::now())?;
    (0..STEPS).try_for_each(|_| copy())?;
    let bound = 1.5 * clock.elapsed().as_secs_f64() / STEPS as f64;
    let (stepping, bound) = comm.all_reduce((Max, Max), (stepping, bound))?;
    if comm.rank() == 0 {
        let share = 100.0 * bound / stepping;
        println!(
            "the charge is exact; a step takes {:.1} µs, at {share:.0}% of a copy's rate",
            1e6 * stepping
        );
    }
    Ok(())
}

/// The charge of the particles that start in a cell.
#[device]
fn charge_from(cell: usize) -> f64 {
    (1 + cell % 7) as f64
}

/// A rank's particles, and room to sort them. As many come in as leave, since the beams are even.
struct Beams<B: Backend> {
    particles: Array<Particle, B>,
    spare: Array<Particle, B>,
    leaving: [Array<Particle, B>; 2],
}

impl<B: Backend> Beams<B> {
    fn new(dev: &B, len: usize) -> Result<Self> {
        let leaving = [Array::zeros(dev, DENSITY)?, Array::zeros(dev, DENSITY)?];
        Ok(Self { particles: Array::zeros(dev, len)?, spare: Array::zeros(dev, len)?, leaving })
    }

    /// Moves the particles and sorts them, in one pass. *Collective.*
    fn advance(&mut self, dev: &B, comm: &Comm, width: f64) -> Result<()> {
        let Self { particles, spare, leaving: [left, right] } = self;
        let moved = kernel!([&particles], |i| {
            let [place, velocity, charge] = particles[i];
            [place + velocity, velocity, charge]
        });
        let counts = dev.partition3(
            (particles.len(), moved),
            &mut *left,
            &mut *right,
            &mut *spare,
            kernel!([], |particle: Particle| particle[0] < 0.0),
            kernel!([width], |particle: Particle| particle[0] >= width),
        )?;
        mem::swap(particles, spare);

        let mut lists = Vec::new();
        for (side, leavers, shift) in [(0, left, width), (1, right, -width)] {
            let rank = (comm.rank() + [comm.size() - 1, 1][side]) % comm.size();
            let leavers = leavers.slice(..counts[side])?.host()?.iter();
            lists.push((rank, Vec::from_iter(leavers.map(|&[place, v, q]| [place + shift, v, q]))));
        }
        let arrivals = Vec::from_iter(comm.exchange(lists)?.into_iter().flat_map(|(_, list)| list));
        let staying = particles.len() - counts[0] - counts[1];
        Ok(particles.slice_mut(staying..)?.copy_from_slice(&arrivals)?)
    }

    /// Shares each particle's charge between the two nodes beside it. *Collective.*
    fn deposit(&self, dev: &B, nodes: &mut Field<f64, B>) -> Result<()> {
        nodes.view_mut().fill(0.0)?;
        nodes.fill_ghosts(0.0)?;
        let deposit = kernel!(
            [&particles = self.particles, &nodes = nodes.with_ghosts_mut()?.atomic()],
            |i| {
                let [place, _, charge] = particles[i];
                nodes[place as usize].fetch_add(charge * (1.0 - place.fract()));
                nodes[place as usize + 1].fetch_add(charge * place.fract());
            }
        );
        dev.for_each(self.particles.len(), deposit)?;
        nodes.accumulate(Sum)
    }
}

#[test]
fn the_charge_is_where_it_should_be() -> Result<()> {
    for (ranks, cells) in [(1, 1), (1, 1000), (2, 3), (5, 100)] {
        Threads::run(ranks, |comm| simulate(&Host::with_threads(2)?, &comm, cells))?;
    }
    Threads::run(3, |comm| simulate(&aureole_backend_sim::Sim::<32>::new()?, &comm, 50)).map(drop)
}
