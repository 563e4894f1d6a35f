//! Conjugate gradients, with Jacobi's preconditioner.
//!
//! The scalars stay on the device, and the host looks at them only after a batch of iterations, which a GPU replays
//! as one graph. Once the residual is small enough the steps are zero, so the rest of a batch changes nothing.

use aureole::prelude::*;

use crate::{Error, Options, Progress, Result, System};

/// Iterations between two looks at the residual.
const BATCH: usize = 8;

/// The dot products of the residual `r` with itself, and with its preconditioned form `z`.
type Dots = (f64, f64);
const TWO_SUMS: (ReproducibleSum, ReproducibleSum) = (ReproducibleSum, ReproducibleSum);

/// How far a solve has got.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The iterations that it has made.
    pub iterations: usize,
    /// The residual's norm, as a fraction of the load's.
    pub residual: f64,
    /// Whether that is within the tolerance.
    pub has_converged: bool,
}

/// The vectors and scalars that solve a system.
pub struct Cg<'a, B: Backend> {
    system: &'a System<B>,
    x: Field<f64, B>,
    r: Array<f64, B>,
    p: Field<f64, B>,
    q: Array<f64, B>,
    pq: Scalar<f64, B>,
    /// Those after each iteration of a batch. The last are also those before the next batch.
    dots: Vec<Scalar<Dots, B>>,
}

impl<'a, B: Backend> Cg<'a, B> {
    /// Allocates them.
    pub fn new(system: &'a System<B>) -> Result<Self> {
        let (dev, layout) = (system.backend(), system.load.layout());
        Ok(Self {
            system,
            x: Field::zeros(dev, layout)?,
            r: Array::zeros(dev, layout.owned_len())?,
            p: Field::zeros(dev, layout)?,
            q: system.matrix.new_product()?,
            pq: Scalar::new(dev, 0.0)?,
            dots: (0..BATCH).map(|_| Scalar::new(dev, (0.0, 0.0))).collect::<Result<_, _>>()?,
        })
    }

    /// The latest approximation.
    pub fn solution(&self) -> &Field<f64, B> {
        &self.x
    }

    pub(crate) fn into_solution(self) -> Field<f64, B> {
        self.x
    }

    /// Iterates from zero, until the tolerance or the most iterations. *Collective.*
    pub fn run(&mut self, options: &Options, progress: &dyn Fn(Progress)) -> Result<Outcome> {
        let (dev, _region) = (self.system.backend(), profile::region("conjugate gradients"));
        let bb = self.start()?;
        let goal = options.rtol * options.rtol * bb;
        let outcome = |iterations: usize, rr: f64| {
            let residual = (rr / bb).sqrt();
            if !(bb.is_normal() && residual.is_finite()) {
                return Err(Error::Breakdown { iteration: iterations.max(1) });
            }
            Ok(Outcome { iterations, residual, has_converged: rr <= goal })
        };
        if self.x.layout().comm().all_reduce(Max, self.r.len())? == 0 {
            return Ok(Outcome { iterations: 0, residual: 0.0, has_converged: true });
        }

        let mut latest = outcome(0, bb)?;
        while !latest.has_converged && latest.iterations < options.max_iterations {
            let len = BATCH.min(options.max_iterations - latest.iterations);
            dev.record(|| (0..len).try_for_each(|k| self.iterate(k, goal)))?;
            let rr = |k: usize| Ok::<_, Error>(self.dots[k].get()?.0);
            let mut made = len;
            while made > 1 && !is_open(rr(made - 1)?, goal) && !is_open(rr(made - 2)?, goal) {
                made -= 1;
            }
            latest = outcome(latest.iterations + made, rr(made - 1)?)?;
            progress(Progress::Iteration { number: latest.iterations, residual: latest.residual });
        }
        Ok(latest)
    }

    /// Returns the load's dot product with itself.
    fn start(&mut self) -> Result<f64> {
        let Self { system, x, r, p, dots, .. } = self;
        let (dev, System { load, inverse_diagonal, .. }) = (system.backend(), system);
        let start = kernel!([&load, &inverse_diagonal, &mut x, &mut r, &mut p], |i| {
            x[i] = 0.0;
            r[i] = load[i];
            p[i] = r[i] * inverse_diagonal[i];
            (r[i] * r[i], r[i] * p[i])
        });
        let first = load.layout().comm().reduce(dev, inverse_diagonal.len(), TWO_SUMS, start)?;
        dots[BATCH - 1].set(first)?;
        Ok(first.0)
    }

    /// Iteration `k` of a batch. `z = r / diagonal` is cheaper to recompute than to store.
    fn iterate(&mut self, k: usize, goal: f64) -> Result<()> {
        let Self { system, x, r, p, q, pq, dots } = self;
        let (dev, System { matrix, load, inverse_diagonal, .. }) = (system.backend(), system);
        let (comm, rows) = (load.layout().comm(), r.len());
        let [before, after] =
            dots.get_disjoint_mut([(k + BATCH - 1) % BATCH, k]).expect("a batch has several");

        matrix.multiply(p, q)?;
        let product = kernel!([&p, &q], |i| p[i] * q[i]);
        comm.reduce_into(pq, dev, rows, ReproducibleSum, product.named("curvature"))?;

        let step = kernel!([goal, &before, &pq, &q, &inverse_diagonal, &mut r], |i| {
            r[i] -= step_length(before, pq, goal) * q[i];
            (r[i] * r[i], r[i] * (r[i] * inverse_diagonal[i]))
        });
        comm.reduce_into(after, dev, rows, TWO_SUMS, step.named("new residual"))?;

        let turn =
            kernel!([goal, &before, &after, &pq, &r, &inverse_diagonal, &mut x, &mut p], |i| {
                let beta = if is_open(after.0, goal) { after.1 / before.1 } else { 0.0 };
                x[i] += step_length(before, pq, goal) * p[i];
                p[i] = r[i] * inverse_diagonal[i] + beta * p[i];
            });
        Ok(dev.for_each(rows, turn.named("new direction"))?)
    }
}

/// Whether the solve goes on. It does not after a breakdown, which makes `rr` NaN.
#[device]
fn is_open(rr: f64, goal: f64) -> bool {
    rr > goal
}

/// A positive definite matrix makes `pq` positive.
#[device]
fn step_length(dots: Dots, pq: f64, goal: f64) -> f64 {
    let length = if pq > 0.0 { dots.1 / pq } else { f64::NAN };
    if is_open(dots.0, goal) { length } else { 0.0 }
}

/// A value and a column for each entry, and 14 passes over a vector: 2 in the product, 2 in the dot, 4 for the
/// residual and 6 for the direction.
pub(crate) fn bytes_per_iteration(rows: u64, nonzeros: u64) -> u64 {
    12 * nonzeros + 14 * 8 * rows
}
