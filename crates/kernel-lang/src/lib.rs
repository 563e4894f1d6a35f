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

mod capture;
mod closure;
mod fault;
mod for_each;
mod number;
mod ops;
pub mod skeleton;
mod source;

/// Makes a kernel from a capture list and a closure: `kernel!([a, &x, &mut y], |i| ..)`.
///
/// | Capture | In the body |
/// |---|---|
/// | `a` | a copy of a number, a `bool`, or a `[T; N]` of them |
/// | `&x` | an array, view or field to read at any index, with bounds checks |
/// | `&mut y` | an array, view or field to read and write as `y[i]`, at the loop's own index |
///
/// Each form also takes an expression: `[n = self.len, &x = self.values]`. The list drives the
/// copies between host and device. `docs/kernels.md` describes what the body may contain; anything
/// else is a compile error.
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

/// Makes a function callable from kernels, as well as from ordinary code.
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
pub use closure::{Kernel, ValueKernel};
pub use for_each::{Indices, Loops};
pub use number::{Integer, Number, Real};

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use aureole_memory_core::Value;

    pub use crate::{
        capture::{Read, Write, by_value},
        closure::Parts,
        fault::site,
        source::{Function, Probe, Source, any_value},
    };

    pub mod ops {
        pub use crate::ops::*;
    }
}
