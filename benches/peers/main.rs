//! Aureole beside its peers, in one run: `cargo bench --bench peers -- [--json] [FILTER]`.

mod cases;
#[cfg(feature = "mpi")]
mod halos;
mod item;
mod kernels;
mod memory;
mod peer;
mod ranks;
mod reductions;
mod solvers;
mod sweeps;
mod table;

use std::error::Error;

use aureole::Backend;
use aureole_backend_cuda::Cuda;
use aureole_backend_host::Host;
use cases::Bench;
use clap::Parser;
use peer::Peers;
use table::Table;

/// Times Aureole beside its peers, on the CPU and on a GPU if there is one.
#[derive(Parser)]
struct Arguments {
    /// Runs only what has this in its "case/backend", such as `sum/f64`, `cuda` or `i32/host`; or one of
    /// several, with commas between them
    #[arg(default_value = "")]
    filter: String,
    /// Leaves out the sizes above this
    #[arg(long, default_value_t = usize::MAX, hide_default_value = true)]
    up_to: usize,
    /// Prints one JSON object a line
    #[arg(long)]
    json: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    let mut table = Table::new(arguments.json);
    #[cfg(feature = "mpi")]
    match std::env::var(ranks::CASE).as_deref() {
        Ok("cg") => return solvers::as_rank(&mut table, &arguments),
        Ok(case) => return halos::as_rank(case, &mut table, arguments.up_to),
        Err(_) => {}
    }
    table.start();
    run(&mut table, &arguments, ("host", Host::new), ("tbb and openmp", Peers::on_cpu), 1 << 26);
    run(&mut table, &arguments, ("cuda", Cuda::new), ("cub", Peers::on_gpu), 1 << 28);
    #[cfg(feature = "mpi")]
    for case in halos::CASES.iter().filter(|case| arguments.wants(case.name, case.backend())) {
        _ = case.launch().inspect_err(|error| table.missing(case.name, error));
    }
    let wants_cg = |backend| solvers::MESHES.iter().any(|mesh| arguments.wants(mesh.0, backend));
    #[cfg(feature = "mpi")]
    if wants_cg("host") {
        _ = ranks::launch(Host::available_threads(), "cg", "events")
            .inspect_err(|error| table.missing("cg", error));
    }
    if wants_cg("threads") {
        solvers::on_threads(&mut table, &arguments);
    }
    if wants_cg("cuda")
        && let Err(error) = solvers::on_gpu(&mut table, &arguments)
    {
        table.missing("cg on cuda", error);
    }
    if !cfg!(feature = "mpi") && (arguments.wants("halo/node", "host") || wants_cg("host")) {
        table.missing("halos, and cg on the host", "built without `--features mpi`");
    }
    table.finish();
}

impl Arguments {
    fn wants(&self, case: &str, backend: &str) -> bool {
        self.filter.split(',').any(|part| format!("{case}/{backend}").contains(part))
    }
}

/// A name, and the way to start what it names.
type Named<T, E> = (&'static str, fn() -> Result<T, E>);

fn run<B: Backend>(
    table: &mut Table,
    arguments: &Arguments,
    (backend, open): Named<B, aureole::DeviceError>,
    (library, build): Named<Peers, Box<dyn Error>>,
    large: usize,
) {
    let cases: Vec<_> = cases::all::<B>(large)
        .into_iter()
        .filter(|each| arguments.wants(each.0, backend))
        .collect();
    if cases.is_empty() {
        return;
    }
    let dev = match open() {
        Ok(dev) => dev,
        Err(error) => return table.missing(&format!("{backend} and {library}"), error),
    };
    let peers = build().inspect_err(|error| table.missing(library, error)).ok();

    for (case, run, sizes) in cases {
        for n in sizes.into_iter().filter(|&n| n <= arguments.up_to) {
            run(&mut Bench { dev: &dev, backend, peers: peers.as_ref(), table, n }, case);
        }
    }
}
