//! The solver's GPU path, on two simulated devices, gives the host's bits.

use aureole::prelude::*;
use aureole_backend_sim::Sim;
use aureole_conformance::AnyDevice;
use aureole_msh::Mesh;
use aureole_poisson::{Error, Options, solve};

pub fn has_the_bits_of_the_host<const LANES: usize>(mesh: &Mesh, refine: u32) {
    let host = Threads::run(1, |comm| results(Host::new()?, &comm, mesh, refine)).unwrap();
    let simulated =
        Threads::run(2, |comm| results(AnyDevice::new(Sim::<LANES>::new()?), &comm, mesh, refine));
    assert_eq!(simulated.unwrap()[0], host[0]);
}

fn results<B: Backend>(dev: B, comm: &Comm, mesh: &Mesh, refine: u32) -> Result<String, Error> {
    let options = Options { refine, gather: true, ..Options::default() };
    let solution = solve(&dev, comm, Some(mesh.clone()), &options, &|_| {})?;
    let (summary, u) = (solution.summary, solution.grid.map(|grid| grid.u));
    Ok(format!("{:?}", (summary.solution_hash, summary.iterations, summary.measure, u)))
}
