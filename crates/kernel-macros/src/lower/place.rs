//! Places: variables, their fields and their elements. The own-index rule lives here.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    BinOp, Error, Expr, ExprIndex, ExprRange, ExprReference, Member, RangeLimits, Result, UnOp,
    spanned::Spanned,
};

use super::{Lower, Lowered, Role, leaves, peel, unsupported};
use crate::{generated, names};

/// The C++ for a field of a struct or tuple.
pub(super) fn field_of(whole: &str, member: &Member) -> String {
    match member {
        Member::Named(_) => format!("{whole}.{}", names::member(member)),
        Member::Unnamed(position) => format!("{whole}.field<{}>()", position.index),
    }
}

/// The expression that a field, element or dereference is taken from.
fn base_of(expr: &Expr) -> Option<&Expr> {
    match peel(expr) {
        Expr::Field(field) => Some(&field.base),
        Expr::Index(element) => Some(&element.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&unary.expr),
        _ => None,
    }
}

fn root_of(expr: &Expr) -> &Expr {
    base_of(expr).map_or(expr, root_of)
}

impl Lower {
    pub(super) fn is_place(&self, expr: &Expr) -> bool {
        base_of(expr).is_some() || self.variable(expr).is_some()
    }

    /// Lowers an expression without copying it, if it is a place.
    pub(super) fn place(&mut self, expr: &Expr) -> Result<Lowered> {
        self.place_after(expr, None)
    }

