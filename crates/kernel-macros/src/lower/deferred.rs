//! Reads whose failure is acted on later.
//!
//! A branch after each bounds check keeps a GPU from starting the next loads, which costs a sparse
//! product 20%. So a failed read of a captured array only notes the fault and gives zero. The code
//! leaves before that zero can matter: at the next store to memory, call, or loop that
//! lacks constant ends.
//!
//! Noting which read failed, and where, takes a third of such a loop's instructions. So until its first
//! store, a thread of `for_each`, or of a reduction that loops, notes only that one did, and then runs again to find out which. That first
//! run also checks reads at a loop's counter only once, before the loop.
//!
//! A GPU's integers have 32 bits. So the first run is given up at once if an array is empty or has 2^32 elements, and
//! otherwise finds addresses in 32 bits. There a failed read gives some element, which saves making the load conditional.

use syn::{Expr, Result, ext::IdentExt, parse_quote_spanned, spanned::Spanned};

use super::{Lower, Lowered, Role, peel};

impl Lower {
    /// Lowers `slice[index]` as a value, if `slice` is a capture or a parameter; and `capture.read_once(index)`.
    pub(super) fn deferred_read(&mut self, expr: &Expr) -> Result<Option<Lowered>> {
        let (element, is_once) = match expr {
            Expr::Index(element) => (element, false),
            Expr::MethodCall(call) if call.method == "read_once" && call.args.len() == 1 => {
                let (slice, index) = (&call.receiver, &call.args[0]);
                (&parse_quote_spanned!(call.method.span()=> #slice[#index]), true)
            }
            _ => return Ok(None),
        };
        let is_fixed = |&array: &usize| match self.variables[array].role {
            Role::Read => true,
            role => role == Role::Reference && !is_once,
        };
        let array = self.variable(&element.expr).filter(is_fixed);
        let Some(array) = array.filter(|_| !matches!(peel(&element.index), Expr::Range(_))) else {
            return Ok(None);
        };
        self.note_use(array, element);
        let (slice, index) = (self.use_of(&element.expr), self.value(&element.index)?);
        let is_own_name = slice.device == self.variables[array].device_name;
        let number = is_own_name.then(|| self.number_of(&slice.device)).flatten();
        let is_inside =
            is_own_name.then(|| self.checked_ahead(&element.index, &slice.device)).flatten();
        // A check that is made ahead, or at the kernel's own index, costs next to nothing as it is.
        let is_narrow = number.is_some() && is_inside.is_none() && !self.is_own(&element.index);
        let check = match number {
            Some(number) => {
                self.deferred[number].1 |= is_narrow;
                format!("defer_read<{}, {is_narrow}>", AXES * number)
            }
            None => "check_read".into(),
        };
        let (is_inside, arguments) = (
            is_inside.as_deref().unwrap_or("false"),
            format!("{}, {}", slice.device, index.device),
        );
        self.template.line(&format!("if (!{is_inside}) {{"));
        self.check(&check, element.span(), &arguments);
        self.template.line("}");
        let read = format!(
            "au::read<{}>({arguments}, {is_inside}, {is_narrow} && fault.can_rerun)",
            is_once && is_own_name
        );
        let (array, at) = (slice.rust, self.checked_index(index.rust, element));
        let span = crate::generated(element.span());
        let runtime = self.runtime.path(span);
        let rust = match is_once {
            true => quote::quote_spanned!(span=> #runtime::read_once(#array, #at)),
            false => quote::quote_spanned!(span=> #array[#at]),
        };
        Ok(Some(Lowered { rust, device: self.temporary(&read) }))
    }

    /// A slice's place among those with deferred reads, if there is room. Its length is looked up only on the way out,
    /// which saves a loop from keeping it.
    fn number_of(&mut self, slice: &str) -> Option<usize> {
        let known = self.deferred.iter().position(|(name, _)| name == slice);
        if known.is_none() && self.deferred.len() < MOST_SLICES {
            self.deferred.push((slice.into(), false));
            return Some(self.deferred.len() - 1);
        }
        known
    }

    /// If `index` is a loop's counter, or one cast of it, has the loop check its whole range against `slice`.
    /// Returns the name of the C++ flag that says whether it has.
    fn checked_ahead(&mut self, index: &Expr, slice: &str) -> Option<String> {
        let counter = match peel(index) {
            Expr::Cast(cast) => &cast.expr,
            other => other,
        };
        let position = self.variable(counter)?;
        let Role::Counter(depth) = self.variables[position].role else { return None };
        let name = self.variables[position].name.unraw();
        // Only rustc can tell which of two names from different macros is meant.
        if self.variables.iter().filter(|other| other.name.unraw() == name).count() > 1 {
            return None;
        }
        let flag = self.template.name("inside");
        self.loops[depth].slices.push((flag.clone(), slice.into()));
        Some(flag)
    }

    /// Leaves the function if a read has failed.
    pub(super) fn settle(&mut self) {
        self.template.line(SETTLE);
    }

    /// The same before a store, unless `root` is a variable that holds no reference.
    pub(super) fn settle_for_store(&mut self, root: &Expr) {
        if self.variable(root).is_none() {
            return self.template.line("if (!au::may_act(fault)) return {};");
        }
        let root = self.use_of(root).device;
        self.template
            .line(&format!("if (!au::is_plain({root}) && !au::may_act(fault)) return {{}};"));
    }

    /// The statements that start a function with deferred reads. One completes a deferred fault, when the function ends.
    pub(super) fn completion(&self) -> Option<String> {
        let lengths: Vec<_> = self
            .deferred
            .iter()
            .flat_map(|(slice, _)| {
                (0..AXES).map(move |axis| format!("au::extent({slice}, {axis})"))
            })
            .collect();
        let (count, lengths) = (lengths.len(), lengths.join(", "));
        let narrow = self.deferred.iter().filter(|(_, is_narrow)| *is_narrow);
        let narrow: String =
            narrow.map(|(slice, _)| format!(" && au::is_narrow({slice})")).collect();
        (count > 0).then(|| {
            format!(
                "if (!au::may_hope(fault, true{narrow})) return {{}}; \
                 const au::Completion<{count}> completion{{fault, {{{lengths}}}}};"
            )
        })
    }
}

/// Leaves the function if a read has failed.
pub(super) const SETTLE: &str = "if (fault.kind) return {};";

/// As many as the prelude's code for a deferred fault has room for.
const MOST_SLICES: usize = 256 / AXES;
/// Each slice or grid has a number for every dimension that a grid can have.
const AXES: usize = 4;
