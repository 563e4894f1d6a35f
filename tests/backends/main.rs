//! The conformance suite on every backend, and what it cannot cover: MPI, and how a job fails.

mod ranks;

use std::process::ExitCode;

use aureole_backend_cuda::Cuda;
use aureole_backend_host::Host;
use aureole_backend_sim::Sim;
use aureole_test_support::Suite;

fn main() -> ExitCode {
    #[cfg(feature = "mpi")]
    if let Some(code) = ranks::as_mpi_rank() {
        return code;
    }
    let mut suite = Suite::default();
    let host = suite.add_backend("host1", || Host::with_threads(1));
    suite.add_backend("host3", || Host::with_threads(3));
    let simulator = suite.add_backend("sim32", Sim::<32>::new);
    suite.add_backend("sim64", Sim::<64>::new);
    let cuda = suite.add_backend("cuda", Cuda::new);
    suite.add_large("cuda", Cuda::new);

    for (backend, need) in [("host1", host), ("sim32", simulator), ("cuda", cuda)] {
        ranks::add(&mut suite, backend, &need);
    }
    ranks::add_failures(&mut suite);
    suite.run()
}
