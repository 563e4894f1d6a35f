//! What the user sees.

use std::{
    io::{self, Write},
    time::Duration,
};

use aureole_msh::Conversions;
use aureole_poisson::{Progress, Summary};
use indicatif::{HumanCount, ProgressBar, ProgressFinish};

/// A line of progress on standard error, which is drawn only on a terminal.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn new(visible: bool) -> Self {
        let bar = if visible { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, progress: Progress) {
        match progress {
            _ if self.0.is_hidden() => {}
            Progress::Stage(stage) => self.0.set_message(stage),
            Progress::Iteration { number, residual } => {
                self.0.set_message(format!("iteration {number}, relative residual {residual:.1e}"));
            }
        }
    }

    /// Says how the file's cells were changed.
    pub fn note(&self, conversions: &Conversions) {
        let notes = [
            (conversions.split_quadrangles, "quadrangles split into triangles"),
            (
                conversions.high_order_cells,
                "cells of second or higher order reduced to their corners",
            ),
            (conversions.repeated_cells, "repeated cells left out"),
        ];
        for (count, note) in notes.into_iter().filter(|&(count, _)| count > 0) {
            self.0.suspend(|| eprintln!("note: {note}: {count}"));
        }
    }
}

pub fn print_json(summary: &Summary) -> io::Result<()> {
    let object = serde_json::json!({
        "dim": summary.dim,
        "nodes": summary.nodes,
        "cells": summary.cells,
        "boundary_nodes": summary.boundary_nodes,
        "measure": summary.measure,
        "u_max": summary.u_max,
        "u_integral": summary.u_integral,
        "iterations": summary.iterations,
        "seconds_per_iteration": summary.seconds_per_iteration,
        "solution_hash": format!("{:016x}", summary.solution_hash),
    });
    writeln!(io::stdout(), "{object}")
}

pub fn print_text(summary: &Summary, machine: &str, total: Duration) -> io::Result<()> {
    let Summary { measure, u_max, u_integral, iterations, solution_hash, .. } = summary;
    let (shape, size) =
        if summary.dim == 2 { ("triangles", "area") } else { ("tetrahedra", "volume") };
    let [cells, nodes, boundary] =
        [summary.cells, summary.nodes, summary.boundary_nodes].map(HumanCount);
    let pace = match summary.seconds_per_iteration {
        0.0 => String::new(),
        seconds => {
            let rate = summary.bytes_per_iteration as f64 / seconds / 1e9;
            format!(" of {:.1?} ({rate:.1} GB/s)", Duration::from_secs_f64(seconds))
        }
    };
    write!(
        io::stdout(),
        "mesh      {cells} {shape}, {nodes} nodes ({boundary} on the boundary), {size} {measure:.6e}\n\
         machine   {machine}\n\
         solve     {iterations} iterations{pace}; {total:.2?} in all\n\
         solution  maximum {u_max:.9e}, integral {u_integral:.9e}, hash {solution_hash:016x}\n"
    )
}
