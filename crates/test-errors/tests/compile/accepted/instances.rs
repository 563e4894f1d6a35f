//! Errors that only `cargo build` finds, since they lie in an instance of generic code.

#![allow(unused)]

use aureole::{backend::Result, prelude::*};

type Numbers = Array<i32, Host>;

pub fn padding_in_a_generic_struct(dev: &Host) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Pair<T>(T, u32);

    Array::<Pair<f32>, _>::zeros(dev, 1).map(drop)
}

pub fn empty_array(dev: &Host) -> Result<()> {
    Array::<[f64; 1], _>::zeros(dev, 1).map(drop)
}

pub fn index_from_outside_a_macro(dev: &Host, y: &mut Numbers) -> Result<()> {
    let i = 0;
    macro_rules! fill {
        ($outer:ident) => {
            kernel!([&mut y], |i| y[i] = 1)
        };
    }
    dev.for_each(4, fill!(i))
}

pub fn huge_items(dev: &Host) -> Result<usize> {
    let (x, mut y) = (Array::<[f64; 65], _>::zeros(dev, 1)?, Array::<[f64; 65], _>::zeros(dev, 1)?);
    dev.select_by_index(1, kernel!([&x, &mut y], |from: usize, to| y[to] = x[from]), kernel!([], |_| true))
}

pub fn segments_input_writes(dev: &Host, y: &mut Numbers) -> Result<()> {
    let (offsets, mut sums) = (Array::from_vec(dev, vec![0, 4])?, Array::zeros(dev, 1)?);
    dev.reduce_segments((4, kernel!([&y], |i| y[i])), &offsets, &mut sums, Sum)
}

fn main() {
    let dev = Host::with_threads(1).unwrap();
    padding_in_a_generic_struct(&dev).unwrap();
    empty_array(&dev).unwrap();
    index_from_outside_a_macro(&dev, &mut Array::zeros(&dev, 4).unwrap()).unwrap();
    huge_items(&dev).unwrap();
    segments_input_writes(&dev, &mut Array::zeros(&dev, 4).unwrap()).unwrap();
}
