//! Aureole's kernel language: closures that are written once, in Rust, and run on any backend.
//!
//! ```
//! use aureole_backend_host::Host;
//! use aureole_kernel_lang::{Loops, kernel};
//! use aureole_memory_core::Array;
//!
//! let dev = Host::new()?;
//! let (a, x) = (2.0, Array::from_vec(&dev, vec![1.0, 2.0])?);
//! let mut y = Array::<f64, _>::zeros(&dev, 2)?;
//! dev.for_each(2, kernel!([a, &x, &mut y], |i| y[i] += a * x[i]))?;
//! assert_eq!(y.host()?, [2.0, 4.0]);
//! # Ok::<(), aureole_memory_core::Error>(())
//! ```

// The macros name this crate, in its own kernels too.
extern crate self as aureole_kernel_lang;

mod atomic;
mod capture;
mod closure;
mod domain;
mod fault;
mod fill;
mod for_each;
mod function;
mod indexing;
mod methods;
mod number;
mod operand;
mod ops;
mod places;
mod ready;
pub mod skeleton;
mod source;

/// Makes a struct an [`Element`](aureole_memory_core::Element), for arrays and kernels.
///
/// Its fields are elements, and fill it with no padding. Methods and operators that kernels call are
/// marked [`#[device]`](macro@device).
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Element, Loops, device, kernel};
/// # use aureole_memory_core::Array;
/// #[derive(Clone, Copy, Element)]
/// struct Vec2 {
///     x: f64,
///     y: f64,
/// }
///
/// #[device]
/// impl Vec2 {
///     fn dot(self, other: Self) -> f64 {
///         self.x * other.x + self.y * other.y
///     }
/// }
///
/// let dev = Host::new()?;
/// let mut v = Array::from_vec(&dev, vec![Vec2 { x: 3.0, y: 4.0 }])?;
/// dev.for_each(1, kernel!([&mut v], |i| v[i].x = v[i].dot(v[i])))?;
/// assert_eq!(v.host()?[0].x, 25.0);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub use aureole_kernel_macros::Element;

/// Makes a kernel from a capture list and a closure: `kernel!([a, &x, &mut y], |i| ..)`.
///
/// | Capture | In the body |
/// |---|---|
/// | `a` | a copy of an element: a number, a `bool`, a struct, or a `[T; N]` |
/// | `&x` | an array, view or field to read at any index, with bounds checks |
/// | `&s` | the value of a [`Scalar`](aureole_memory_core::Scalar) |
/// | `&mut y` | an array, view or field to read and write as `y[i]`, at the loop's own index |
///
/// Each form also takes an expression: `[n = self.len, &x = self.values]`. The list drives the
/// copies between host and device. `docs/kernels.md` describes what the body may contain; anything
/// else is a compile error. `kernel!(..).named("flux")` labels the kernel for profilers.
///
/// Some algorithms take a kernel of two arguments: a [`Setter`], `|item, position|`, whose own index is
/// the position; or an operator, `|a, b|`.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Loops, kernel};
/// # use aureole_memory_core::Array;
/// let dev = Host::new()?;
/// let x = Array::from_vec(&dev, vec![1, 4, 9])?;
/// let mut step = Array::zeros(&dev, 3)?;
/// dev.for_each(1..3, kernel!([&x, &mut step], |i| step[i] = x[i] - x[i - 1]))?;
/// assert_eq!(step.host()?, [0, 3, 5]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub use aureole_kernel_macros::kernel;

pub use atomic::{Atomic, AtomicNumber};
/// Makes a function, or those of an `impl` block, callable from kernels, as well as from ordinary code.
///
/// It may be generic, and may take a captured array as a slice. It may not be recursive.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Loops, Real, device, kernel};
/// # use aureole_memory_core::Array;
/// #[device]
/// fn length<T: Real>([x, y]: [T; 2]) -> T {
///     (x * x + y * y).sqrt()
/// }
///
/// let dev = Host::new()?;
/// let mut d = Array::<f32, _>::zeros(&dev, 1)?;
/// dev.for_each(1, kernel!([&mut d], |i| d[i] = length([3.0, 4.0])))?;
/// assert_eq!(d.host()?, [length([3.0, 4.0])]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub use aureole_kernel_macros::device;
pub use closure::{Kernel, PureKernel, Setter, ValueKernel};
pub use domain::{Domain, Indices};
pub use fill::Fill;
pub use for_each::Loops;
#[doc(hidden)]
pub use function::Function;
pub use indexing::{Grid, Rows};
pub use number::{Integer, Number, Real};

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use aureole_memory_core::{Element, Member, Site, Type, Value};

    pub use crate::{
        capture::{Looping, Read, Temporary, Write, by_value},
        closure::Parts,
        fault::site,
        function::{Function, Overload, owner},
        indexing::{At, SliceMethods, Span, read_once},
        methods::{Builtin, Named, associated, method, names, write_builtin},
        places::{ElementsMayNotImplementDeref, ElementsMayNotTakeEveryIndexType},
        source::{Name, Probe, Source, any_value},
    };

    pub mod ops {
        pub use crate::ops::*;
    }
}
