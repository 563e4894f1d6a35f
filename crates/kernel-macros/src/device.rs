//! `#[device] fn`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, Expr, FnArg, ItemFn, Result, ReturnType, parse_quote, spanned::Spanned};

use crate::{
    lower::{Lower, Role, readable},
    template::Template,
};

/// Keeps the function, and adds a type of the same name that writes its device source, so that
/// one `use` imports both.
pub(crate) fn expand(function: &ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block, .. } = function;
    let (name, inputs, generics) = (&sig.ident, &sig.inputs, &sig.generics);
    let qualifiers = quote!(#sig).into_iter().next().filter(|first| first.to_string() != "fn");
    if let Some(qualifier) = qualifiers {
        let message = format!("a `#[device]` function cannot be `{qualifier}`");
        return Err(Error::new(qualifier.span(), message));
    }

    // `Source::function` declares the names `parameter0`, `parameter1`...
    let mut lower = Lower::new();
    let mut types = Vec::new();
    for (position, input) in inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(Error::new(input.span(), "`#[device]` is for free functions, not methods"));
        };
        lower.bind(&input.pat, &format!("parameter{position}"), Role::Local)?;
        types.push(&input.ty);
    }
    let block: Expr = parse_quote!(#block);
    let (body, result) = lower.body(&block)?;

    let output = match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => quote!(#output),
    };
    let runtime = lower.runtime.path(Span::mixed_site());
    let probes = lower.template.declare_probes(&lower.runtime);
    let (source, text, label) = (Template::source(), lower.template.fill(), readable(name));
    let (bounds, inputs) = (&generics.where_clause, inputs.iter());
    let inline = (!attrs.iter().any(|attr| attr.path().is_ident("inline")))
        .then(|| quote!(#[inline(always)]));
    let lints = attrs.iter().filter(|attr| attr.path().is_ident("allow"));

    // The body stands twice. The second copy never runs: it gives the probes their types.
    Ok(quote_spanned! {Span::mixed_site()=>
        #(#attrs)*
        #inline
        #vis #sig {
            #probes
            let _: #runtime::Probe<#output> = #result;
            #body
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis struct #name {}

        impl #name {
            #[doc(hidden)]
            #[allow(unused)]
            #(#lints)*
            pub fn __source #generics (
                #source: &mut #runtime::Source,
                _: (#(#runtime::Probe<#types>,)*),
                _: #runtime::Probe<#output>,
            ) -> #runtime::Function #bounds {
                #probes
                let _: #runtime::Probe<#output> = #result;
                let _ = || -> #output {
                    #(let #inputs = #runtime::any_value();)*
                    #body
                };
                let parameters = [#(<#types as #runtime::Value>::TYPE),*];
                let result = <#output as #runtime::Value>::TYPE;
                let body = move |#source: &mut #runtime::Source| #text;
                unsafe { #source.function(#label, &parameters, result, body) }
            }
        }
    })
}
