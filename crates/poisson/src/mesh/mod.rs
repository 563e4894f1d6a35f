//! From the file's mesh on rank 0 to a refined part on every rank.
//!
//! Refining `K` times lays a lattice of `2^K` steps over each coarse cell. Every lattice point lies
//! inside exactly one coarse vertex, edge, face or cell: its *entity*. Rank 0 numbers the entities,
//! and gives each an owner and a range of global node ids. After that a rank can work out the id,
//! owner and position of any fine node alone, and gets the same answer as every other rank.

mod coarse;
mod lattice;
mod limits;
mod part;
mod topology;

pub(crate) use coarse::distribute;
pub(crate) use part::{FIXED, GHOST, Part};
