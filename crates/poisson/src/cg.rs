//! Conjugate gradients, in the form of Chronopoulos and Gear, which has both of its dot products in one place.
//!
//! The system has been scaled to a unit diagonal, which does the work of Jacobi's preconditioner. The scalars stay on
//! the device, and the host looks at the residual only after a batch of iterations, which a GPU replays as one graph.

use aureole::prelude::*;

use crate::{Error, Options, Progress, Result, System};

/// Iterations between two looks at the residual.
const BATCH: usize = 8;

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

/// The scalars of an iteration.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Step {
    /// How far to go along the new direction, and how much of the old one is in that.
    alpha: f64,
    beta: f64,
    /// The residual's dot product with itself, before the step.
    rr: f64,
}

/// After this the first direction is the residual.
const START: Step = Step { alpha: 1.0, beta: 0.0, rr: f64::INFINITY };

/// Once `rr` is down to `enough`, the steps are zero, so that the rest of a batch does not divide by nothing.
#[device]
fn next_step(last: Step, rr: f64, rw: f64, enough: f64) -> Step {
    if rr <= enough {
        return Step { alpha: 0.0, beta: 0.0, rr };
    }
    let beta = rr / last.rr;
    // This is positive if the matrix is positive definite.
    let curvature = rw - beta * rr / last.alpha;
    let alpha = if curvature > 0.0 { rr / curvature } else { f64::NAN };
    Step { alpha, beta, rr }
}

/// The vectors and scalars that solve a system.
pub struct Cg<'a, B: Backend> {
    system: &'a System<B>,
    x: Field<f64, B>,
    /// The residual, and its product with the matrix.
    r: Field<f64, B>,
    w: Array<f64, B>,
    /// The direction, and its product with the matrix.
    p: Array<f64, B>,
    q: Array<f64, B>,
    dots: Scalar<(f64, f64), B>,
    /// One element, with the last step and this one.
    steps: Array<[Step; 2], B>,
}

impl<'a, B: Backend> Cg<'a, B> {
    /// Allocates them.
    pub fn new(system: &'a System<B>) -> Result<Self> {
        let (dev, layout) = (system.backend(), system.load.layout());
        Ok(Self {
            system,
            x: Field::zeros(dev, layout)?,
            r: Field::zeros(dev, layout)?,
            w: system.matrix.new_product()?,
            p: Array::zeros(dev, layout.owned_len())?,
            q: Array::zeros(dev, layout.owned_len())?,
            dots: Scalar::new(dev, (0.0, 0.0))?,
            steps: Array::zeros(dev, 1)?,
        })
    }

    /// What an iteration must move on this rank: a value and a column for each entry off the diagonal, and 9 passes
    /// over a vector. The product has 2 of those, and the steps have 5 and 9 by turns.
    pub fn bytes_per_iteration(&self) -> usize {
        12 * self.system.matrix.nonzeros() + 9 * 8 * self.p.len()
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
        let (bb, greatest_root, rows) = self.start()?;
        if rows == 0 {
            return Ok(Outcome { iterations: 0, residual: 0.0, has_converged: true });
        }
        let goal = options.rtol * options.rtol * bb;
        let outcome = |iterations: usize, rr: f64| {
            let residual = (rr / bb).sqrt();
            if !(bb.is_normal() && residual.is_finite()) {
                return Err(Error::Breakdown { iteration: iterations.max(1) });
            }
            Ok(Outcome { iterations, residual, has_converged: rr <= goal })
        };
        // A scaled residual that is this small is within the goal, whichever rows it is in.
        let enough = 0.5 * goal / (greatest_root * greatest_root);

        let mut latest = outcome(0, bb)?;
        while !latest.has_converged && latest.iterations < options.max_iterations {
            let len = BATCH.min(options.max_iterations - latest.iterations);
            // An odd number of iterations ends with one that does nothing.
            let pair = |k| [enough, if k + 1 < len { enough } else { f64::INFINITY }];
            dev.record(|| (0..len).step_by(2).try_for_each(|k| self.iterate_twice(pair(k))))?;
            latest = outcome(latest.iterations + len, self.unscaled_rr()?)?;
            progress(Progress::Iteration { number: latest.iterations, residual: latest.residual });
        }
        let Self { system: System { roots, .. }, x, p, .. } = self;
        dev.for_each(p.len(), kernel!([&roots, &mut x], |i| x[i] /= roots[i]))?;
        Ok(latest)
    }

    /// Returns the load's dot product with itself, the greatest root, and the rows of all ranks.
    fn start(&mut self) -> Result<(f64, f64, usize)> {
        let Self { system, x, r, p, q, steps, .. } = self;
        let (dev, System { load, roots, .. }, rows) = (system.backend(), system, p.len());
        steps.fill([START; 2])?;
        let start = kernel!([&load, &roots, &mut x, &mut r, &mut p, &mut q], |i| {
            r[i] = load[i] / roots[i];
            x[i] = 0.0;
            p[i] = 0.0;
            q[i] = 0.0;
            (load[i] * load[i], roots[i], true)
        });
        Ok(load.layout().comm().reduce(dev, rows, (ReproducibleSum, Max, Count), start)?)
    }

    /// Finds the next step from the residual.
    fn choose_step(&mut self, enough: f64) -> Result<()> {
        let Self { system, r, w, dots, steps, .. } = self;
        system.matrix.multiply(r, w, dots)?;
        let scalars = kernel!([enough, &dots, &mut steps], |k| {
            let [_, last] = steps[k];
            steps[k] = [last, next_step(last, dots.0, dots.1, enough)];
        });
        Ok(system.backend().for_each(1, scalars.named("scalars"))?)
    }

    /// The first of two iterations moves only the residual. The second moves `p` and `x` for both, which saves a
    /// pass over each.
    fn iterate_twice(&mut self, enough: [f64; 2]) -> Result<()> {
        let (dev, rows) = (self.system.backend(), self.p.len());

        self.choose_step(enough[0])?;
        let Self { steps, w, r, q, .. } = self;
        let first = kernel!([&steps, &w, &mut r, &mut q], |i| {
            let [_, step] = steps[0];
            q[i] = w[i] + step.beta * q[i];
            r[i] -= step.alpha * q[i];
        });
        dev.for_each(rows, first.named("first step"))?;

        self.choose_step(enough[1])?;
        let Self { steps, w, x, r, p, q, .. } = self;
        let second = kernel!([&steps, &w, &mut x, &mut r, &mut p, &mut q], |i| {
            let [last, step] = steps[0];
            let last_p = (r[i] + last.alpha * q[i]) + last.beta * p[i];
            p[i] = r[i] + step.beta * last_p;
            x[i] += last.alpha * last_p + step.alpha * p[i];
            q[i] = w[i] + step.beta * q[i];
            r[i] -= step.alpha * q[i];
        });
        Ok(dev.for_each(rows, second.named("second step"))?)
    }

    /// The dot product with itself of the residual of the system as it was given.
    fn unscaled_rr(&self) -> Result<f64> {
        let Self { system: system @ System { roots, .. }, r, p, .. } = self;
        let squares = kernel!([&r, &roots], |i| (r[i] * roots[i]) * (r[i] * roots[i]));
        Ok(r.layout().comm().reduce(
            system.backend(),
            p.len(),
            ReproducibleSum,
            squares.named("residual"),
        )?)
    }
}
