//! `#[device]`, on a function or on an `impl` block.
//!
//! Each function gets a twin, which kernels call, and a writer of its device source. The twin takes
//! a probe of the signature, through which the writer gets the same generic arguments.

mod function;
mod recursion;

use function::Function;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, ImplItem, Item, ItemFn, ItemImpl, Result, parse_quote, spanned::Spanned};

use crate::{Runtime, builtins, generated, template::Template};

pub(crate) fn expand(arguments: TokenStream, item: &Item) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(
            arguments,
            "this attribute takes no arguments; write `#[device]`",
        ));
    }
    match item {
        Item::Fn(function) => free_function(function),
        Item::Impl(block) => impl_block(block),
        _ => Err(Error::new(
            Span::call_site(),
            "`#[device]` goes on a function or an `impl` block; a struct takes `#[derive(Element)]`",
        )),
    }
}

/// The twin and the writer go on a type of the function's name, so that one `use` imports all three.
fn free_function(ItemFn { attrs, vis, sig, block, .. }: &ItemFn) -> Result<TokenStream> {
    if let Some(receiver) = sig.receiver() {
        return Err(Error::new(receiver.span(), "put `#[device]` on the method's `impl` block"));
    }
    let (name, function) = (&sig.ident, Function::lower(attrs, vis, sig, block)?);
    let (native, companions) = (function.native(), function.companions(quote!(#name), None));
    let acyclic = recursion::check_function(&function)?;
    let conditions: Vec<_> = attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
    Ok(quote! {
        #native

        #(#conditions)*
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis struct #name {}

        #(#conditions)*
        impl #name { #companions #acyclic }

        #(#conditions)*
        const _: () = #name::MAY_NOT_BE_RECURSIVE;
    })
}

fn impl_block(block: &ItemImpl) -> Result<TokenStream> {
    let (mut output, mut overloads) = (block.clone(), TokenStream::new());
    let mut calls = Vec::new();
    for item in &mut output.items {
        let ImplItem::Fn(method) = item else { continue };
        let (name, arguments) = (&method.sig.ident, method.sig.inputs.len());
        let function = Function::lower(&method.attrs, &method.vis, &method.sig, &method.block)?;
        calls.push((name.clone(), function.lower.methods.clone()));
        let (mut tokens, owner) = (function.native(), &block.self_ty);
        if let Some((path, ..)) = &block.trait_ {
            if !builtins::is_overloadable(&name.to_string()) {
                let message = "the only `#[device]` traits are those of `+ - * / %` and their assignments; \
                               put this function in the type's own `impl` block";
                return Err(Error::new_spanned(path, message));
            }
            overloads.extend(overload(block, &function, quote!(<#owner as #path>::#name))?);
        } else if builtins::is_builtin(&name.to_string(), arguments) {
            overloads.extend(overload(block, &function, quote!(<#owner>::#name))?);
        } else {
            tokens.extend(function.companions(quote!(Self::#name), Some(quote!(Self))));
        }
        *item = ImplItem::Verbatim(tokens);
    }
    // In a trait's `impl`, a method of the same name may be that of another `impl`.
    if block.trait_.is_none() {
        recursion::check_methods(&calls)?;
    }
    Ok(quote!(#output #overloads))
}

/// Makes a function one of the builtins, whose name it shares.
fn overload(block: &ItemImpl, function: &Function, path: TokenStream) -> Result<TokenStream> {
    let (sig, owner) = (function.sig, &block.self_ty);
    let (name, span) = (&sig.ident, generated(sig.ident.span()));
    let assigns = name.to_string().ends_with("_assign");
    let borrows = function.receiver_borrows();
    if !sig.generics.params.is_empty() || (borrows == Some(true) && !assigns) {
        let message = format!(
            "numbers have `{name}` too, so it cannot be generic or take `&mut self`; rename it"
        );
        return Err(Error::new(name.span(), message));
    }

    if assigns && borrows != Some(true) {
        return Err(Error::new(name.span(), format!("`{name}` must take `&mut self`")));
    }

    // In the two traits' headers `Self` is another type, so it is spelled out.
    let mut types: Vec<_> =
        function.types.iter().map(|of| function::with_self(quote!(#of), owner)).collect();
    let mut arguments: Vec<_> =
        ["a", "b", "c"].map(|name| syn::Ident::new(name, span)).map(|name| quote!(#name)).into();
    let [a, b, c] = [0, 1, 2].map(|position| arguments[position].clone());
    arguments.truncate(types.len());
    if let Some(mutably) = borrows {
        types[0] = quote!(#owner);
        arguments[0] = if mutably { quote!(&mut #a) } else { quote!(&#a) };
    }
    types.resize(3, quote!(()));

    let runtime = Runtime::find().path(span);
    let declared = block.items.iter().find_map(|item| match item {
        ImplItem::Type(output) if output.ident == "Output" => Some(&output.ty),
        _ => None,
    });
    let (this, source) = (parse_quote!(Self), Template::source());
    let output = if assigns { &this } else { declared.unwrap_or(&function.output) };
    let (updated, assigning) = assigns.then(|| (quote!(; #a), quote!(.assigning()))).unzip();
    let (parameters, _, bounds) = block.generics.split_for_impl();
    let (overload, writer) =
        (quote!(#runtime::Overload<#runtime::names::#name, #(#types),*>), function.writer_body());
    let (lints, [first, second, third]) =
        (function.lints(), [0, 1, 2].map(|position| &types[position]));
    Ok(quote_spanned! {span=>
        #(#lints)*
        #[allow(unused)]
        unsafe impl #parameters #overload for #owner #bounds {
            type Output = #output;

            fn write(#source: &mut #runtime::Source) -> #runtime::Function { #writer }
        }

        #(#lints)*
        #[allow(unused)]
        unsafe impl #parameters #runtime::Builtin<#owner, #(#types),*> for #runtime::names::#name #bounds {
            type Output = <#owner as #overload>::Output;

            #[inline(always)]
            fn call(mut #a: #first, #b: #second, #c: #third, _: #runtime::Site) -> Self::Output {
                #path(#(#arguments),*) #updated
            }

            fn write(#source: &mut #runtime::Source) -> #runtime::Function {
                <#owner as #overload>::write(#source) #assigning
            }
        }
    })
}
