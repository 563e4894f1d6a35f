//! Reduce, partition, select and scan, generic over the backend and the element. Start at [`Algorithms`].

mod algorithms;
mod delivery;
mod device;
mod ends;
mod native;
mod reduce;
mod reducer;
mod scan;
mod segments;
mod shorthands;
mod split;
mod tuning;

pub use algorithms::Algorithms;
pub use delivery::{Defer, Delivers, Later, Launcher, Reply, Storing};
pub use ends::{Input, Output};
pub use reducer::{
    All, Any, ArgMax, ArgMin, Count, Max, Min, Operation, Operator, Product, Reducer,
    ReproducibleSum, ReproducibleTerms, StartingAt, Sum,
};
pub use shorthands::Reductions;
