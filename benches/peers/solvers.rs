//! The solver's iteration, against PETSc's on a CPU and one on cuSPARSE on a GPU.

use std::{cell::Cell, env, error::Error, path::Path, sync::Mutex};

use aureole::prelude::*;
use aureole_backend_cuda::Cuda;
use aureole_msh::Mesh;
use aureole_poisson::{Cg, Options, System, assemble, built_in_mesh};

use crate::{
    Arguments,
    peer::Peers,
    ranks,
    table::{ROUNDS, Table},
};

/// Each case, its file among `AUREOLE_TEST_MESHES`, and its refinements: the last only on a GPU.
pub const MESHES: [(&str, Option<&str>, &[u32]); 4] = [
    ("cg/bracket", None, &[2, 3, 4, 5]),
    ("cg/solid", Some("solid.msh"), &[1, 2, 3, 4]),
    ("cg/cubes", Some("cubes_v41.msh"), &[1, 2, 3, 4]),
    ("cg/scatterer", Some("scatterer_2d.msh"), &[0, 1, 2, 3, 4]),
];

/// Up to this many rows, both sides also solve to the end. Longer solves take minutes on two cores.
const MOST_SOLVED: usize = 500_000;

/// Does this process's part, as a rank on a core of its own.
#[cfg(feature = "mpi")]
pub fn as_rank(table: &mut Table, arguments: &Arguments) {
    let (comm, dev) = (Mpi::init().unwrap().world(), Host::with_threads(1).unwrap());
    run(
        &comm,
        ("host", &dev),
        (Peers::of_solvers(), &["petsc-aij", "petsc-sell"]),
        table,
        arguments,
    );
}

pub fn on_gpu(table: &mut Table, arguments: &Arguments) -> aureole::Result<()> {
    let (dev, table) = (Cuda::new()?, Mutex::new(table));
    let alone = |comm| {
        run(
            &comm,
            ("cuda", &dev),
            (Peers::of_solvers_on_gpu(), &["cusparse"]),
            &mut table.lock().unwrap(),
            arguments,
        );
        Ok(())
    };
    Threads::run(1, alone).map(drop)
}

