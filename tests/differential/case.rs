//! One kernel, beside the plain Rust that it must agree with.

use std::{cell::Cell, panic};

use aureole::{Array, Backend, DeviceError, FaultKind, backend::Result};
use aureole_backend_host::Host;

use crate::scalar::{Scalar, inputs};

/// Fills a row of the output for each triple of the input.
type Launch<B, T, U> = fn(&B, &Array<[T; 3], B>, &mut Array<U, B>) -> Result<()>;
type Plain<T, U> = fn([T; 3]) -> Vec<U>;

pub struct Case<B> {
    pub name: &'static str,
    check: Box<dyn Fn(&B) + Send>,
}

impl<B: Backend> Case<B> {
    pub fn new<T: Scalar, U: Scalar>(
        (name, ulps): (&'static str, u64),
        launch: Launch<B, T, U>,
        native: Launch<Host, T, U>,
        plain: Plain<T, U>,
    ) -> Self {
        let check = move |dev: &B| {
            compare(&|inputs, width| run(dev, launch, inputs, width), native, plain, ulps);
        };
        Self { name, check: Box::new(check) }
    }

    pub fn check(&self, dev: &B) {
        (self.check)(dev);
    }
}

/// A case from a launch, and from the row that plain Rust gives for a triple.
macro_rules! case {
    ($name:expr, $ulps:expr, $T:ty => $U:ty, |$dev:ident, $x:ident, $out:ident| $launch:expr, |$input:pat_param| $plain:expr) => {{
        fn launch<B: Backend>(
            $dev: &B,
            $x: &Array<[$T; 3], B>,
            $out: &mut Array<$U, B>,
        ) -> aureole::backend::Result<()> {
            $launch
        }
        fn plain($input: [$T; 3]) -> Vec<$U> {
            let row: [$U; _] = $plain;
            row.to_vec()
        }
        Case::new(($name, $ulps), launch, launch, plain)
    }};
}

/// Cases of the form `name: Input => Output, |a, b, c| [results];`. Plain Rust runs the same tokens.
/// Where it lacks the method or leaves the result open, `, or [results]` gives it others.
macro_rules! cases {
    (@plain $same:expr) => { $same };
    (@plain $same:expr, $other:expr) => { $other };
    ($group:expr, $ulps:expr; $(
        $name:ident: $T:ty => $U:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr $(, or $plain:expr)?;
    )*) => {
        vec![$($crate::case::case!(
            concat!($group, "::", stringify!($name)), $ulps, $T => $U,
            |dev, input, output| {
                let width = output.len() / input.len();
                dev.for_each(input.len(), kernel!([&input, &mut output = output.rows_mut(width)?], |index| {
                    let [$a, $b, $c] = input[index];
                    let results: [$U; _] = $body;
                    for column in 0..results.len() {
                        output[index][column] = results[column];
                    }
                }))
            },
            |[$a, $b, $c]| $crate::case::cases!(@plain $body $(, $plain)?)
        )),*]
    };
}

pub(crate) use {case, cases};

fn run<B: Backend, T: Scalar, U: Scalar>(
    dev: &B,
    launch: Launch<B, T, U>,
    inputs: &[[T; 3]],
    width: usize,
) -> Result<Vec<U>> {
    let mut output = Array::zeros(dev, inputs.len() * width)?;
    launch(dev, &Array::from_vec(dev, inputs.to_vec())?, &mut output)?;
    dev.synchronize()?;
    Ok(output.host()?.to_vec())
}

type Run<'a, T, U> = &'a dyn Fn(&[[T; 3]], usize) -> Result<Vec<U>>;

/// Not generic in the backend, so that it is compiled once for all of them.
fn compare<T: Scalar, U: Scalar>(
    tested: Run<T, U>,
    native: Launch<Host, T, U>,
    plain: Plain<T, U>,
    ulps: u64,
) {
    let (mut sound, mut expected, mut faulty) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs::<T>() {
        match catch(plain, input) {
            Ok(row) => {
                sound.push(input);
                expected.extend(row);
            }
            Err(message) => faulty.push((input, message)),
        }
    }
    assert!(sound.len() >= 50, "plain Rust panics on nearly every input: {:?}", faulty[0]);

    let width = expected.len() / sound.len();
    for (k, (found, expected)) in tested(&sound, width).unwrap().iter().zip(expected).enumerate() {
        let (column, input) = (k % width, sound[k / width]);
        assert!(
            found.agrees(expected, ulps),
            "result {column} for {input:?} is {found:?}, and in plain Rust {expected:?}"
        );
    }

    // A launch reports one fault, so each needs a launch of its own.
    let host = Host::with_threads(1).unwrap();
    for (input, message) in faulty.iter().step_by(faulty.len() / 100 + 1) {
        let outcomes = (tested(&[*input], width), run(&host, native, &[*input], width));
        let (Err(DeviceError::Fault(found)), Err(DeviceError::Fault(native))) = outcomes else {
            panic!("for {input:?} plain Rust says `{message}`, and kernels give {outcomes:?}");
        };
        assert_eq!(found, native, "for {input:?}");
        assert!(is_panic_of(found.kind, message), "for {input:?}: {found}, against `{message}`");
    }
}

fn is_panic_of(kind: FaultKind, message: &str) -> bool {
    let mentions = |words: &[&str]| words.iter().any(|word| message.contains(word));
    match kind {
        // A `#[device]` function panics with the fault's own text.
        _ if message.starts_with("kernel fault") => message.ends_with(&kind.to_string()),
        FaultKind::Index { index, len } => {
            message.ends_with(&format!("the len is {len} but the index is {index}"))
        }
        FaultKind::Range { .. } => mentions(&["range", "slice index"]),
        FaultKind::Division => mentions(&["divide", "remainder"]),
        FaultKind::Argument => mentions(&["min", "argument", "step"]),
        _ => mentions(&["assert", "explicit panic", "unreachable"]),
    }
}

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

pub fn hush_expected_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_CATCHING.get() {
            usual(panic);
        }
    }));
}

/// The row, or the message of the panic.
fn catch<T: Scalar, U>(plain: Plain<T, U>, input: [T; 3]) -> Result<Vec<U>, String> {
    IS_CATCHING.set(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| plain(input)));
    IS_CATCHING.set(false);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().expect("a panic has a message").to_string(),
    })
}