    /// Lowers a place that is to be written. In `a[a.len() - 1]`, `IndexMut` would borrow `a` before
    /// the index reads it, so such indices are computed first.
    fn place_mut(&mut self, expr: &Expr) -> Result<Lowered> {
        self.check_writable(expr)?;
        let root = leaves(root_of(expr)).first().map(ToString::to_string);
        let uses = leaves(expr).iter().filter(|token| Some(token.to_string()) == root).count();
        if uses < 2 || self.variable(root_of(expr)).is_none() {
            return self.place(expr);
        }
        let mut indices = TokenStream::new();
        let Lowered { rust, device } = self.place_after(expr, Some(&mut indices))?;
        Ok(Lowered {
            rust: quote_spanned!(generated(expr.span())=> (*{ #indices &mut #rust })),
            device,
        })
    }

    /// If there are `indices`, the statements that compute and check them go there.
    fn place_after(&mut self, expr: &Expr, indices: Option<&mut TokenStream>) -> Result<Lowered> {
        let (expr, span) = (peel(expr), generated(expr.span()));
        if let Some(position) = self.variable(expr) {
            if self.variables[position].role == Role::Written {
                return Err(self.not_own_index(position, expr));
            }
            return Ok(self.use_of(expr));
        }
        let Some(base) = base_of(expr) else { return self.value(expr) };
        if let Expr::Index(element) = expr {
            return self.element(element, indices);
        }
        let Lowered { rust, device } = self.place_after(base, indices)?;
        Ok(match expr {
            Expr::Field(syn::ExprField { member, .. }) => Lowered {
                rust: quote_spanned!(span=> #rust.#member),
                device: field_of(&format!("au::through({device})"), member),
            },
            _ => Lowered {
                rust: quote_spanned!(span=> (*#rust)),
                device: self.fix(&format!("au::deref({device})")),
            },
        })
    }

    /// Finds a place now, whatever is assigned afterwards, and returns a name for it.
    fn fix(&mut self, place: &str) -> String {
        let name = self.template.name("p");
        self.template.line(&format!("auto&& {name} = {place};"));
        name
    }

    /// Whether an index is the kernel's own: `i`, or `[i, j]` in the order of `|[i, j]|`.
    pub(super) fn is_own(&self, index: &Expr) -> bool {
        let role = |name| self.variable(name).map(|position| self.variables[position].role);
        match peel(index) {
            Expr::Array(axes) => {
                let in_order = |(axis, name)| role(name) == Some(Role::Axis(axis));
                axes.elems.len() == self.axes
                    && self.axes > 0
                    && axes.elems.iter().enumerate().all(in_order)
            }
            index => role(index) == Some(Role::Index),
        }
    }

    pub(super) fn note_use(&mut self, array: usize, element: &ExprIndex) {
        if self.is_own(&element.index) && self.branches == 0 && !self.may_have_returned {
            self.variables[array].certain_use.get_or_insert(element.span());
        }
    }

    /// The Rust for an index that faults at `element`.
    pub(super) fn checked_index(&self, index: TokenStream, element: &ExprIndex) -> TokenStream {
        let span = generated(element.span());
        let (runtime, site) = (self.runtime.path(span), self.runtime.site(element.span()));
        quote_spanned!(span=> #runtime::At(#index, #site))
    }

    fn element(
        &mut self,
        element: &ExprIndex,
        mut indices: Option<&mut TokenStream>,
    ) -> Result<Lowered> {
        let (at, span) = (element.span(), generated(element.span()));
        if let Some(array) = self.variable(&element.expr) {
            self.note_use(array, element);
            // The kernel is given that one element and no more, so no syntax can reach another.
            if self.variables[array].role == Role::Written {
                if !self.is_own(&element.index) {
                    return Err(self.not_own_index(array, &element.index));
                }
                self.overwrites.note_use(array);
                let Lowered { rust, device } = self.use_of(&element.expr);
                self.own_indices.push(element.index.to_token_stream());
                let rust = quote_spanned!(span=> (*#rust));
                return Ok(Lowered { rust, device: self.fix(&format!("au::deref({device})")) });
            }
        }
        let Lowered { rust: array, device } =
            self.place_after(&element.expr, indices.as_deref_mut())?;
        let whole = self.fix(&format!("au::through({device})"));
        let (mut index, part) = match peel(&element.index) {
            Expr::Range(range) => self.span_of(&whole, range, element)?,
            index => {
                let Lowered { rust, device } = self.value(index)?;
                self.check("check_index", at, &format!("{whole}, {device}"));
                (self.checked_index(rust, element), format!("au::at({whole}, {device})"))
            }
        };
        if let Some(indices) = indices {
            let name = Ident::new(&self.template.name("index"), span);
            indices.extend(quote_spanned!(span=> let #name = #index; let _ = &#array[#name];));
            index = name.into_token_stream();
        }
        Ok(Lowered { rust: quote_spanned!(span=> #array[#index]), device: self.fix(&part) })
    }

    /// The Rust index and the C++ place for a sub-range.
    fn span_of(
        &mut self,
        whole: &str,
        range: &ExprRange,
        element: &ExprIndex,
    ) -> Result<(TokenStream, String)> {
        let (at, span) = (element.span(), generated(element.span()));
        let runtime = self.runtime.path(span);
        let start = match &range.start {
            Some(start) => self.value(start)?,
            None => Lowered { rust: quote!(0), device: "0".into() },
        };
        let (end, device_end) =
            match (range.end.as_ref().map(|end| self.value(end)).transpose()?, range.limits) {
                (None, _) => (quote!(None), format!("au::len({whole})")),
                (Some(Lowered { rust, device }), RangeLimits::HalfOpen(_)) => {
                    (quote!(Some(#rust)), device)
                }
                (Some(Lowered { rust, device }), RangeLimits::Closed(_)) => {
                    (quote!(Some(#runtime::ops::after(#rust))), format!("au::after({device})"))
                }
            };
        let arguments = format!("{whole}, {}, {device_end}", start.device);
        self.check("check_span", at, &arguments);
        let (start, site) = (start.rust, self.runtime.site(at));
        Ok((
            quote_spanned!(span=> #runtime::Span(#start, ::core::option::Option::#end, #site)),
            format!("au::span({arguments})"),
        ))
    }

    /// `&place` or `&mut place`. A borrowed temporary may last only if `let` binds the borrow, since
    /// then it has the same scope in both languages.
    pub(super) fn borrow(&mut self, reference: &ExprReference, is_bound: bool) -> Result<Lowered> {
        let (span, mutability) = (generated(reference.span()), &reference.mutability);
        let Lowered { rust, device } = match mutability {
            Some(_) => self.place_mut(&reference.expr)?,
            None => self.place(&reference.expr)?,
        };
        let (mut rust, runtime) =
            (quote_spanned!(span=> (&#mutability #rust)), self.runtime.path(span));
        if !is_bound && self.variable(root_of(&reference.expr)).is_none() {
            rust = quote_spanned!(span=> #runtime::ops::same #rust);
        }
        Ok(Lowered { rust, device: self.temporary(&format!("au::borrow({device})")) })
    }

    fn not_own_index(&self, array: usize, at: &Expr) -> Error {
        let name = &self.variables[array].name;
        let is_index = |each: &&super::Variable| matches!(each.role, Role::Index | Role::Axis(_));
        let index: Vec<_> =
            self.variables.iter().filter(is_index).map(|each| each.name.to_string()).collect();
        let index = match &index[..] {
            [] => "i".into(),
            [index] => index.clone(),
            axes => format!("[{}]", axes.join(", ")),
        };
        let message = format!(
            "`{name}` is captured with `&mut`, so it can only be used as `{name}[{index}]`, where \
             `{index}` is the kernel's own argument, neither `mut` nor shadowed; another thread may \
             be writing any other element. To write at other indices, capture `&{name} = {name}.atomic()`"
        );
        Error::new_spanned(at, message)
    }

    /// Lowers `target = value` or `target op= value`. As in Rust, the value comes first.
    pub(super) fn assign(
        &mut self,
        target: &Expr,
        op: Option<&BinOp>,
        value: &Expr,
    ) -> Result<TokenStream> {
        let name = Ident::new("operand", generated(value.span()));
        let (span, value) = (generated(target.span()), self.value(value)?);
        let Some(op) = op else { return self.store(target, value) };
        let Lowered { rust: place, device: device_place } = self.target_of(target)?;
        let old =
            Lowered { rust: quote_spanned!(span=> *place), device: self.temporary(&device_place) };
        let operand = Lowered { rust: quote!(#name), device: value.device };
        let new = self.operate(op, old, operand);
        self.settle_for_store(root_of(target));
        self.template.line(&format!("{device_place} = {};", new.device));
        let (operand, new) = (value.rust, new.rust);
        let update =
            quote_spanned!(span=> let #name = #operand; let place = &mut #place; *place = #new;);
        Ok(quote!({ #update }))
    }

    /// Assigns to a place, or to a tuple or array of places.
    fn store(&mut self, target: &Expr, Lowered { rust, device }: Lowered) -> Result<TokenStream> {
        let span = generated(target.span());
        let (targets, is_tuple) = match peel(target) {
            Expr::Tuple(tuple) => (&tuple.elems, true),
            Expr::Array(array) => (&array.elems, false),
            Expr::Infer(_) => return Ok(quote_spanned!(span=> { let _ = #rust; })),
            whole => {
                if let Expr::Index(element) = whole
                    && let Some(array) = self.variable(&element.expr)
                    && self.variables[array].role == Role::Written
                {
                    self.overwrites.assigned.insert(array);
                }
                let Lowered { rust: place, device: device_place } = self.target_of(target)?;
                self.settle_for_store(root_of(target));
                self.template.line(&format!("{device_place} = {device};"));
                return Ok(quote_spanned!(span=> #place = #rust));
            }
        };
        let parts: Vec<_> =
            targets.iter().map(|_| Ident::new(&self.template.name("part"), span)).collect();
        let mut stores = Vec::new();
        for (position, (target, part)) in targets.iter().zip(&parts).enumerate() {
            let device = if is_tuple {
                field_of(&device, &position.into())
            } else {
                format!("{device}[{position}]")
            };
            stores.push(self.store(target, Lowered { rust: quote!(#part), device })?);
        }
        let pattern = if is_tuple { quote!((#(#parts,)*)) } else { quote!([#(#parts),*]) };
        Ok(quote_spanned!(span=> { let #pattern = #rust; #(#stores;)* }))
    }

    fn target_of(&mut self, target: &Expr) -> Result<Lowered> {
        if !self.is_place(target) {
            return unsupported(target, "assigning to this", "assign to a variable or a capture");
        }
        self.place_mut(target)
    }

    fn check_writable(&self, target: &Expr) -> Result<()> {
        let Some(position) = self.variable(root_of(target)) else { return Ok(()) };
        let super::Variable { name, role, .. } = &self.variables[position];
        let hint = match role {
            Role::Read => format!(
                "capture it as `&mut {name}`, or if it is atomic, call `store` or `fetch_add`"
            ),
            Role::Copied => format!(
                "for a total, use `reduce` or an atomic view; for a copy of this thread's own, write `let mut {name} = {name};`"
            ),
            _ => return Ok(()),
        };
        Err(Error::new_spanned(root_of(target), format!("`{name}` is read-only here; {hint}")))
    }
}
