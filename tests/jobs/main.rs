//! What takes whole processes: the variables, MPI, and how a job fails.

mod ranks;
mod variables;

use std::process::ExitCode;

use aureole_backend_host::Host;
use aureole_backend_sim::Sim;
use aureole_test_support::{Need, Suite, needs};

fn main() -> ExitCode {
    #[cfg(feature = "mpi")]
    if let Some(code) = ranks::as_mpi_rank() {
        return code;
    }
    if let Some(code) = variables::as_child() {
        return code;
    }
    let (mut suite, simulator, cuda) =
        (Suite::default(), Need::backend("sim32", Sim::<32>::new), needs::cuda());
    variables::add(&mut suite, "sim32", &simulator);
    variables::add(&mut suite, "cuda", &cuda);
    variables::add_ranges(&mut suite, &simulator);
    for (backend, need) in
        [("host1", Need::backend("host1", Host::new)), ("sim32", simulator), ("cuda", cuda)]
    {
        ranks::add(&mut suite, backend, &need);
    }
    ranks::add_failures(&mut suite);
    suite.run()
}
