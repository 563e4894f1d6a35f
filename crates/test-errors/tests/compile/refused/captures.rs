//! Capture lists, and the own-index rule.

#![allow(unused)]

use aureole::{backend::Result, prelude::*};

type Numbers = Array<i32, Host>;

pub fn missing(dev: &Host, y: &mut Numbers) -> Result<()> {
    let a = 1;
    dev.for_each(4, kernel!([&mut y], |i| y[i] = a))
}

pub fn missing_with_a_capital(dev: &Host, y: &mut Numbers) -> Result<()> {
    let A = 1;
    dev.for_each(4, kernel!([&mut y], |i| y[i] = A))
}

pub fn twice(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([a = 1, a = 2, &mut y], |i| y[i] = a))
}

pub fn named_as_the_argument(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([i = 1], |i| ()))
}

pub fn not_a_name(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([1], |i| ()))
}

pub fn field_with_no_name(dev: &Host) -> Result<()> {
    let pair = (1, 2);
    dev.for_each(4, kernel!([pair.0], |i| ()))
}

pub mod receiver {
    use super::*;

    struct Grid {
        n: usize,
    }

    impl Grid {
        fn check(&self, dev: &Host) -> Result<()> {
            dev.for_each(4, kernel!([], |i| assert!(i < self.n)))
        }
    }
}

pub fn write_to_a_shared_array(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&y], |i| y[i] = 1))
}

pub fn write_to_a_copy(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(4, kernel!([total = 0, &x], |i| { total += x[i] }))
}

pub fn write_at_a_constant(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[0] = 1))
}

pub fn write_at_a_neighbour(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i + 1] = 1))
}

pub fn scatter(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[x[i] as usize] += 1))
}

pub fn read_at_a_neighbour(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i] = y[i - 1]))
}

pub fn shadowed_index(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            let i = 0;
            y[i] = 1
        }),
    )
}

pub fn index_of_a_loop(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| for i in 0..2 {
            y[i] = 1
        }),
    )
}

pub fn mutable_index(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |mut i| {
            i = 0;
            y[i] = 1
        }),
    )
}

pub fn alias(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&mut y], |i| {
            let all = y;
            all[0] = 1
        }),
    )
}

pub fn sub_slice(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y], |i| y[i..][1] = 1))
}

pub fn transposed(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each([2, 2], kernel!([&mut y = y.shaped_mut([2, 2])?], |[i, j]| y[[j, i]] = 1))
}

pub fn one_axis_of_two(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each([2, 2], kernel!([&mut y], |[i, j]| y[i] = 1))
}

pub fn read_and_written(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&old = y, &mut y], |i| y[i] = old[i + 1]))
}

pub fn written_twice(dev: &Host, y: &mut Numbers, z: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&mut y, &mut also = y], |i| y[i] = also[i]))
}

pub fn atomic_and_read(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&cells = y.atomic(), &old = y], |i| cells[0].store(old[i])))
}

pub fn two_mutable_views(dev: &Host, y: &mut Numbers, z: &mut Numbers) -> Result<()> {
    let mut first = y.slice_mut(..2)?;
    let mut second = y.slice_mut(2..)?;
    dev.for_each(2, kernel!([&mut first, &mut second], |i| first[i] = second[i]))
}

pub fn host_slice_across_a_kernel(dev: &Host, y: &mut Numbers) -> Result<()> {
    let seen = y.host()?;
    dev.for_each(4, kernel!([&mut y], |i| y[i] = 1))?;
    assert_eq!(seen[0], 1);
    Ok(())
}

pub fn partition_in_place(dev: &Host, x: &Numbers, y: &mut Numbers, z: &mut Numbers) -> Result<()> {
    dev.partition(&*y, &mut *y, z, kernel!([], |v| v > 0)).map(drop)
}

fn main() {}
