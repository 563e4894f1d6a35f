//! Tests of the public interface, in one binary so that they link once.

mod cells;
mod damage;
mod errors;
mod gmsh;
mod public;
mod syntax;
mod writer;
