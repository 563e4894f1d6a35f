//! One `#[device]` function, lowered.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Pat, Result, ReturnType, Signature, Type,
    Visibility, parse_quote, spanned::Spanned,
};

use crate::{
    lower::{Lower, Role, refuse_attributes, this},
    names,
    template::Template,
};

pub(super) struct Function<'a> {
    attrs: &'a [Attribute],
    vis: &'a Visibility,
    pub(super) sig: &'a Signature,
    /// Of the parameters, the receiver included.
    pub(super) types: Vec<Type>,
    patterns: Vec<Pat>,
    pub(super) output: Type,
    pub(super) lower: Lower,
    body: TokenStream,
}

impl<'a> Function<'a> {
    pub(super) fn lower(
        attrs: &'a [Attribute],
        vis: &'a Visibility,
        sig: &'a Signature,
        block: &Block,
    ) -> Result<Self> {
        let qualifier = quote!(#sig).into_iter().next().filter(|first| first.to_string() != "fn");
        if let Some(qualifier) = qualifier {
            let message = format!("a `#[device]` function cannot be `{qualifier}`; drop the word");
            return Err(Error::new(qualifier.span(), message));
        }

        let (inputs, statements) = (&sig.inputs, &block.stmts);
        refuse_attributes(quote!(#inputs #(#statements)*))?;

        // `Source::function` declares the names `parameter0`, `parameter1`...
        let (mut lower, mut types, mut patterns) = (Lower::new(), Vec::new(), Vec::new());
        for (position, input) in sig.inputs.iter().enumerate() {
            let (pattern, of): (Pat, Type) = match input {
                FnArg::Typed(input) => ((*input.pat).clone(), (*input.ty).clone()),
                FnArg::Receiver(receiver) => receiver_parts(receiver)?,
            };
            if let Type::ImplTrait(_) = of {
                return Err(Error::new_spanned(of, "give the type a name: `fn f<T: Real>(x: T)`"));
            }
            let role = if matches!(of, Type::Reference(_)) { Role::Reference } else { Role::Local };
            lower.bind(&pattern, &format!("parameter{position}"), role)?;
            patterns.push(pattern);
            types.push(of);
        }
        let body = lower.body(&parse_quote!(#block))?;
        let output = match &sig.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, output) => (**output).clone(),
        };
        Ok(Self { attrs, vis, sig, types, patterns, output, lower, body })
    }

    /// If the receiver is a reference, whether it is `&mut`.
    pub(super) fn receiver_borrows(&self) -> Option<bool> {
        match self.sig.receiver().and(self.types.first())? {
            Type::Reference(reference) => Some(reference.mutability.is_some()),
            _ => None,
        }
    }

    /// The attributes that also apply to whatever is generated from the function.
    pub(super) fn lints(&self) -> Vec<&Attribute> {
        let applies =
            |attr: &&Attribute| attr.path().is_ident("allow") || attr.path().is_ident("cfg");
        self.attrs.iter().filter(applies).collect()
    }

    /// The function itself, with the kernel language's operators.
    pub(super) fn native(&self) -> TokenStream {
        let Self { attrs, vis, sig, body, lower, .. } = self;
        let inline = (!attrs.iter().any(|attr| attr.path().is_ident("inline")))
            .then(|| quote!(#[inline(always)]));
        let receiver = sig.receiver().map(|receiver| {
            let (pattern, keyword) = (&self.patterns[0], &receiver.self_token);
            quote!(#[allow(unused)] let #pattern = #keyword;)
        });
        let (preamble, allow) =
            (lower.preamble(), sig.receiver().map(|_| quote!(#[allow(unused_mut)])));
        quote!(#(#attrs)* #inline #allow #vis #sig { #preamble #receiver #body })
    }

    /// The statements that write the device source. The copy of the body among them never runs: it
    /// gives the probes their types.
    pub(super) fn writer_body(&self) -> TokenStream {
        let Self { types, patterns, output, lower, body, .. } = self;
        let (runtime, label) =
            (lower.runtime.path(Span::mixed_site()), names::readable(&self.sig.ident));
        let (preamble, source, text) =
            (lower.preamble(), Template::source(), lower.template.fill());
        quote_spanned! {Span::mixed_site()=>
            #preamble
            let _ = || -> #output {
                #(let #patterns: #types = #runtime::any_value();)*
                #body
            };
            let parameters = [#(<#types as #runtime::Value>::TYPE),*];
            let result = <#output as #runtime::Value>::TYPE;
            let body = move |#source: &mut #runtime::Source| #text;
            unsafe { #source.function(#label, &parameters, result, body) }
        }
    }

    /// The twin, which calls the function at `path`, and the writer. Those of a method have an
    /// `owner`, on a value of which the writer is found.
    pub(super) fn companions(&self, path: TokenStream, owner: Option<TokenStream>) -> TokenStream {
        let Self { sig, types, output, .. } = self;
        let (runtime, generics) = (self.lower.runtime.path(Span::mixed_site()), &sig.generics);
        let signature = forever(match owner {
            // A method's result may leave out the lifetime of `self`, and only a parameter can here.
            Some(_) => quote!((fn(#(#types),*), fn(#output))),
            None => quote!(fn(#(#types),*) -> #output),
        });
        let (name, vis, lints) = (&sig.ident, self.vis, self.lints());
        let (probe, twin, writer, receiver) = match owner {
            Some(owner) => (
                quote!((#owner, #signature)),
                names::twin(name),
                names::writer(name),
                Some(quote!(&self,)),
            ),
            None => (signature, names::free_twin(name.span()), format_ident!("__source"), None),
        };

        let mut arguments: Vec<_> = (0..types.len())
            .map(|k| format_ident!("argument{k}", span = Span::mixed_site()).into_token_stream())
            .collect();
        let mut inputs: Vec<_> =
            arguments.iter().zip(types).map(|(name, of)| quote!(#name: #of)).collect();
        if sig.receiver().is_some() {
            let of = &types[0];
            (arguments[0], inputs[0]) = (quote!(self), quote!(self: #of));
        }
        let turbofish = generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        let (bounds, source, body) =
            (&generics.where_clause, Template::source(), self.writer_body());
        let hidden =
            quote!(#(#lints)* #[doc(hidden)] #[allow(unused, non_snake_case, clippy::all)]);
        quote! {
            #hidden
            #[inline(always)]
            #vis fn #twin #generics (#(#inputs,)* _: #runtime::Probe<#probe>) -> #output #bounds {
                #path::<#(#turbofish),*>(#(#arguments),*)
            }

            #hidden
            #vis fn #writer #generics (#receiver #source: &mut #runtime::Source, _: #runtime::Probe<#probe>) -> #runtime::Function #bounds {
                #body
            }
        }
    }
}

/// The pattern and type that stand for `self`, `mut self`, `&self` or `&mut self`.
fn receiver_parts(receiver: &syn::Receiver) -> Result<(Pat, Type)> {
    let (name, text) = (this(receiver.self_token.span), receiver.to_token_stream().to_string());
    Ok(match text.replace(' ', "").as_str() {
        "self" => (parse_quote!(#name), parse_quote!(Self)),
        "mutself" => (parse_quote!(mut #name), parse_quote!(Self)),
        "&self" => (parse_quote!(#name), parse_quote!(&Self)),
        "&mutself" => (parse_quote!(#name), parse_quote!(&mut Self)),
        _ => return Err(Error::new(receiver.span(), "write `self`, `&self` or `&mut self`")),
    })
}

/// Replaces names. `rename` is also told whether the name is a lifetime's.
fn replace(
    tokens: TokenStream,
    rename: &dyn Fn(&Ident, bool) -> Option<TokenStream>,
) -> TokenStream {
    let mut is_lifetime = false;
    let each = |token: TokenTree| {
        let replaced = match &token {
            TokenTree::Ident(name) => rename(name, is_lifetime),
            TokenTree::Group(group) => Some(
                Group::new(group.delimiter(), replace(group.stream(), rename)).into_token_stream(),
            ),
            _ => None,
        };
        is_lifetime = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
        replaced.unwrap_or_else(|| token.into())
    };
    tokens.into_iter().flat_map(each).collect()
}

/// A type with its named lifetimes made `'static`, since a probe outlives the call.
fn forever(of: TokenStream) -> TokenStream {
    replace(of, &|name, is_lifetime| (is_lifetime && name != "_").then(|| quote!(static)))
}

/// A type with `Self` spelled out.
pub(super) fn with_self(of: TokenStream, owner: &Type) -> TokenStream {
    replace(of, &|name, _| (name == "Self").then(|| quote!(#owner)))
}
