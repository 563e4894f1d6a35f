//! The macros of Aureole's kernel language. `aureole-kernel-lang` re-exports and documents them.
//!
//! One walk over the user's syntax tree writes two things side by side: Rust, which runs on the
//! CPU, and a template of C++ for the device. The template has a hole for each type and constant.
//! The Rust passes the matching expression through a zero-sized probe, so rustc infers the probe's
//! type, and at run time the probe fills the hole.

mod builtins;
mod device;
mod element;
mod kernel;
mod lower;
mod names;
mod template;

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote_spanned};
use syn::parse_macro_input;

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    let kernel = parse_macro_input!(input as kernel::Kernel);
    kernel.expand().unwrap_or_else(syn::Error::into_compile_error).into()
}

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as syn::Item);
    device::expand(arguments.into(), &item)
        .unwrap_or_else(|error| {
            // The item stays beside the error, so that editors still see it.
            let mut tokens = error.into_compile_error();
            item.to_tokens(&mut tokens);
            tokens
        })
        .into()
}

#[allow(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as syn::DeriveInput);
    element::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The name under which the user's crate reaches the macros' run-time side.
struct Runtime(String);

impl Runtime {
    fn find() -> Self {
        let found = ["aureole", "aureole-kernel-lang"].into_iter().find_map(|package| {
            Some(match crate_name(package).ok()? {
                FoundCrate::Itself => package.replace('-', "_"),
                FoundCrate::Name(name) => name,
            })
        });
        Self(found.unwrap_or_else(|| "aureole".into()))
    }

    fn path(&self, span: Span) -> proc_macro2::TokenStream {
        let name = Ident::new(&self.0, span);
        quote_spanned!(span=> ::#name::__private)
    }

    /// An expression for the file and line of `span`. It takes the user's own span, since the
    /// location of a generated token is that of the whole macro.
    fn site(&self, span: Span) -> proc_macro2::TokenStream {
        let runtime = self.path(span);
        quote_spanned!(span=> #runtime::site())
    }
}

/// A span for generated code: errors point at `user`, names cannot clash, and lints keep quiet.
fn generated(user: Span) -> Span {
    Span::mixed_site().located_at(user)
}
