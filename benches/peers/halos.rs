//! Halo exchanges under `mpirun`, with a rank on each core. The benchmark starts itself as those ranks.

use std::{env, error::Error, process::Command, time::Instant};

use aureole::{Transport, prelude::*};

use crate::{peer::Peers, table::Table};

/// Tells a process that it is a rank, and of which case.
const CASE: &str = "AUREOLE_BENCH_HALO";
const ROUNDS: usize = 11;

/// The name, the first transport, the operation and the width.
pub const CASES: [(&str, Transport, &str, usize); 6] = [
    ("halo/node", Transport::Events, "update", 1),
    ("halo/messages", Transport::Messages, "update", 1),
    ("halo-accumulate/node", Transport::Events, "accumulate", 1),
    ("halo-width-3/node", Transport::Events, "update", 3),
    ("halo-width-40/node", Transport::Events, "update", 40),
    ("halo-set-up/node", Transport::Events, "set-up", 1),
];
const SIZES: [usize; 6] = [16, 128, 1024, 8192, 65_536, 300_000];

/// Starts the ranks of one case, which print its rows.
pub fn launch(case: &str, first: Transport) -> Result<(), Box<dyn Error>> {
    let name = Transport::ALL.iter().find(|each| each.0 == first).expect("all have names").1;
    let mut mpirun = Command::new("mpirun");
    mpirun
        .args(["-n", &Host::available_threads().max(2).to_string()])
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1));
    let status = mpirun.envs([(CASE, case), ("AUREOLE_TRANSPORT", name)]).status()?;
    if status.success() { Ok(()) } else { Err(format!("mpirun ended with {status}").into()) }
}

/// Does this process's part, and returns whether it is a rank.
pub fn as_rank(table: &mut Table, up_to: usize) -> bool {
    let Some(&(case, _, operation, width)) =
        CASES.iter().find(|each| env::var(CASE).is_ok_and(|case| case == each.0))
    else {
        return false;
    };
    let comm = Mpi::init().unwrap().world();
    let peers = Peers::of_halos().map_err(|error| error.to_string());
    if comm.all_reduce(Any, peers.is_err()).unwrap() {
        if comm.rank() == 0 {
            table.missing("petscsf and mpi", peers.err().unwrap_or_default());
        }
        return true;
    }
    for n in SIZES.into_iter().filter(|&n| n <= up_to && n * width <= 1 << 20) {
        run(&comm, peers.as_ref().unwrap(), table, (case, operation, width), n);
    }
    true
}

/// Each rank has `n` ghosts from each of up to six others. They are a random quarter of the owner's items.
fn run(
    comm: &Comm,
    peers: &Peers,
    table: &mut Table,
    (case, operation, width): (&'static str, &str, usize),
    n: usize,
) {
    let (rank, size, owned) = (comm.rank(), comm.size(), 4 * n);
    let mut others = Vec::from_iter(
        [1, 2, 4]
            .into_iter()
            .flat_map(|step| [rank + step, rank + 4 * size - step])
            .map(|other| other % size),
    );
    others.sort_unstable();
    others.dedup();
    others.retain(|&other| other != rank);
    let mut random = fastrand::Rng::with_seed(rank as u64);
    let mut sources = Vec::new();
    for other in others {
        let mut items = random.choose_multiple(0..owned, n);
        items.sort_unstable();
        sources.extend(items.into_iter().map(|item| (other, item)));
    }
    // Small whole numbers add up exactly, in any order.
    let values =
        Vec::from_iter((0..(owned + sources.len()) * width).map(|_| f64::from(random.u8(..))));
    let flat = Vec::from_iter(sources.iter().flat_map(|&(owner, item)| [owner, item]));
    let mesh = [owned, sources.len(), width, flat.as_ptr().addr(), values.as_ptr().addr()];

    let (dev, make) =
        (Host::with_threads(1).unwrap(), || Layout::from_owners(comm, owned, &sources).unwrap());
    let layout = make();
    let ours = |x: &mut Array<f64, Host>| {
        let rows = x.rows_mut(width).unwrap();
        match operation {
            "update" => layout.update(rows),
            "accumulate" => layout.accumulate(rows, Sum),
            _ => make().update(rows),
        }
        .unwrap()
    };
    for peer in ["petscsf", "mpi"] {
        let Some(theirs) = peers.open(operation, peer, &mesh) else { continue };
        let mut x = Array::from_slice(&dev, &values).unwrap();
        ours(&mut x);
        theirs.run();
        assert!(theirs.wrote(x.host().unwrap()), "{peer} disagrees");

        let calls = (if operation == "set-up" { 20_000 } else { 2_000_000 }
            / (sources.len() * width + 500))
            .max(3);
        let round = |work: &mut dyn FnMut()| {
            (0..calls.div_ceil(4)).for_each(|_| work());
            comm.barrier().unwrap();
            let start = Instant::now();
            (0..calls).for_each(|_| work());
            comm.all_reduce(Max, start.elapsed().as_secs_f64() / calls as f64).unwrap()
        };
        let rounds =
            [(); ROUNDS].map(|()| [round(&mut || ours(&mut x)), round(&mut || _ = theirs.run())]);
        if rank == 0 {
            table.report([case, "host", peer], n, &rounds);
        }
    }
}
