//! Types and traits that kernels refuse.

#![allow(unused)]

use aureole::{backend::Result, prelude::*};

type Numbers = Array<i32, Host>;

pub fn array_by_value(dev: &Host, x: &Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x], |i| assert!(x.len() > i)))
}

pub fn option(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let found = (true, 1);
        }),
    )
}

pub fn mixed_operands(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[i] * 2.5_f64 as i32))
}

pub fn method_of_another_type(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = (x[i] as f64).sqrt() as i32))
}

pub fn reference_as_an_operand(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| for v in x {
            y[i] += *v
        }),
    )
}

pub fn comparison_of_tuples(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([], |i| assert!(i == 0)))
}

pub fn bits_of_a_float(dev: &Host) -> Result<()> {
    dev.for_each(
        4,
        kernel!([], |i| {
            let bits = !1.0_f64.to_bits();
        }),
    )
}

pub fn loop_over_a_number(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| for k in 0..x[i] {
            y[i] += 1
        }),
    )
}

pub fn narrow_index(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(4, kernel!([&x, &mut y], |i| y[i] = x[x[i] as usize]))
}

pub fn narrow_atomic(dev: &Host) -> Result<()> {
    let mut counts = Array::<u32, _>::zeros(dev, 1)?;
    dev.for_each(4, kernel!([&counts = counts.atomic()], |_| ()))
}

pub fn plain_closure(dev: &Host) -> Result<()> {
    dev.for_each(4, kernel!([], |_| ()))
}

pub fn plain_predicate(dev: &Host, x: &Numbers, y: &mut Numbers, z: &mut Numbers) -> Result<()> {
    dev.partition(x, y, z, kernel!([], |v| v > 0)).map(drop)
}

pub fn value_kernel_that_writes(
    dev: &Host,
    x: &Numbers,
    y: &mut Numbers,
    z: &mut Numbers,
) -> Result<()> {
    let mut seen = Array::<i32, _>::zeros(dev, 4)?;
    dev.partition(x, y, z, kernel!([&seen], |v| v > 0)).map(drop)
}

pub fn rank_of_a_written_view(dev: &Host, y: &mut Numbers) -> Result<()> {
    dev.for_each([2, 2], kernel!([&mut y = y.shaped_mut([2, 2])?], |at| y[at] = 1))
}

pub fn five_dimensions(dev: &Host) -> Result<()> {
    dev.for_each([2; 4], kernel!([], |_| ()))
}

pub mod plain_method {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(i32);

    #[device]
    impl Mass {
        fn get(self) -> i32 {
            self.0
        }
    }

    fn call(dev: &Host, y: &mut Numbers) -> Result<()> {
        dev.for_each(4, kernel!([&mut y], |i| y[i] = Mass(1).get()))
    }
}

pub mod plain_operator {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(i32);

    #[device]
    impl std::ops::Add for Mass {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }

    fn call(dev: &Host) -> Result<()> {
        dev.for_each(
            4,
            kernel!([], |_| {
                let sum = Mass(1) + Mass(2);
            }),
        )
    }
}

pub mod forged_twin {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(i32);

    #[device]
    impl Mass {
        fn get(self) -> i32 {
            self.0
        }
    }

    fn call(dev: &Host, y: &mut Numbers) -> Result<()> {
        dev.for_each(4, kernel!([&mut y], |i| y[i] = Mass(1).get()))
    }
}

pub fn borrow_that_outlives_a_temporary(dev: &Host, x: &Numbers, y: &mut Numbers) -> Result<()> {
    dev.for_each(
        4,
        kernel!([&x, &mut y], |i| {
            let kept = &(x[i] + 1);
            y[i] = *kept
        }),
    )
}

fn main() {}
