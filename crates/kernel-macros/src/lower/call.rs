//! Operators, methods and function calls.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    BinOp, Expr, ExprCall, ExprMethodCall, Member, Path, PathArguments, Result, spanned::Spanned,
};

use super::{Lower, Lowered, Role, peel, unsupported};
use crate::{
    builtins::{self, Operator},
    generated, names,
    template::Template,
};

impl Lower {
    /// Calls a function that both `ops` and the prelude have, and that cannot fault.
    pub(super) fn plain<'a>(
        &mut self,
        name: &str,
        span: Span,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Lowered> {
        let arguments = self.values(arguments)?;
        Ok(self.apply(name, span, arguments))
    }

    pub(super) fn apply(&mut self, name: &str, span: Span, arguments: Vec<Lowered>) -> Lowered {
        let (runtime, function) = (self.runtime.path(span), Ident::new(name, span));
        let (rust, device) = split(arguments);
        Lowered {
            rust: quote_spanned!(span=> #runtime::ops::#function(#(#rust),*)),
            device: self.temporary(&format!("au::{name}({})", device.join(", "))),
        }
    }

    /// Calls a function that numbers have, and a user's type may. rustc picks the implementation, by
    /// the `owner` or else by the first argument.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        at: Span,
        owner: Option<TokenStream>,
        arguments: Vec<Lowered>,
    ) -> Lowered {
        let (span, result) = (generated(at), self.template.name("t"));
        let (runtime, site, source) =
            (self.runtime.path(span), self.runtime.site(at), Template::source());
        let (name, probe, (mut rust, device)) =
            (Ident::new(name, span), self.template.probe(at), split(arguments));
        let call = quote_spanned!(span=> #runtime::write_builtin(#probe, #source, #site, #result, &[#(#device),*]));
        let statement = self.template.hole(call);
        self.template.line(&statement);
        rust.resize(3, quote!(()));
        let arguments = quote!(#probe, #(#rust,)* #site);
        let call = match owner {
            Some(owner) => {
                quote_spanned!(span=> associated::<#runtime::names::#name, _, _, _, _>(#owner::__probe(), #arguments))
            }
            None => quote_spanned!(span=> method::<#runtime::names::#name, _, _, _>(#arguments)),
        };
        Lowered { rust: quote_spanned!(span=> #runtime::#call), device: result }
    }

    pub(super) fn operate(&mut self, op: &BinOp, left: Lowered, right: Lowered) -> Lowered {
        let Operator { name, assigns } =
            Operator::of(op).expect("`&&` and `||` are lowered as branches");
        if !builtins::is_overloadable(name) {
            return self.apply(name, generated(op.span()), vec![left, right]);
        }
        let suffix = if assigns { "_assign" } else { "" };
        self.builtin(&format!("{name}{suffix}"), op.span(), None, vec![left, right])
    }

    pub(super) fn method(&mut self, call: &ExprMethodCall) -> Result<Lowered> {
        let (name, at) = (call.method.to_string(), call.method.span());
        let (span, turbofish) = (generated(at), &call.turbofish);
        if let Some(hint) = builtins::instead_of(&name) {
            return unsupported(&call.method, &format!("the method `{name}`"), hint);
        }
        if matches!(peel(&call.receiver), Expr::Path(path) if path.path.is_ident("self")) {
            self.methods.push(call.method.clone());
        }
        if name == "as_" && call.args.is_empty() && turbofish.is_none() {
            let (Lowered { rust, device }, runtime) =
                (self.value(&call.receiver)?, self.runtime.path(span));
            return Ok(self.typed(
                "cast",
                span,
                quote_spanned!(span=> #runtime::ops::as_(#rust)),
                &[device],
            ));
        }
        if builtins::is_method(&name, 1 + call.args.len()) && turbofish.is_none() {
            let receiver = &call.receiver;
            let receiver =
                match self.variable(receiver).map(|position| self.variables[position].role) {
                    Some(Role::Reference) => &syn::parse_quote_spanned!(span=> *#receiver),
                    _ => &**receiver,
                };
            let arguments = self.values([receiver].into_iter().chain(&call.args))?;
            return Ok(self.builtin(&name, at, None, arguments));
        }

        let (probe, function) = self.find_method(&call.method, turbofish.to_token_stream());
        let place = self.place(&call.receiver)?;
        let receive = self.template.hole(quote!(#function.receive()));
        let receiver = self.temporary(&format!("{receive}(au::through({}))", place.device));
        let (rust, device) = split(self.values(&call.args)?);
        let (place, twin) = (place.rust, names::twin(&call.method));
        Ok(Lowered {
            rust: quote_spanned!(span=> #place.#twin #turbofish(#(#rust,)* #probe)),
            device: self.invoke(&function, at, [vec![receiver], device].concat()),
        })
    }

    /// A probe for a call of a type's function, and the variable that will hold its `Function`.
    fn find_method(&mut self, name: &Ident, turbofish: TokenStream) -> (Ident, Ident) {
        let (span, probe, source) =
            (generated(name.span()), self.template.probe(name.span()), Template::source());
        let (runtime, writer) = (self.runtime.path(span), names::writer(name));
        let function = self.template.variable(
            quote!(#runtime::Function),
            quote_spanned!(span=> #runtime::owner(#probe).#writer #turbofish(#source, #probe)),
        );
        (probe, function)
    }

    fn invoke(&mut self, function: &Ident, at: Span, arguments: Vec<String>) -> String {
        let (result, site, source) =
            (self.template.name("t"), self.runtime.site(at), Template::source());
        let call = quote_spanned!(generated(at)=> #function.call(#source, #site, #result, &[#(#arguments),*]));
        let statement = self.template.hole(call);
        self.template.line(&statement);
        result
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Lowered> {
        let path = match peel(&call.func) {
            Expr::Path(path) if path.qself.is_none() && !self.is_place(&call.func) => &path.path,
            other => return unsupported(other, "this call", "name a `#[device]` function"),
        };
        let (mut parent, mut plain) = (path.clone(), path.clone());
        let last = plain.segments.last_mut().expect("a path has a segment");
        let (name, turbofish) =
            (last.ident.clone(), std::mem::replace(&mut last.arguments, PathArguments::None));
        if names::is_capitalised(&name) {
            return self.structure(path, (0..).map(Member::from).zip(&call.args), None);
        }
        parent.segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
        let owner = parent
            .segments
            .last()
            .is_some_and(|owner| names::is_type(&owner.ident))
            .then_some(&parent);

        match owner {
            Some(owner) if owner.is_ident("Self") => self.methods.push(name.clone()),
            Some(_) => {}
            None => self.functions.push(plain.clone()),
        }

        let (arguments, at, span) = (self.values(&call.args)?, name.span(), generated(name.span()));
        if owner.is_some() && builtins::is_builtin(&name.to_string(), arguments.len()) {
            return Ok(self.builtin(
                &name.to_string(),
                at,
                Some(parent.to_token_stream()),
                arguments,
            ));
        }
        let (probe, function) = match owner {
            Some(_) => self.find_method(&name, turbofish.to_token_stream()),
            None => {
                let (probe, source) = (self.template.probe(at), Template::source());
                let writer = quote_spanned!(span=> #plain::__source #turbofish(#source, #probe));
                let runtime = self.runtime.path(span);
                (probe, self.template.variable(quote!(#runtime::Function), writer))
            }
        };
        let ((rust, device), twin) = (split(arguments), names::twin(&name));
        let (holder, twin): (&Path, _) = match owner {
            Some(owner) => (owner, twin),
            None => (&plain, names::free_twin(at)),
        };
        Ok(Lowered {
            rust: quote_spanned!(span=> #holder::#twin #turbofish(#(#rust,)* #probe)),
            device: self.invoke(&function, at, device),
        })
    }
}

pub(super) fn split(values: Vec<Lowered>) -> (Vec<TokenStream>, Vec<String>) {
    values.into_iter().map(|value| (value.rust, value.device)).unzip()
}
