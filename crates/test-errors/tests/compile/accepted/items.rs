//! Misuse of `#[device]` and `#[derive(Element)]`.

#![allow(unused)]

use aureole::prelude::*;

pub mod device_struct {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);
}

pub mod device_with_arguments {
    use super::*;

    #[device]
    fn one() -> i32 {
        1
    }
}

pub mod device_on_a_method {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);

    #[device]
    impl Mass {
        fn get(self) -> f64 {
            self.0
        }
    }
}

pub mod qualifier {
    use super::*;

    #[device]
    fn one() -> i32 {
        1
    }
}

pub mod unnamed_type {
    use super::*;

    #[device]
    fn check<T: Real>(v: T) {}
}

pub mod typed_receiver {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);

    #[device]
    impl Mass {
        fn get(&self) -> f64 {
            self.0
        }
    }
}

pub mod other_trait {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);

    #[device]
    impl Mass {
        fn new() -> Self {
            Self(0.0)
        }
    }
}

pub mod name_of_a_builtin {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);

    #[device]
    impl Mass {
        fn make_positive(&mut self) {
            self.0 = self.0.abs();
        }
    }
}

pub mod assignment_by_value {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);

    trait Grow {
        fn add_assign(&mut self, by: f64);
    }

    #[device]
    impl Grow for Mass {
        fn add_assign(&mut self, by: f64) {}
    }
}

pub mod recursive_function {
    use super::*;

    #[device]
    fn halvings(mut n: u32) -> u32 {
        let mut count = 0;
        while n != 0 {
            (n, count) = (n / 2, count + 1);
        }
        count
    }
}

pub mod recursive_functions {
    use super::*;

    #[device]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[device]
    fn is_odd(n: u32) -> bool {
        n % 2 == 1
    }
}

pub mod recursive_methods {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Count(u32);

    #[device]
    impl Count {
        fn is_even(self) -> bool {
            !self.is_odd()
        }

        fn is_odd(self) -> bool {
            self.0 % 2 == 1
        }
    }
}

pub mod enumeration {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Phase(u8);
}

pub mod no_fields {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Marker(u8);
}

pub mod field_that_is_no_element {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Tagged {
        tag: u32,
    }
}

pub mod padding {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Particle {
        mass: f64,
        kind: u32,
        _pad: u32,
    }
}

pub mod packed {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Pair(f64, f64);
}

pub mod over_aligned {
    use super::*;

    #[derive(Clone, Copy, Element)]
    #[repr(align(16))]
    struct Lanes([f64; 4]);
}

pub mod dereference {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);
}

pub mod index_of_any_type {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Mass(f64);

    impl std::ops::Index<usize> for Mass {
        type Output = f64;
        fn index(&self, _: usize) -> &f64 {
            &self.0
        }
    }
}

fn main() {}
