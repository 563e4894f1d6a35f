//! `kernel!([captures], |argument| body)`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Error, Expr, ExprClosure, Result, Token, bracketed,
    parse::{Parse, ParseStream},
    punctuated::Punctuated,
};

use crate::{
    generated,
    lower::{Lower, Role, peel, refuse_attributes, unsupported},
    template::Template,
};

pub(crate) struct Kernel {
    captures: Punctuated<Capture, Token![,]>,
    closure: ExprClosure,
}

/// `name`, `&name` or `&mut name`, each with an optional `= expression`.
struct Capture {
    role: Role,
    name: Ident,
    value: Option<Expr>,
}

impl Parse for Kernel {
    fn parse(input: ParseStream) -> Result<Self> {
        if !input.peek(syn::token::Bracket) {
            return Err(input.error("a kernel starts with its captures: `[a, &x, &mut y], |i| ..`"));
        }
        let list;
        bracketed!(list in input);
        let captures = list.parse_terminated(Capture::parse, Token![,])?;
        // With this comma rustfmt sees a closure, and without it a chain of `|` operators.
        input.parse::<Option<Token![,]>>()?;
        let closure = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { captures, closure })
    }
}

impl Parse for Capture {
    fn parse(input: ParseStream) -> Result<Self> {
        let role = match input.parse::<Option<Token![&]>>()? {
            None => Role::Copied,
            Some(_) if input.parse::<Option<Token![mut]>>()?.is_some() => Role::Written,
            Some(_) => Role::Read,
        };
        let hint = "capture a name, or give an expression one: `&x = self.x`";
        let name = input.parse().map_err(|error| Error::new(error.span(), hint))?;
        let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        if !input.is_empty() && !input.peek(Token![,]) {
            return Err(input.error(hint));
        }
        Ok(Self { role, name, value })
    }
}

impl Kernel {
    pub(crate) fn expand(&self) -> Result<TokenStream> {
        let closure = &self.closure;
        let parameters: Vec<_> = closure.inputs.iter().collect();
        if !(1..=2).contains(&parameters.len()) {
            let (open, inputs, close) =
                (&closure.inputs_begin, &closure.inputs, &closure.inputs_end);
            let bars = quote!(#open #inputs #close);
            return Err(Error::new_spanned(
                bars,
                "a kernel takes an index, `|i| ..` or `|[i, j]| ..`; a setter or an operator takes two arguments",
            ));
        }

        if let Some(keyword) = &closure.asyncness {
            return unsupported(
                keyword,
                "`async`",
                "drop the word: a launch on a GPU is queued anyway",
            );
        }
        refuse_attributes(closure)?;

        // `aureole_kernel_lang` declares the names `argument` and `capture0`, `capture1`...
        let mut lower = Lower::new();
        for (position, capture) in self.captures.iter().enumerate() {
            if self.captures.iter().take(position).any(|other| other.name == capture.name) {
                return Err(Error::new(
                    capture.name.span(),
                    "this name is captured twice; rename one: `&b = a`",
                ));
            }
            lower.declare(&capture.name, format!("capture{position}"), capture.role);
        }
        let (parameter, argument) = lower.bind_arguments(&parameters)?;
        let body = lower.body(&closure.body)?;

        let runtime = lower.runtime.path(Span::mixed_site());
        let mut captures = if lower.has_open_loop { quote!(#runtime::Looping) } else { quote!(()) };
        let mut pattern = quote!(());
        for (position, capture) in self.captures.iter().enumerate().rev() {
            let (name, value) = (&capture.name, capture.expand(&lower, position));
            captures = quote!((#value, #captures));
            pattern = quote!((#name, #pattern));
        }

        let site = lower.runtime.site(Span::call_site());
        let probes = lower.preamble();
        let (source, text, output) = (Template::source(), lower.template.fill(), &closure.output);
        // Temporaries in a `match` scrutinee last for the caller's whole statement. The `unsafe`
        // block holds none of the user's tokens; it vouches that the two forms are one program.
        Ok(quote_spanned! {Span::mixed_site()=>
            match #captures {
                captures => {
                    #probes
                    let parts = #runtime::Parts::new(
                        captures,
                        #site,
                        #runtime::Probe::<#argument>::new(),
                        #[inline(always)]
                        move |#parameter, #pattern| #output { #body },
                        move |#source| #text,
                    );
                    unsafe { parts.into_kernel() }
                }
            }
        })
    }
}

impl Capture {
    fn is_temporary(&self) -> bool {
        matches!(
            self.value.as_ref().map(peel),
            Some(Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_))
        )
    }

    fn expand(&self, lower: &Lower, position: usize) -> TokenStream {
        let name = &self.name;
        let span = generated(name.span());
        let runtime = lower.runtime.path(span);
        let value = match &self.value {
            Some(value) => quote_spanned!(span=> (#value)),
            None => quote!(#name),
        };
        // The first use that every index makes is where a short array is reported.
        let certain_use = lower.certain_use(position);
        let site = lower.runtime.site(certain_use.unwrap_or(name.span()));
        let at_every_index = certain_use.is_some();
        let overwrites = lower.overwrites(position);
        match self.role {
            Role::Read => quote_spanned! {span=>
                #runtime::Read::<_, #at_every_index>::new(#value.view(), #site)
            },
            Role::Written if self.is_temporary() => quote_spanned! {span=>
                #runtime::Write::new({ #[allow(unused_imports)] use #runtime::Temporary as _; #value.view_mut() }, #site, #overwrites)
            },
            Role::Written => {
                quote_spanned!(span=> #runtime::Write::new(#value.view_mut(), #site, #overwrites))
            }
            _ => quote_spanned!(span=> #runtime::by_value(#value)),
        }
    }
}
