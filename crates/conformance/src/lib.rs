//! The tests that every Aureole backend passes.
//!
//! Give [`main!`] a name and a way to open each backend, in a test with `harness = false`:
//!
//! ```no_run
//! aureole_conformance::main!("host" => aureole_backend_host::Host::new);
//! ```
//!
//! The groups are numbered in the order in which to make them pass: each needs only what the earlier
//! ones have checked. Filters work as in `cargo test`.

mod arrays;
mod counters;
mod data;
mod erased;
mod faults;
mod halos;
mod kernels;
mod maps;
mod memory;
mod mirrors;
mod model;
mod operators;
mod partition;
mod queues;
mod reduce;
mod reproducible;
mod results;
mod scan;
mod segments;
mod select;
mod suite;
mod views;

use std::sync::Arc;

use aureole_halo_comm::{Comm, Threads};
use aureole_memory_core::{Array, Backend, Element, Error, Form};
pub use erased::AnyDevice;
use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};
pub use suite::{Need, Suite};

/// Defines `main`, which runs the tests on each `name => open`. A backend that is unavailable on
/// this machine is reported as skipped, unless `AUREOLE_EXPECT` lists its name.
#[macro_export]
macro_rules! main {
    ($($name:literal => $open:expr),+ $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            let mut suite = $crate::Suite::default();
            $(suite.add_backend($name, $open);)+
            suite.run()
        }
    };
}

/// Opens a new queue of a backend.
pub type Open<B> = fn() -> std::result::Result<B, Error>;

type Opener<B> = Arc<dyn Fn() -> std::result::Result<B, Error> + Send + Sync>;
type Result<T = ()> = aureole_halo_comm::Result<T>;
type Tests<B> = Vec<(&'static str, fn(&B) -> Result)>;

/// Pairs functions with their names.
macro_rules! named {
    ($($test:ident),* $(,)?) => { vec![$((stringify!($test), $test as _)),*] };
}
use named;

impl Suite {
    /// Adds every test, for one backend. Returns what they need, for tests of one's own.
    pub fn add_backend<B: Backend>(&mut self, backend: &'static str, open: Open<B>) -> Need {
        let need = Need::backend(backend, open);
        if const { matches!(B::FORM, Form::Device) && !B::UNIFIED } {
            self.add_all(backend, &need, Arc::new(move || open().map(AnyDevice::new)));
        } else {
            self.add_all(backend, &need, Arc::new(open));
        }
        need
    }

    fn add_all<B: Backend>(&mut self, backend: &str, need: &Need, open: Opener<B>) {
        let groups = [
            ("memory", memory::tests()),
            ("arrays", arrays::tests()),
            ("kernels", kernels::tests()),
            ("data", data::tests()),
            ("views", views::tests()),
            ("faults", faults::tests()),
            (
                "reduce",
                [reduce::tests(), reproducible::tests(), operators::tests(), segments::tests()]
                    .concat(),
            ),
            ("sweeps", [partition::tests(), select::tests(), scan::tests()].concat()),
            ("queues", [queues::tests(), results::tests()].concat()),
            ("mirrors", [mirrors::tests(), model::tests()].concat()),
            ("maps", maps::tests()),
            ("profile", counters::tests()),
        ];
        let last = groups.len() + 1;
        for (number, (group, tests)) in (1..).zip(groups) {
            self.add_group(&format!("{backend}::{number:02}_{group}"), need, &open, tests);
        }
        for (name, test) in halos::tests() {
            let open = open.clone();
            self.add(&format!("{backend}::{last:02}_halos::{name}"), &[need], move || {
                for (ranks, routing) in halos::runs() {
                    Threads::run_with(ranks, routing, |comm| test(&open()?, &comm)).unwrap();
                }
                let shared = open().unwrap();
                Threads::run(3, |comm| test(&shared, &comm)).unwrap();
            });
        }
        let name = format!("{backend}::{last:02}_halos::any_ranks_agree_with_a_serial_model");
        self.add(&name, &[need], move || halos::any_ranks_agree_with_a_serial_model(&open));
    }

    /// Adds the tests that take billions of indices and 5 GiB, which only a real GPU runs quickly.
    pub fn add_large<B: Backend>(&mut self, backend: &'static str, open: Open<B>) {
        let (need, open) = (Need::backend(backend, open), Arc::new(open) as Opener<_>);
        let tests = [
            mirrors::large_tests(),
            reduce::large_tests(),
            reproducible::large_tests(),
            operators::large_tests(),
            segments::large_tests(),
            partition::large_tests(),
            select::large_tests(),
            scan::large_tests(),
        ]
        .concat();
        self.add_group(&format!("{backend}::large"), &need, &open, tests);
    }

    fn add_group<B: Backend>(
        &mut self,
        group: &str,
        need: &Need,
        open: &Opener<B>,
        tests: Tests<B>,
    ) {
        for (name, test) in tests {
            let open = open.clone();
            self.add(&format!("{group}::{name}"), &[need], move || {
                test(&open().unwrap()).unwrap_or_else(|error| panic!("{error}"));
            });
        }
    }
}

/// Runs the halo tests on a communicator of one's own, such as MPI's. *Collective.*
pub fn check_halos<B: Backend>(dev: &B, comm: &Comm) -> aureole_halo_comm::Result<()> {
    halos::tests().into_iter().try_for_each(|(_, test)| test(dev, comm))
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
    [1, 32, 64, 128, 256, 512, 1024, 2048, 3840, 4096, 7936, 8192, 16_384, 65_536]
        .into_iter()
        .flat_map(|n| [n - 1, n, n + 1])
}

/// Lengths on either side of a group of tiles, of the tiles that are read singly, and of the sizes from
/// which items are prefetched and streamed. They are too slow for a simulator.
fn long_edge_lengths() -> impl Iterator<Item = usize> {
    [32 * 7936, 1 << 18, 160 * 8192, 1 << 23, 1 << 24].into_iter().flat_map(|n| [n - 1, n, n + 1])
}

/// `items` between two guards, so that a view of them is not aligned.
fn guarded<T: Element, B: Backend>(dev: &B, items: &[T], guard: T) -> Result<Array<T, B>> {
    Ok(Array::from_vec(dev, [&[guard], items, &[guard]].concat())?)
}

mod prelude {
    pub use aureole_halo_comm::{
        Comm, Error, Field, Layout, LeastFirst, Neighbour, Routing, Transport,
    };
    pub use aureole_kernel_lang::*;
    pub use aureole_memory_core::{
        Array, Backend, Element, Error as DeviceError, FaultKind, Flat, MemoryMap, Record,
        Residence, Scalar, Space, View, ViewMut,
        profile::{self, Activity},
    };
    pub use aureole_parallel_algos::*;
}
