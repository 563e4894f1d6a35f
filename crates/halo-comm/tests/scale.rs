//! Long runs and many ranks.

use std::{hint::black_box, thread};

use aureole_backend_host::Host;
use aureole_halo_comm::{Comm, Error, Field, Layout, Routing, Threads, Transport};
use aureole_parallel_algos::Sum;
use aureole_test_support::heap_allocations;

/// A rank's neighbours on a ring, of which it has one item each.
fn neighbours(comm: &Comm) -> [usize; 2] {
    [1, comm.size() - 1].map(|step| (comm.rank() + step) % comm.size())
}

#[test]
fn a_million_exchanges_in_disorder_are_right_and_allocate_nothing() {
    const IN_FLIGHT: usize = 4;
    let ranks = Host::available_threads().min(4) + 1;
    Threads::run_with(
        ranks,
        Routing { first: Transport::Shared, ranks_per_node: ranks - 1 },
        |comm| {
            let (dev, mut random) =
                (Host::with_threads(1)?, fastrand::Rng::with_seed(comm.rank() as u64));
            let layout = Layout::from_owners(&comm, 1, &neighbours(&comm).map(|rank| (rank, 0)))?;
            let mut fields =
                [(); IN_FLIGHT].map(|()| Field::<usize, _>::zeros(&dev, &layout).unwrap());
            let mut before = 0;
            for round in (0..1_000_000).step_by(IN_FLIGHT) {
                if round == 1000 {
                    before = heap_allocations();
                }
                let (value, mut k) = (|k: usize, rank: usize| (round + k) * 100 + rank, 0);
                let mut pending = fields.each_mut().map(|field| {
                    field.view_mut().into_host().unwrap()[0] = value(k, comm.rank());
                    k += 1;
                    field.begin_update().unwrap()
                });
                match random.u8(..) {
                    0 => thread::yield_now(),
                    delay => (0..delay % 16).for_each(|turn| _ = black_box(turn)),
                }
                random.shuffle(&mut pending);
                pending.into_iter().try_for_each(|each| each.finish())?;
                for (k, field) in fields.iter().enumerate() {
                    assert_eq!(
                        field.with_ghosts()?.host()?[1..],
                        neighbours(&comm).map(|rank| value(k, rank))
                    );
                }
                if round % 64 == 0 {
                    assert_eq!(comm.all_reduce(Sum, round)?, ranks * round);
                }
            }
            // Reductions between pretend nodes go by letter, and so does the question after a long wait.
            let letters = comm.messages_sent() as usize;
            assert!(heap_allocations() - before < 2 * letters + 10_000);
            Ok::<_, Error>(())
        },
    )
    .unwrap();
}

#[test]
fn a_known_shape_allocates_nothing() {
    Threads::run(1, |comm| {
        let (dev, layout) = (Host::with_threads(1)?, Layout::from_owners(&comm, 2, &[(0, 1)])?);
        let [mut u, mut v, mut w] =
            [1, 3, 1].map(|width| Field::<f64, _>::zero_rows(&dev, &layout, width).unwrap());
        layout.accumulate_and_update((&mut u, &mut v), Sum)?;
        let before = heap_allocations();
        (0..9).try_for_each(|_| layout.accumulate_and_update((&mut w, &mut v), Sum))?;
        assert_eq!(heap_allocations(), before);
        Ok::<_, Error>(())
    })
    .unwrap();
}

#[test]
fn setting_up_costs_a_rank_no_more_among_256_than_among_16() {
    let most = |ranks| {
        let costs = Threads::run(ranks, |comm| {
            const OWNED: u64 = 5000;
            let first = |rank: usize| OWNED * rank as u64;
            let owned = Vec::from_iter(first(comm.rank())..first(comm.rank() + 1));
            let (dev, letters, bytes) =
                (Host::with_threads(1)?, comm.messages_sent(), aureole_test_support::heap_bytes());
            let layout = Layout::new(&comm, &owned, &neighbours(&comm).map(first))?;
            Field::<f64, _>::zeros(&dev, &layout)?.update()?;
            Ok::<_, Error>([
                comm.messages_sent() - letters,
                (aureole_test_support::heap_bytes() - bytes) as u64,
            ])
        });
        [0, 1].map(|k| costs.as_ref().unwrap().iter().map(|cost| cost[k]).max().unwrap())
    };
    let (few, many) = (most(16), most(256));
    assert!(many[0] <= 2 * few[0] && many[0] < 50 && many[1] <= 2 * few[1], "{few:?} and {many:?}");
}
