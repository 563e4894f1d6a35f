//! Halo exchanges under `mpirun`. The benchmark starts itself as the ranks.

use std::{env, error::Error, process::Command, time::Instant};

use aureole::{GpuVendor, Transport, prelude::*};
use aureole_backend_cuda::Cuda;

use crate::{peer::Peers, table::Table};

/// Tells a process that it is a rank, and of which case.
const CASE: &str = "AUREOLE_BENCH_HALO";
const ROUNDS: usize = 11;

#[derive(Clone, Copy, PartialEq)]
enum Ranks {
    /// One on each core, with up to six neighbours.
    Cores,
    /// One on a GPU, which stands for its own 12 neighbours.
    OneOnGpu,
    TwoOnGpu,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    ranks: Ranks,
    first: Transport,
    operation: &'static str,
    width: usize,
}

const NODE: Case = Case {
    name: "halo/node",
    ranks: Ranks::Cores,
    first: Transport::Events,
    operation: "update",
    width: 1,
};

pub const CASES: [Case; 10] = [
    NODE,
    Case { name: "halo/messages", first: Transport::Messages, ..NODE },
    Case { name: "halo-accumulate/node", operation: "accumulate", ..NODE },
    Case { name: "halo-width-3/node", width: 3, ..NODE },
    Case { name: "halo-width-40/node", width: 40, ..NODE },
    Case { name: "halo-set-up/node", operation: "set-up", ..NODE },
    Case { name: "halo/staged", ranks: Ranks::OneOnGpu, first: Transport::Messages, ..NODE },
    Case { name: "halo/events", ranks: Ranks::OneOnGpu, ..NODE },
    Case { name: "halo/ipc", ranks: Ranks::TwoOnGpu, ..NODE },
    Case { name: "halo/gpu-aware", ranks: Ranks::TwoOnGpu, first: Transport::GpuAware, ..NODE },
];

/// Does this process's part, and returns whether it is a rank.
pub fn as_rank(table: &mut Table, up_to: usize) -> bool {
    let Some(case) = CASES.iter().find(|case| env::var(CASE).is_ok_and(|name| name == case.name))
    else {
        return false;
    };
    let mpi = Mpi::init().unwrap();
    let comm = mpi.world();
    match case.ranks {
        Ranks::Cores => {
            case.run_all(&comm, &Host::with_threads(1).unwrap(), Peers::of_halos(), table, up_to)
        }
        Ranks::TwoOnGpu if !mpi.is_gpu_aware(GpuVendor::Nvidia) => {
            case.is_missing(&comm, table, Some("this MPI is not CUDA-aware".into()));
        }
        _ => case.run_all(&comm, &Cuda::new().unwrap(), Peers::of_halos_on_gpu(), table, up_to),
    }
    true
}

