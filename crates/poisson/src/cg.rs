//! Conjugate gradients, with Jacobi's preconditioner.

use std::time::Instant;

use aureole::prelude::*;

use crate::{Error, Options, Progress, Result, matrix::Matrix};

pub(crate) struct Statistics {
    pub(crate) iterations: usize,
    pub(crate) seconds_per_iteration: f64,
}

/// Solves `a * x = b` from `x = 0`. *Collective.*
pub(crate) fn solve<B: Backend>(
    dev: &B,
    a: &Matrix<B>,
    inverse_diagonal: &Array<f64, B>,
    b: &Field<f64, B>,
    &Options { rtol, max_iterations, .. }: &Options,
    progress: &dyn Fn(Progress),
) -> Result<(Field<f64, B>, Statistics)> {
    let (layout, _region) = (b.layout(), profile::region("conjugate gradients"));
    let (comm, rows, two_sums) =
        (layout.comm(), layout.owned_len(), (ReproducibleSum, ReproducibleSum));
    let field = || Field::<f64, B>::zeros(dev, layout);
    let (mut x, mut r, mut p, mut q) = (field()?, field()?, field()?, field()?);

    // The preconditioned residual `z = r / diagonal` is cheaper to recompute than to store.
    let start = kernel!([&b, &inverse_diagonal, &mut r], |i| {
        r[i] = b[i];
        (r[i] * r[i], r[i] * (r[i] * inverse_diagonal[i]))
    });
    let (bb, mut rz) = comm.reduce(dev, rows, two_sums, start)?;
    let has_unknowns = comm.all_reduce(Max, rows)? > 0;

    let (mut residual, mut beta) = (f64::from(has_unknowns), 0.0);
    let (mut iterations, mut clock, mut untimed) = (0, Instant::now(), 0);
    while residual > rtol {
        if iterations == max_iterations {
            return Err(Error::NoConvergence { iterations, residual, rtol });
        }
        if iterations == 1 {
            (clock, untimed) = (Instant::now(), 1);
        }
        iterations += 1;

        let turn = kernel!([beta, &r, &inverse_diagonal, &mut p], |i| {
            p[i] = r[i] * inverse_diagonal[i] + beta * p[i];
        });
        dev.for_each(rows, turn.named("new direction"))?;
        a.multiply(&mut p, &mut q)?;
        let alpha = rz / p.dot(&q)?;
        let step = kernel!([alpha, &p, &q, &inverse_diagonal, &mut x, &mut r], |i| {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            (r[i] * r[i], r[i] * (r[i] * inverse_diagonal[i]))
        });
        let (rr, next_rz) = comm.reduce(dev, rows, two_sums, step.named("step"))?;

        (residual, beta, rz) = ((rr / bb).sqrt(), next_rz / rz, next_rz);
        if !(alpha > 0.0 && bb.is_normal() && residual.is_finite()) {
            return Err(Error::Breakdown { iteration: iterations });
        }
        progress(Progress::Iteration { number: iterations, residual });
    }
    let timed = iterations - untimed;
    let seconds_per_iteration =
        if timed == 0 { 0.0 } else { clock.elapsed().as_secs_f64() / timed as f64 };
    Ok((x, Statistics { iterations, seconds_per_iteration }))
}

/// A value and a column for each entry, and 15 passes over a vector: 4 to turn, 2 in the product,
/// 2 in the dot and 7 in the step.
pub(crate) fn bytes_per_iteration(rows: u64, nonzeros: u64) -> u64 {
    12 * nonzeros + 15 * 8 * rows
}
