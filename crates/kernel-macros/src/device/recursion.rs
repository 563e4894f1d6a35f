//! Refuses recursion, since a GPU's stack is small and its overflow cannot be caught.
//!
//! A cycle through a method of another value is not seen here. Writing the device source finds it.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, Result, spanned::Spanned};

use super::function::Function;
use crate::generated;

/// A constant that needs those of the functions that this one calls, so that rustc finds any cycle.
pub(super) fn check_function(function: &Function) -> Result<TokenStream> {
    let (name, callees) = (&function.sig.ident, &function.lower.functions);
    if let Some(call) = callees.iter().find(|callee| callee.is_ident(name)) {
        return Err(recursive(call.get_ident().unwrap_or(name)));
    }
    let needs = callees
        .iter()
        .map(|callee| quote_spanned!(generated(callee.span())=> #callee::MAY_NOT_BE_RECURSIVE));
    let constant = quote_spanned!(generated(name.span())=> pub const MAY_NOT_BE_RECURSIVE: () = { #(let () = #needs;)* };);
    Ok(quote!(#[doc(hidden)] #constant))
}

/// Checks the methods of one `impl` block, each with those that it calls on `self` or `Self`.
pub(super) fn check_methods(calls: &[(Ident, Vec<Ident>)]) -> Result<()> {
    for (start, callees) in calls {
        let (mut pending, mut seen): (Vec<_>, _) = (callees.iter().collect(), Vec::new());
        while let Some(call) = pending.pop() {
            if call == start {
                return Err(recursive(call));
            }
            if !seen.contains(&call) {
                seen.push(call);
                pending.extend(
                    calls.iter().filter(|(name, _)| name == call).flat_map(|(_, next)| next),
                );
            }
        }
    }
    Ok(())
}

fn recursive(call: &Ident) -> Error {
    let message = format!(
        "this call makes `{call}` recursive, which a `#[device]` function cannot be; write a loop"
    );
    Error::new(call.span(), message)
}
