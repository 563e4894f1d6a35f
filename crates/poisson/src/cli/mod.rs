//! The program around the solver: ranks, devices, files and messages.

pub mod arguments;
mod files;
mod report;

use std::time::Instant;

use arguments::{Arguments, Backend};
use aureole::{Comm, Host};
use aureole_poisson::{Progress, built_in_mesh, solve};
use report::Spinner;

pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The work of one rank. `cores` is its share of the machine.
pub fn run_rank(comm: &Comm, arguments: &Arguments, cores: usize) -> Result<(), Failure> {
    match arguments.backend {
        Backend::Host => {
            let threads = arguments.threads.map_or(cores.max(1), usize::from);
            run_on(&Host::with_threads(threads)?, &counted(threads, "CPU thread"), comm, arguments)
        }
        #[cfg(feature = "cuda")]
        Backend::Cuda => {
            let gpu = aureole::Cuda::for_node(comm.node())?;
            run_on(&gpu, &gpu.info().name, comm, arguments)
        }
        #[cfg(feature = "hip")]
        Backend::Hip => {
            let gpu = aureole::Hip::for_node(comm.node())?;
            run_on(&gpu, &gpu.info().name, comm, arguments)
        }
        #[cfg(not(feature = "cuda"))]
        Backend::Cuda => Err("this build has no CUDA backend; build with `--features cuda`".into()),
        #[cfg(not(feature = "hip"))]
        Backend::Hip => Err("this build has no HIP backend; build with `--features hip`".into()),
    }
}

fn run_on(
    dev: &impl aureole::Backend,
    name: &str,
    comm: &Comm,
    arguments: &Arguments,
) -> Result<(), Failure> {
    let (start, is_root) = (Instant::now(), comm.rank() == 0);
    let spinner = Spinner::new(is_root);
    let mut mesh = None;
    if is_root {
        arguments.out.as_deref().map(files::check_output).transpose()?;
        spinner.show(Progress::Stage("reading"));
        let read =
            arguments.mesh.as_deref().map_or_else(|| Ok(built_in_mesh()), files::read_mesh)?;
        spinner.note(&read.conversions);
        mesh = Some(read);
    }

    let solution =
        solve(dev, comm, mesh, &arguments.options(), &|progress| spinner.show(progress))?;

    if let Some((path, grid)) = arguments.out.as_deref().zip(solution.grid) {
        spinner.show(Progress::Stage("writing"));
        files::write_output(path, &grid)?;
    }
    drop(spinner);
    if is_root && arguments.json {
        report::print_json(&solution.summary)?;
    } else if is_root {
        let each = if comm.size() > 1 { ", each on" } else { " on" };
        let machine = format!("{}{each} {name}", counted(comm.size(), "rank"));
        report::print_text(&solution.summary, &machine, start.elapsed())?;
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
