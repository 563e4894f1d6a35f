//! Places: variables, their fields and their elements. The own-index rule lives here.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{BinOp, Error, Expr, ExprIndex, Member, Result, spanned::Spanned};

use super::{Lower, Lowered, Role, peel, unsupported};
use crate::generated;

impl Lower {
    pub(super) fn is_place(&self, expr: &Expr) -> bool {
        matches!(peel(expr), Expr::Field(_) | Expr::Index(_)) || self.variable(expr).is_some()
    }

    /// Lowers an expression without copying it, if it is a place.
    pub(super) fn place(&mut self, expr: &Expr) -> Result<Lowered> {
        let expr = peel(expr);
        if let Some(position) = self.variable(expr) {
            if self.variables[position].role == Role::Written {
                return Err(self.not_own_index(position, expr));
            }
            return Ok(self.use_of(position, expr.span()));
        }
        match expr {
            Expr::Index(element) => self.element(element),
            Expr::Field(field) => {
                let Member::Unnamed(position) = &field.member else {
                    let hint = "capture the field: `[name = value.field]`";
                    return unsupported(&field.member, "named fields", hint);
                };
                let Lowered { rust, device } = self.place(&field.base)?;
                Ok(Lowered {
                    rust: quote_spanned!(generated(expr.span())=> #rust.#position),
                    device: format!("au::field<{}>({device})", position.index),
                })
            }
            _ => self.value(expr),
        }
    }

    fn element(&mut self, element: &ExprIndex) -> Result<Lowered> {
        let (at, span) = (element.span(), generated(element.span()));
        if let Some(array) = self.variable(&element.expr) {
            let index = self.variable(&element.index);
            let own = index.filter(|&index| self.variables[index].role == Role::Index);
            if own.is_some() && self.branches == 0 && !self.may_have_returned {
                self.variables[array].certain_use.get_or_insert(at);
            }
            // The kernel is given that one element and no more, so no syntax can reach another.
            if self.variables[array].role == Role::Written {
                let own = own.ok_or_else(|| self.not_own_index(array, &element.index))?;
                let index = self.use_of(own, element.index.span()).rust;
                let Lowered { rust, device } = self.use_of(array, element.expr.span());
                let runtime = self.runtime.path(span);
                let rust = quote_spanned!(span=> (*#runtime::ops::own(#rust, #index)));
                return Ok(Lowered { rust, device });
            }
        }
        let (array, index) = (self.place(&element.expr)?, self.value(&element.index)?);
        let device = format!("{}[{}]", array.device, index.device);
        self.check("check_index", at, &format!("{}, au::len({})", index.device, array.device));
        let (runtime, site) = (self.runtime.path(span), self.runtime.site(at));
        let (array, index) = (array.rust, index.rust);
        Ok(Lowered {
            rust: quote_spanned!(span=> #array[#runtime::ops::At(#index, #site)]),
            device,
        })
    }

    fn not_own_index(&self, array: usize, at: &Expr) -> Error {
        let name = &self.variables[array].name;
        let index = self.variables.iter().find(|variable| variable.role == Role::Index);
        let index = index.map_or("i".into(), |index| index.name.to_string());
        let message = format!(
            "`{name}` is captured with `&mut`, so it can only be used as `{name}[{index}]`, where \
             `{index}` is the kernel's own argument, neither `mut` nor shadowed; any other element \
             may be written by another thread at the same time"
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
        self.check_assignable(target)?;
        let span = generated(target.span());
        let value = self.value(value)?;
        let Lowered { rust: place, device: device_place } = self.place(target)?;
        let rust = value.rust;
        let Some(op) = op else {
            self.template.line(&format!("{device_place} = {};", value.device));
            return Ok(quote_spanned!(span=> #place = #rust));
        };
        let old = Lowered { rust: quote_spanned!(span=> *place), device: device_place.clone() };
        let operand = Lowered { rust: quote_spanned!(span=> operand), device: value.device };
        let new = self.operate(op, old, operand);
        self.template.line(&format!("{device_place} = {};", new.device));
        let new = new.rust;
        let update =
            quote_spanned!(span=> let operand = #rust; let place = &mut #place; *place = #new;);
        Ok(quote!({ #update }))
    }

    fn check_assignable(&self, target: &Expr) -> Result<()> {
        match (peel(target), self.variable(target).map(|position| &self.variables[position])) {
            (_, Some(array)) if array.role == Role::Read => {
                let name = &array.name;
                let message = format!("`{name}` is read-only here; capture it as `&mut {name}`");
                Err(Error::new_spanned(target, message))
            }
            (_, Some(_)) => Ok(()),
            (Expr::Index(element), _) => self.check_assignable(&element.expr),
            (Expr::Field(field), _) => self.check_assignable(&field.base),
            _ => unsupported(target, "assigning to this", "assign to a variable or a capture"),
        }
    }
}
