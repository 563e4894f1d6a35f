//! Checks some values, finds their route, and sends them.

use std::{
    hash::{Hash, Hasher},
    rc::{Rc, Weak},
};

use aureole_memory_core::{Backend, Element, Error as DeviceError, Form, Residence};
use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::{
    Plan, Values, Way,
    route::Route,
    rows::Rows,
    unpack::Unpacker,
    values::{Part, Visitor},
};
use crate::{Error, Layout, Result, field::Ghosts};

/// An exchange that has begun. It holds nothing that the end of a communicator waits for, so it may be forgotten.
pub(super) struct Ticket<B: Backend> {
    plan: Weak<Plan<B>>,
    route: usize,
    number: u64,
    on_host: bool,
}

/// Checks each array, and notes what the ranks must agree on.
struct Survey<'a, B> {
    layout: &'a Layout,
    backend: &'a B,
    way: Way,
    types: FxHasher,
    /// Whether only the host has all that is to be packed.
    on_host: bool,
}

impl<B: Backend> Visitor<B> for Survey<'_, B> {
    #[inline]
    fn visit<T: Element>(&mut self, Part { view, width, field }: Part<'_, T, B>) -> Result<()> {
        match field {
            Some((layout, _)) if layout != self.layout => return Err(Error::DifferentLayouts),
            Some((_, Ghosts::Stale)) if self.way == Way::Accumulate => {
                return Err(Error::StaleGhosts);
            }
            _ if Some(view.len()) != self.layout.len().checked_mul(width) => {
                return Err(Error::NotEveryItem {
                    items: self.layout.len(),
                    given: view.len() / width,
                });
            }
            _ if !self.backend.shares_memory_with(view.view().backend()) => {
                return Err(DeviceError::WrongBackend.into());
            }
            _ => (T::TYPE, width).hash(&mut self.types),
        }
        if !B::UNIFIED && B::FORM == Form::Device {
            let [packed, unpacked] = self.way.ends(self.layout.graph());
            let items = if packed.len > 0 { &packed.span } else { &unpacked.span };
            self.on_host &= view.view().slice(items.start * width..items.end * width)?.residence()
                == Residence::Host;
        }
        Ok(())
    }
}

/// Makes what is to be packed ready.
struct Packer<'a, B: Backend> {
    plan: &'a Plan<B>,
    way: Way,
    on_host: bool,
    fields: SmallVec<[Rows; 8]>,
}

impl<B: Backend> Visitor<B> for Packer<'_, B> {
    #[inline]
    fn visit<T: Element>(&mut self, mut part: Part<'_, T, B>) -> Result<()> {
        let items = &self.way.ends(&self.plan.graph)[0].span;
        self.fields.push(part.open(&self.plan.backend, items, self.on_host, false)?);
        if let Some((_, ghosts)) = part.field {
            *ghosts = Ghosts::Stale;
        }
        Ok(())
    }
}

impl<B: Backend> Ticket<B> {
    /// *Collective.*
    #[inline]
    pub(super) fn begin(
        layout: &Layout,
        way: Way,
        values: &mut impl Values<Backend = B>,
    ) -> Result<Self> {
        let plan = layout.plan(values.backend());
        let mut survey = Survey {
            layout,
            backend: &plan.backend,
            way,
            types: FxHasher::default(),
            on_host: true,
        };
        (layout.identity(), way).hash(&mut survey.types);
        values.visit(&mut survey)?;
        let (signature, on_host) = (survey.types.finish(), survey.on_host);
        let mut packer = Packer { plan: &plan, way, on_host, fields: SmallVec::new() };
        values.visit(&mut packer)?;

        let mut routes = plan.routes.borrow_mut();
        let route =
            routes.iter().position(|(known, _)| *known == signature).unwrap_or(routes.len());
        if route == routes.len() {
            let shape = packer.fields.iter().map(|rows| rows.bytes).collect();
            routes.push((signature, Route::new(&plan, way, shape, signature)?));
        }
        let call = plan.comm.begin_signed(way.names()[0], signature)?;
        // SAFETY: the signature covers the shape, and the values are still borrowed.
        let number = unsafe { routes[route].1.begin(&plan, call, &packer.fields, on_host)? };
        Ok(Self { plan: Rc::downgrade(&plan), route, number, on_host })
    }

    /// Waits for the messages. `unpack` is for the same values that began the exchange.
    #[inline]
    pub(super) fn finish(
        mut self,
        unpack: impl FnOnce(&mut Unpacker<'_, B>) -> Result<()>,
    ) -> Result<()> {
        let plan =
            &*std::mem::take(&mut self.plan).upgrade().expect("an exchange borrows its layout");
        let on_host = self.on_host;
        plan.routes.borrow_mut()[self.route].1.finish(plan, self.number, on_host, |places| {
            unpack(&mut Unpacker { plan, places, on_host, earlier: SmallVec::new() })
        })
    }
}

impl<B: Backend> Drop for Ticket<B> {
    #[inline]
    fn drop(&mut self) {
        if let Some(plan) = self.plan.upgrade() {
            plan.routes.borrow_mut()[self.route].1.abandon(self.number);
        }
    }
}
