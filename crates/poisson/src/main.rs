//! `aureole-poisson`: starts the ranks, as threads or under MPI, and reports how they ended.

#![forbid(unsafe_code)]

mod cli;

use std::process::ExitCode;

use aureole::{Host, Threads, launched_ranks};
use clap::Parser;
use cli::{Failure, arguments::Arguments, run_rank};

/// Set-up makes and drops many large vectors. This gives them huge pages, and reuses their memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match launched_ranks() {
        Some(processes) if processes > 1 => on_processes(&arguments, processes),
        _ => exit_code(on_threads(&arguments)),
    }
}

fn on_threads(arguments: &Arguments) -> Result<(), Failure> {
    let ranks = arguments.ranks.map_or(1, usize::from);
    let cores = Host::available_threads() / ranks;
    Threads::run(ranks, |comm| run_rank(&comm, arguments, cores)).map(drop)
}

#[cfg(feature = "mpi")]
fn on_processes(arguments: &Arguments, processes: usize) -> ExitCode {
    use aureole_poisson::Error;

    let comm = match aureole::Mpi::init() {
        Ok(mpi) => mpi.world(),
        Err(error) => return exit_code(Err(error.into())),
    };
    let outcome = match arguments.ranks.map_or(processes, usize::from) {
        _ if comm.size() != processes => {
            Err("the launcher is not of the MPI library that this was built with".into())
        }
        ranks if ranks != processes => {
            Err(format!("--ranks {ranks} contradicts the {processes} MPI processes; leave it out")
                .into())
        }
        _ => {
            // A rank that is bound to some cores has them to itself.
            let machine = sysinfo::System::physical_core_count().unwrap_or(1);
            run_rank(&comm, arguments, Host::available_threads().min(machine / comm.node().size))
        }
    };
    // Each message is printed once, by a rank that has the cause, and before MPI ends the job.
    let is_echo = match outcome.as_ref().err().and_then(|failure| failure.downcast_ref()) {
        Some(Error::Aureole(aureole::Error::RankEnded { .. })) => true,
        Some(Error::NoConvergence { .. } | Error::Breakdown { .. }) => comm.rank() != 0,
        _ => false,
    };
    if is_echo { ExitCode::FAILURE } else { exit_code(outcome) }
}

#[cfg(not(feature = "mpi"))]
fn on_processes(_: &Arguments, processes: usize) -> ExitCode {
    let message = format!(
        "started as one of {processes} MPI processes, but this build has no MPI; build with `--features mpi`"
    );
    exit_code(Err(message.into()))
}

fn exit_code(outcome: Result<(), Failure>) -> ExitCode {
    outcome.map_or_else(
        |failure| {
            eprintln!("error: {failure}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
