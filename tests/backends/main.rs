//! The same tests on every backend: the host, the simulator and a GPU; on thread ranks and on MPI.

mod arrays;
mod faults;
mod halos;
mod kernels;
mod partition;
mod ranks;
mod reduce;

use std::process::ExitCode;

use aureole::{Backend, DeviceError};
use aureole_backend_cuda::Cuda;
use aureole_backend_host::Host;
use aureole_backend_sim::Sim;
use aureole_test_support::{Need, Suite};
use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};

type Result<T = ()> = aureole::Result<T>;

/// Opens a new queue.
type Open<B> = fn() -> std::result::Result<B, DeviceError>;

/// Pairs functions with their names.
macro_rules! named {
    ($($test:ident),* $(,)?) => {
        vec![$((concat!(module_path!(), "::", stringify!($test)).trim_start_matches("backends::"), $test as _)),*]
    };
}
use named;

type Tests<B> = Vec<(&'static str, fn(&B) -> Result)>;

fn main() -> ExitCode {
    #[cfg(feature = "mpi")]
    if let Some(code) = ranks::as_mpi_rank() {
        return code;
    }
    let (mut suite, gpu) = (Suite::default(), Need::cuda());
    add_all(&mut suite, "host1", &[], || Host::with_threads(1));
    add_all(&mut suite, "host3", &[], || Host::with_threads(3));
    add_all(&mut suite, "sim32", &[], Sim::<32>::new);
    add(&mut suite, "sim64", &[], Sim::<64>::new, [reduce::tests(), partition::tests()].concat());
    add_all(&mut suite, "cuda", &[&gpu], Cuda::new);
    add(
        &mut suite,
        "cuda",
        &[&gpu],
        Cuda::new,
        [reduce::large_tests(), partition::large_tests()].concat(),
    );

    ranks::add(&mut suite, "host1", &[], || Host::with_threads(1));
    ranks::add(&mut suite, "sim32", &[], Sim::<32>::new);
    ranks::add(&mut suite, "cuda", &[&gpu], Cuda::new);
    ranks::add_failures(&mut suite);

    suite.add("sim32::arrays::other_queues", &[], || {
        arrays::other_queues_are_refused(Sim::<32>::new)
    });
    suite
        .add("cuda::arrays::other_queues", &[&gpu], || arrays::other_queues_are_refused(Cuda::new));
    suite.run()
}

fn add_all<B: Backend>(suite: &mut Suite, backend: &str, needs: &[&Need], open: Open<B>) {
    let tests =
        [arrays::tests(), kernels::tests(), faults::tests(), reduce::tests(), partition::tests()];
    add(suite, backend, needs, open, tests.concat());
}

fn add<B: Backend>(
    suite: &mut Suite,
    backend: &str,
    needs: &[&Need],
    open: Open<B>,
    tests: Tests<B>,
) {
    for (name, test) in tests {
        suite.add(&format!("{backend}::{name}"), needs, move || {
            test(&open().unwrap()).unwrap_or_else(|error| panic!("{error}"));
        });
    }
}

/// Checks a property on seeded inputs.
fn for_all<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value) -> Result) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    };
    TestRunner::new(config).run(&inputs, |input| Ok(property(input)?)).unwrap();
}

/// Lengths of 0 and 1, and on either side of each size of lane, batch, block and tile.
fn edge_lengths() -> impl Iterator<Item = usize> {
    [1, 32, 64, 128, 512, 1024, 4096, 6144, 8192, 12_288, 16_384, 65_536]
        .into_iter()
        .flat_map(|n| [n - 1, n, n + 1])
}
