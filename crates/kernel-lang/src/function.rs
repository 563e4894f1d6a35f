//! How generated code calls a function, and finds a type's methods.

use aureole_memory_core::{Element, Site, Value};

use crate::source::{Probe, Source};

/// A function that device source can call.
pub struct Function {
    name: String,
    kind: Kind,
    /// Whether its first parameter is a reference.
    borrows: bool,
    /// Whether a call stands for the new value of its first argument, as `a += b` does.
    assigns: bool,
}

enum Kind {
    /// It takes an `au::Fault&` first.
    Defined,
    /// The prelude's, with the kind of check that comes first and the condition that is checked.
    Prelude(Option<[&'static str; 2]>),
}

impl Function {
    pub(crate) fn defined(name: String, borrows: bool) -> Self {
        Self { name, kind: Kind::Defined, borrows, assigns: false }
    }

    pub(crate) fn prelude(name: &str, check: Option<[&'static str; 2]>, borrows: bool) -> Self {
        Self { name: format!("au::{name}"), kind: Kind::Prelude(check), borrows, assigns: false }
    }

    /// Its C++ name. If a [`Source`] defined it, its first parameter is an `au::Fault&`.
    pub fn name(self) -> String {
        self.name
    }

    #[doc(hidden)]
    pub fn assigning(self) -> Self {
        Self { assigns: true, ..self }
    }

    /// What to put around a place, to make it a method's receiver.
    #[doc(hidden)]
    pub fn receive(&self) -> &'static str {
        if self.borrows { "au::borrow" } else { "" }
    }

    /// Statements that declare `result`, or leave the function on a fault.
    #[doc(hidden)]
    pub fn call(
        &self,
        source: &mut Source,
        site: Site,
        result: &str,
        arguments: &[&str],
    ) -> String {
        let (name, list) = (&self.name, arguments.join(", "));
        // A call that may have effects must not see the zero of a read that failed.
        let settle = "if (fault.kind) return {};";
        let Kind::Prelude(check) = self.kind else {
            let call = format!("{name}({})", [&["fault"], arguments].concat().join(", "));
            let call =
                if self.assigns { format!("({call}, au::deref({}))", arguments[0]) } else { call };
            return format!("{settle} auto {result} = {call}; {settle}");
        };
        let check = check.map_or_else(String::new, |[kind, holds]| {
            let (kind, site) = (kind.to_lowercase(), source.site(site));
            format!("if (!au::check_{kind}(fault, {site}, au::{holds}({list}))) return {{}}; ")
        });
        let settle = if self.borrows { "if (!au::may_act(fault)) return {};" } else { "" };
        format!("{settle}{check}auto {result} = {name}({list});")
    }
}

/// A user's function with the name and arity of the [`Builtin`](crate::methods::Builtin) `N`. It is
/// written here, where `Self` means what it does in the function.
///
/// # Safety
///
/// Only `#[device]` implements this.
#[allow(missing_docs)]
pub unsafe trait Overload<N, A, B, C> {
    type Output: Value;
    fn write(source: &mut Source) -> Function;
}

/// The owner of the methods that the prelude defines.
#[derive(Clone, Copy)]
pub struct Prelude;

/// The probe of a call to one of the prelude's methods.
pub type PreludeCall = Probe<(Prelude, ())>;

/// A type whose methods are found through a value of it.
pub trait Owner {
    fn any() -> Self;
}

impl Owner for Prelude {
    fn any() -> Self {
        Self
    }
}

impl<T: Element> Owner for T {
    fn any() -> Self {
        // SAFETY: an element is valid when all its bytes are zero.
        unsafe { std::mem::zeroed() }
    }
}

/// A value on which to call the method that writes the source of the probed call.
pub fn owner<T: Owner, Signature>(_: Probe<(T, Signature)>) -> T {
    T::any()
}

macro_rules! prelude_methods {
    ($($source:ident $name:literal $borrows:literal)*) => {
        #[allow(missing_docs)]
        impl Prelude {$(
            pub fn $source(&self, _: &mut Source, _: PreludeCall) -> Function {
                Function::prelude($name, None, $borrows)
            }
        )*}
    };
}
prelude_methods! {
    __source_len "len" false
    __source_is_empty "is_empty" false
    __source_shape "shape" false
    __source_load "load" true
    __source_store "store" true
    __source_swap "swap" true
    __source_compare_exchange "compare_exchange" true
    __source_fetch_add "fetch_add" true
    __source_fetch_sub "fetch_sub" true
    __source_fetch_min "fetch_min" true
    __source_fetch_max "fetch_max" true
}

/// The twins by which a kernel calls some methods that the prelude also has.
macro_rules! twins {
    ($($visibility:vis $twin:ident = $name:ident($($argument:ident: $of:ty),*) -> $result:ty;)*) => {$(
        #[doc(hidden)]
        #[inline(always)]
        $visibility fn $twin(&self, $($argument: $of,)* _: $crate::function::PreludeCall) -> $result {
            self.$name($($argument),*)
        }
    )*};
}
pub(crate) use twins;