fn run<B: Backend>(
    comm: &Comm,
    (backend, dev): (&'static str, &B),
    (peers, names): (Result<Peers, Box<dyn Error>>, &[&'static str]),
    table: &mut Table,
    arguments: &Arguments,
) {
    if ranks::is_missing(comm, table, "cg", peers.as_ref().err()) {
        return;
    }
    for (case, mesh, options) in problems(comm, (backend, B::UNIFIED), table, arguments) {
        let system = assemble(dev, comm, Some(mesh), &options).unwrap();
        for &peer in names {
            compare(comm, &system, peers.as_ref().unwrap(), [case, backend, peer], table);
        }
        against_a_copy(comm, dev, &system, [case, backend, "copy"], table);
    }
}

/// One rank with all the cores, against a thread rank on each.
pub fn on_threads(table: &mut Table, arguments: &Arguments) {
    let (cores, table) = (Host::available_threads(), Mutex::new(table));
    let list = |comm| {
        Ok::<_, aureole::Error>(problems(
            &comm,
            ("threads", true),
            &mut table.lock().unwrap(),
            arguments,
        ))
    };
    for (case, mesh, options) in Threads::run(1, list).unwrap().remove(0) {
        let time = |comm: Comm| {
            let dev = Host::with_threads(cores / comm.size())?;
            let system = assemble(&dev, &comm, (comm.rank() == 0).then(|| mesh.clone()), &options)?;
            let (n, mut cg) = (rows_of(&comm, &system), Cg::new(&system)?);
            Ok::<_, aureole_poisson::Error>((
                n,
                [(); ROUNDS].map(|()| seconds_each(&comm, &mut cg, n)),
            ))
        };
        let [(n, threads), (_, ranks)] =
            [1, cores].map(|ranks| Threads::run(ranks, time).unwrap()[0]);
        let rounds = Vec::from_iter(threads.into_iter().zip(ranks).map(<[f64; 2]>::from));
        table.lock().unwrap().report([case, "threads", "ranks"], n, &rounds);
    }
}

/// The meshes and refinements that are asked for.
fn problems(
    comm: &Comm,
    (backend, is_cpu): (&str, bool),
    table: &mut Table,
    arguments: &Arguments,
) -> Vec<(&'static str, Mesh, Options)> {
    let mut all = Vec::new();
    for (case, file, refinements) in
        MESHES.into_iter().filter(|each| arguments.wants(each.0, backend))
    {
        let mesh = file.map_or_else(|| Ok(built_in_mesh()), read);
        if ranks::is_missing(comm, table, case, mesh.as_ref().err()) {
            continue;
        }
        let mesh = mesh.unwrap();
        for &refine in &refinements[..refinements.len() - usize::from(is_cpu)] {
            if mesh.points.len() << (mesh.dim as u32 * refine) <= arguments.up_to.saturating_mul(2)
            {
                all.push((case, mesh.clone(), Options { refine, ..Options::default() }));
            }
        }
    }
    all
}

fn read(file: &str) -> Result<Mesh, Box<dyn Error>> {
    let folder = env::var_os("AUREOLE_TEST_MESHES").ok_or("AUREOLE_TEST_MESHES is not set")?;
    Ok(Mesh::parse(&std::fs::read(Path::new(&folder).join(file))?)?)
}

fn compare<B: Backend>(
    comm: &Comm,
    system: &System<B>,
    peers: &Peers,
    names @ [_, _, peer]: [&'static str; 3],
    table: &mut Table,
) {
    let (rows, mut cg) = (system.rows().unwrap(), Cg::new(system).unwrap());
    let n = rows_of(comm, system);
    let (rtol, limit) = (Options::default().rtol, Cell::new(0));
    let input = [
        rows.load.len(),
        rows.starts.as_ptr().addr(),
        rows.columns.as_ptr().addr(),
        rows.values.as_ptr().addr(),
        rows.load.as_ptr().addr(),
        (&raw const rtol).addr(),
        limit.as_ptr().expose_provenance(),
    ];
    let theirs = peers.open("cg", peer, &input).expect("each of these peers has the case");
    let timed = timed_iterations::<B>(n);
    for iterations in (!B::UNIFIED || n <= MOST_SOLVED).then_some(50_000).into_iter().chain([timed])
    {
        limit.set(iterations);
        let (made, by_peer) = (iterate(&mut cg, iterations) as f64, theirs.run());
        assert!(
            (by_peer - made).abs() <= 8_f64.max(0.03 * made),
            "{made} iterations, and {by_peer} by {peer}"
        );
        let x = cg.solution().view().to_vec().unwrap();
        let pairs = x
            .iter()
            .zip(theirs.output(&x))
            .map(|(ours, theirs)| ((ours - theirs).powi(2), ours.powi(2)));
        let squares = pairs.fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        let (error, size) = comm.all_reduce((Sum, Sum), squares).unwrap();
        assert!(error <= 1e-14 * size, "{peer} disagrees after {made} iterations");
    }
    let rounds = [(); ROUNDS].map(|()| {
        let ours = seconds_each(comm, &mut cg, n);
        [ours, ranks::seconds(comm, || assert_eq!(theirs.run(), timed as f64)) / timed as f64]
    });
    if comm.rank() == 0 {
        table.report(names, n, &rounds);
    }
}

/// The peer is a copy that reads and writes as many bytes in all as an iteration must.
fn against_a_copy<B: Backend>(
    comm: &Comm,
    dev: &B,
    system: &System<B>,
    names: [&'static str; 3],
    table: &mut Table,
) {
    const COPIES: u32 = 8;
    let (n, mut cg) = (rows_of(comm, system), Cg::new(system).unwrap());
    let [mut from, mut to] =
        [(); 2].map(|()| Array::zeros(dev, cg.bytes_per_iteration() / 16).unwrap());
    from.fill(1.0).unwrap();
    let mut copy = || {
        (0..COPIES).try_for_each(|_| to.copy_from(&from)).and_then(|()| dev.synchronize()).unwrap();
    };
    let rounds = [(); ROUNDS].map(|()| {
        [seconds_each(comm, &mut cg, n), ranks::seconds(comm, &mut copy) / f64::from(COPIES)]
    });
    if comm.rank() == 0 {
        table.report(names, n, &rounds);
    }
}

fn rows_of<B: Backend>(comm: &Comm, system: &System<B>) -> usize {
    comm.all_reduce(Sum, system.layout().owned_len()).unwrap()
}

fn timed_iterations<B: Backend>(rows: usize) -> usize {
    if B::UNIFIED && rows > MOST_SOLVED { 16 } else { 48 }
}

/// Returns the iterations that it has made.
fn iterate<B: Backend>(cg: &mut Cg<'_, B>, max_iterations: usize) -> usize {
    cg.run(&Options { max_iterations, ..Options::default() }, &|_| {}).unwrap().iterations
}

/// The time of an iteration, with its share of the start.
fn seconds_each<B: Backend>(comm: &Comm, cg: &mut Cg<'_, B>, rows: usize) -> f64 {
    let timed = timed_iterations::<B>(rows);
    ranks::seconds(comm, || assert_eq!(iterate(cg, timed), timed)) / timed as f64
}
