//! What the cases of several ranks share.

use std::{fmt::Display, time::Instant};

use aureole::prelude::*;

use crate::table::Table;

/// Tells a process that it is a rank, and of which case.
#[cfg(feature = "mpi")]
pub const CASE: &str = "AUREOLE_BENCH_CASE";

/// Starts the benchmark again as the ranks of a case, which print its rows.
#[cfg(feature = "mpi")]
pub fn launch(ranks: usize, case: &str, transport: &str) -> Result<(), Box<dyn std::error::Error>> {
    use std::{env, process::Command};

    let mut mpirun = Command::new("mpirun");
    mpirun.args(["-n", &ranks.to_string()]).arg(env::current_exe()?).args(env::args_os().skip(1));
    let status = mpirun.envs([(CASE, case), ("AUREOLE_TRANSPORT", transport)]).status()?;
    if status.success() { Ok(()) } else { Err(format!("mpirun ended with {status}").into()) }
}

/// Whether any rank has a reason not to run a case.
pub fn is_missing(comm: &Comm, table: &Table, case: &str, reason: Option<impl Display>) -> bool {
    let is_missing = comm.all_reduce(Any, reason.is_some()).unwrap();
    if is_missing && comm.rank() == 0 {
        table.missing(case, reason.map(|reason| reason.to_string()).unwrap_or_default());
    }
    is_missing
}

/// The slowest rank's seconds for some work that all begin together.
pub fn seconds(comm: &Comm, work: impl FnOnce()) -> f64 {
    comm.barrier().unwrap();
    let start = Instant::now();
    work();
    comm.all_reduce(Max, start.elapsed().as_secs_f64()).unwrap()
}
