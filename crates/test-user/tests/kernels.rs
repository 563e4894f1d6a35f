//! Kernels in one crate use the structs and functions of another.

#![forbid(unsafe_code)]

use aureole_backend_sim::Sim;
use aureole_test_user::{advance, midpoint as between, Vec2};
use gpu::{backend::Result, prelude::*};

/// Checks what a kernel's expression gives, natively and in the simulator.
macro_rules! gives {
    ($value:expr, $expected:expr) => {{
        fn run<B: Backend>(dev: &B) -> Result<()> {
            let mut out = Array::zeros(dev, 1)?;
            dev.for_each(1, kernel!([&mut out], |i| out[i] = $value))?;
            assert_eq!(out.host()?, [$expected]);
            Ok(())
        }
        run(&Host::with_threads(1)?).and(run(&Sim::<32>::new()?))
    }};
}

#[test]
fn another_crates_items_run_in_a_kernel() -> Result<()> {
    let dev = Sim::<32>::new()?;
    let mut p = Array::from_vec(&dev, vec![Vec2 { x: 1.0_f32, y: 2.0 }])?;
    advance(&mut p, &Array::from_vec(&dev, vec![Vec2 { x: 4.0, y: 0.0 }])?, 0.5)?;
    let pull = kernel!([origin = Vec2 { x: 1.0, y: 0.0 }, &mut p], |i| {
        p[i] = between(p[i], origin);
        p[i].shift(p[i].dot(&p[i]));
    });
    dev.for_each(1, pull)?;
    assert_eq!(p.host()?, [Vec2 { x: 7.0, y: 6.0 }]);
    Ok(())
}

#[test]
fn patterns_follow_the_users_edition() -> Result<()> {
    #[device]
    fn sum(pair: &(i32, &i32)) -> i32 {
        let (mut total, &other) = pair;
        total += other;
        total
    }
    gives!(sum(&(1, &2)), 3)
}

#[test]
#[allow(dead_code, non_camel_case_types, unused_macros)]
fn a_users_names_do_not_change_generated_code() -> Result<()> {
    struct usize;
    struct Some;
    struct None;
    mod core {}
    mod std {}
    mod gpu {}
    macro_rules! format {
        () => {};
    }
    #[device]
    fn source(result: &[u8], place: u8) -> u8 {
        let (mut operand, declared, probe0): (u8, _, _) = (result[..=1][1], result[1..][0], 1);
        operand += place + declared + probe0;
        operand
    }
    gives!(source(&[1, 2], 4), 9)
}

#[test]
fn a_name_from_a_macro_reaches_only_the_own_element() -> Result<()> {
    fn run<B: Backend>(dev: &B) -> Result<()> {
        let mut y = Array::<usize, _>::zeros(dev, 3)?;
        macro_rules! hide {
            ($outer:ident) => {
                kernel!([&mut $outer], |i| {
                    let y = i + 1;
                    *$outer = y;
                })
            };
        }
        dev.for_each(3, hide!(y))?;
        assert_eq!(y.host()?, [1, 2, 3]);
        Ok(())
    }
    run(&Host::with_threads(2)?).and(run(&Sim::<32>::new()?))
}

#[test]
fn a_jump_can_be_an_operand() -> Result<()> {
    #[device]
    #[allow(unreachable_code, unused_variables, clippy::diverging_sub_expression)]
    fn early(a: i32) -> i32 {
        if a == 0 {
            let never: i32 = return 5;
            return never & 1;
        }
        a ^ return 6
    }
    gives!([early(0), early(1)], [5, 6])
}

#[test]
fn recursion_through_another_value_is_refused_at_the_launch() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Count(u32);

    #[device]
    impl Count {
        fn depth(self) -> u32 {
            if self.0 == 0 {
                return 0;
            }
            1 + Self(self.0 - 1).depth()
        }
    }
    let launch = Sim::<32>::new()?.for_each(1, kernel!([], |_| assert!(Count(2).depth() == 2)));
    assert!(launch.unwrap_err().to_string().contains("calls `depth`, which is recursive"));
    Ok(())
}
