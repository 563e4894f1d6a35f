//! The names that the macros derive from a user's.

use proc_macro2::{Ident, Span};
use quote::format_ident;
use syn::{Member, ext::IdentExt};

use crate::generated;

/// The part of a user's name that is safe in a C++ name. It is only ever a suffix, for readers.
pub(crate) fn readable(name: &Ident) -> String {
    name.unraw().to_string().chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect()
}

/// The C++ name of a field. Different fields get different names.
pub(crate) fn member(member: &Member) -> String {
    match member {
        Member::Unnamed(position) => format!("f_{}", position.index),
        Member::Named(name) => match name.unraw().to_string() {
            name if name.is_ascii() => format!("f_{name}"),
            name => name.bytes().fold("x_".into(), |text, byte| format!("{text}{byte:02x}")),
        },
    }
}

/// The twin of a function that kernels call. Where there is none, rustc's error quotes this name.
pub(crate) fn twin(name: &Ident) -> Ident {
    format_ident!("{}_with_the_device_attribute", name.unraw(), span = generated(name.span()))
}

/// The twin of a free function, whose own name a `use` may have changed.
pub(crate) fn free_twin(at: Span) -> Ident {
    Ident::new("with_the_device_attribute", generated(at))
}

/// The method that writes the source of a method.
pub(crate) fn writer(name: &Ident) -> Ident {
    format_ident!("__source_{}", name.unraw(), span = generated(name.span()))
}

/// Whether a name is spelled as those of types and constants are.
pub(crate) fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}

pub(crate) const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];
pub(crate) const FLOATS: [&str; 2] = ["f32", "f64"];

pub(crate) fn is_type(name: &Ident) -> bool {
    is_capitalised(name) || INTEGERS.iter().chain(&FLOATS).any(|number| name == number)
}
