//! Halo exchanges under `mpirun`. The benchmark starts itself as the ranks.

use std::error::Error;

use aureole::{GpuVendor, Transport, prelude::*};
use aureole_backend_cuda::Cuda;

use crate::{
    peer::Peers,
    ranks,
    table::{ROUNDS, Table},
};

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

pub const CASES: [Case; 11] = [
    NODE,
    Case { name: "halo/messages", first: Transport::Messages, ..NODE },
    Case { name: "halo-accumulate/node", operation: "accumulate", ..NODE },
    Case { name: "halo-width-3/node", width: 3, ..NODE },
    Case { name: "halo-width-40/node", width: 40, ..NODE },
    Case { name: "halo-set-up/node", operation: "set-up", ..NODE },
    Case { name: "halo/staged", ranks: Ranks::OneOnGpu, first: Transport::Shared, ..NODE },
    Case { name: "halo/staged+wire", ranks: Ranks::OneOnGpu, first: Transport::Messages, ..NODE },
    Case { name: "halo/events", ranks: Ranks::OneOnGpu, ..NODE },
    Case { name: "halo/ipc", ranks: Ranks::TwoOnGpu, ..NODE },
    Case { name: "halo/gpu-aware", ranks: Ranks::TwoOnGpu, first: Transport::GpuAware, ..NODE },
];

/// Does this process's part, as a rank.
pub fn as_rank(name: &str, table: &mut Table, up_to: usize) {
    let case =
        CASES.iter().find(|case| case.name == name).expect("the ranks are started for a case");
    let mpi = Mpi::init().unwrap();
    let comm = mpi.world();
    match case.ranks {
        Ranks::Cores => {
            case.run_all(&comm, &Host::with_threads(1).unwrap(), Peers::of_halos(), table, up_to)
        }
        Ranks::TwoOnGpu if !mpi.is_gpu_aware(GpuVendor::Nvidia) => {
            ranks::is_missing(&comm, table, name, Some("this MPI is not CUDA-aware"));
        }
        _ => case.run_all(&comm, &Cuda::new().unwrap(), Peers::of_halos_on_gpu(), table, up_to),
    }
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
        ranks::launch(ranks, self.name, first)
    }

    fn run_all<B: Backend>(
        &self,
        comm: &Comm,
        dev: &B,
        peers: Result<Peers, Box<dyn Error>>,
        table: &mut Table,
        up_to: usize,
    ) {
        if ranks::is_missing(comm, table, self.name, peers.as_ref().err()) {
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
            Ranks::OneOnGpu if self.first == Transport::Messages => (&["trust+wire"], 10),
            Ranks::OneOnGpu => (&["trust"], 10),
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
                let all = || {
                    (0..calls).for_each(|_| work());
                    dev.synchronize().unwrap();
                };
                ranks::seconds(comm, all) / calls as f64
            };
            let rounds = [(); ROUNDS]
                .map(|()| [round(&mut || ours(&mut x)), round(&mut || _ = theirs.run())]);
            if comm.rank() == 0 {
                table.report([self.name, self.backend(), peer], n, &rounds);
            }
        }
    }
}