impl Case {
    pub fn backend(&self) -> &'static str {
        if self.ranks == Ranks::Cores { "host" } else { "cuda" }
    }

    /// Starts the ranks, which print the rows.
    pub fn launch(&self) -> Result<(), Box<dyn Error>> {
        let ranks = match self.ranks {
            Ranks::Cores => Host::available_threads().max(2),
            Ranks::OneOnGpu => Cuda::devices().map(|_| 1)?,
            Ranks::TwoOnGpu => Cuda::devices().map(|_| 2)?,
        };
        let first =
            Transport::ALL.iter().find(|each| each.0 == self.first).expect("all have names").1;
        let mut mpirun = Command::new("mpirun");
        mpirun
            .args(["-n", &ranks.to_string()])
            .arg(env::current_exe()?)
            .args(env::args_os().skip(1));
        let status = mpirun.envs([(CASE, self.name), ("AUREOLE_TRANSPORT", first)]).status()?;
        if status.success() { Ok(()) } else { Err(format!("mpirun ended with {status}").into()) }
    }

    /// Whether any rank has a reason not to run.
    fn is_missing(&self, comm: &Comm, table: &Table, reason: Option<String>) -> bool {
        let is_missing = comm.all_reduce(Any, reason.is_some()).unwrap();
        if is_missing && comm.rank() == 0 {
            table.missing(self.name, reason.unwrap_or_default());
        }
        is_missing
    }

    fn run_all<B: Backend>(
        &self,
        comm: &Comm,
        dev: &B,
        peers: Result<Peers, Box<dyn Error>>,
        table: &mut Table,
        up_to: usize,
    ) {
        if self.is_missing(comm, table, peers.as_ref().err().map(ToString::to_string)) {
            return;
        }
        let sizes: &[usize] = match self.ranks {
            Ranks::Cores if self.operation == "set-up" => &[16, 1024, 20_000, 200_000, 2_000_000],
            Ranks::Cores => &[16, 128, 1024, 8192, 65_536, 300_000],
            Ranks::OneOnGpu => &[100, 2000, 40_000],
            Ranks::TwoOnGpu => &[1024, 50_001, 1 << 20],
        };
        for &n in sizes.iter().filter(|&&n| n <= up_to && n * self.width <= 1 << 21) {
            self.run(comm, dev, peers.as_ref().unwrap(), table, n);
        }
    }

    /// The rank's number of owned items, and the sources of its ghosts: `n` from each neighbour, which are a random
    /// quarter of the owner's items.
    fn graph(
        &self,
        comm: &Comm,
        random: &mut fastrand::Rng,
        n: usize,
    ) -> (usize, Vec<(usize, usize)>) {
        let (rank, size) = (comm.rank(), comm.size());
        let steps = [1, 2, 4].into_iter().flat_map(|step| [rank + step, rank + 4 * size - step]);
        let mut others = Vec::from_iter(
            steps.map(|other| other % size).filter(|&other| other != rank || size == 1),
        );
        others.sort_unstable();
        others.dedup();
        let n = if self.ranks == Ranks::OneOnGpu { 12 * n } else { n };
        let mut sources = Vec::new();
        for other in others {
            let mut items = random.choose_multiple(0..4 * n, n);
            items.sort_unstable();
            sources.extend(items.into_iter().map(|item| (other, item)));
        }
        (4 * n, sources)
    }

    fn run<B: Backend>(&self, comm: &Comm, dev: &B, peers: &Peers, table: &mut Table, n: usize) {
        let (Self { operation, width, .. }, mut random) =
            (*self, fastrand::Rng::with_seed(comm.rank() as u64));
        let (owned, sources) = self.graph(comm, &mut random, n);
        // Small whole numbers add up exactly, in any order.
        let values =
            Vec::from_iter((0..(owned + sources.len()) * width).map(|_| f64::from(random.u8(..))));
        let flat = Vec::from_iter(sources.iter().flat_map(|&(owner, item)| [owner, item]));
        let mesh = [owned, sources.len(), width, flat.as_ptr().addr(), values.as_ptr().addr()];

        let make = || Layout::from_owners(comm, owned, &sources).unwrap();
        let layout = make();
        let ours = |x: &mut Array<f64, B>| {
            let rows = x.rows_mut(width).unwrap();
            match operation {
                "update" => layout.update(rows),
                "accumulate" => layout.accumulate(rows, Sum),
                _ => make().update(rows),
            }
            .and_then(
                |()| if self.ranks == Ranks::OneOnGpu { Ok(dev.synchronize()?) } else { Ok(()) },
            )
            .unwrap()
        };
        let (names, calls): (&[_], _) = match self.ranks {
            Ranks::Cores if operation == "set-up" => (&["petscsf"], 20_000 / (sources.len() + 500)),
            Ranks::Cores => (&["petscsf", "mpi"], 2_000_000 / (sources.len() * width + 500)),
            Ranks::OneOnGpu => (&["trust", "trust+wire"], 10),
            Ranks::TwoOnGpu => (&["cuda-mpi"], 20),
        };
        for &peer in names {
            let Some(theirs) = peers.open(operation, peer, &mesh) else { continue };
            let mut x = Array::from_slice(dev, &values).unwrap();
            x.prefetch_to_device(dev).unwrap();
            ours(&mut x);
            theirs.run();
            assert!(theirs.wrote(x.host().unwrap()), "{peer} disagrees");

            let calls = calls.max(2);
            let round = |work: &mut dyn FnMut()| {
                (0..calls.div_ceil(4)).for_each(|_| work());
                comm.barrier().unwrap();
                let start = Instant::now();
                (0..calls).for_each(|_| work());
                dev.synchronize().unwrap();
                comm.all_reduce(Max, start.elapsed().as_secs_f64() / calls as f64).unwrap()
            };
            let rounds = [(); ROUNDS]
                .map(|()| [round(&mut || ours(&mut x)), round(&mut || _ = theirs.run())]);
            if comm.rank() == 0 {
                table.report([self.name, self.backend(), peer], n, &rounds);
            }
        }
    }
}
