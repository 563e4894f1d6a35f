//! The borrows of the memory map, and of the algorithms.

#![allow(unused)]

use aureole::{backend::Result, prelude::*};

pub fn view_outlives_its_scope(dev: &Host, xs: &[i32]) -> Result<()> {
    let x = MemoryMap::scope(dev, |map| map.read(xs))?;
    x.host().map(drop)
}

pub fn slice_ends_before_its_scope(dev: &Host) -> Result<()> {
    MemoryMap::scope(dev, |map| {
        let xs = vec![1];
        map.read(&xs).map(drop)
    })
}

pub fn slice_is_read_behind_its_view(dev: &Host, xs: &mut [i32]) -> Result<()> {
    MemoryMap::scope(dev, |map| {
        let mut x = map.write(xs)?;
        x.fill(xs[0])
    })
}

pub fn input_is_the_output(dev: &Host, x: &mut Array<usize, Host>) -> Result<usize> {
    dev.select(&*x, x, kernel!([], |v: usize| v > 0))
}

fn main() {}
