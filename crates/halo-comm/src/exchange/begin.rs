//! Checks some values, finds their route, and sends them.

use std::{
    any::TypeId,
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
use crate::{Error, Layout, Result, comm::Call, field::Ghosts};

/// An exchange that has begun. It holds nothing that the end of a communicator waits for, so it may be forgotten.
pub(super) struct Ticket<B: Backend> {
    plan: Weak<Plan<B>>,
    route: usize,
    number: u64,
    on_host: bool,
}

/// Checks each array, and finds the shape of the exchange.
struct Survey<'a, B> {
    layout: &'a Layout,
    backend: &'a B,
    way: Way,
    shape: FxHasher,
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
            _ => (TypeId::of::<T>(), width).hash(&mut self.shape),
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

/// What the ranks must agree on in the first exchange of a shape. Unlike a `TypeId`, it is the same in two programs.
#[derive(Default)]
struct Description {
    types: FxHasher,
    row_bytes: Vec<usize>,
}

impl<B: Backend> Visitor<B> for Description {
    fn visit<T: Element>(&mut self, Part { width, .. }: Part<'_, T, B>) -> Result<()> {
        (T::TYPE, width).hash(&mut self.types);
        self.row_bytes.push(width * size_of::<T>());
        Ok(())
    }
}

/// Makes what is to be packed ready, and what may be received in place.
struct Packer<'a, B: Backend> {
    plan: &'a Plan<B>,
    way: Way,
    on_host: bool,
    fields: SmallVec<Rows, 8>,
    /// Whether messages may land in the ghosts; and if so those of the first array, ready to be written.
    may_land: bool,
    ghosts: Option<Rows>,
}

impl<B: Backend> Packer<'_, B> {
    /// Does all that may fail before anything is sent, and returns a hash of the shape.
    #[inline]
    fn prepare(&mut self, layout: &Layout, values: &mut impl Values<Backend = B>) -> Result<u64> {
        layout.check_step()?;
        let (backend, way, shape) = (&self.plan.backend, self.way, FxHasher::default());
        let mut survey = Survey { layout, backend, way, shape, on_host: true };
        way.hash(&mut survey.shape);
        values.visit(&mut survey)?;
        self.on_host = survey.on_host;
        values.visit(self)?;
        Ok(survey.shape.finish())
    }
}

impl<B: Backend> Visitor<B> for Packer<'_, B> {
    #[inline]
    fn visit<T: Element>(&mut self, mut part: Part<'_, T, B>) -> Result<()> {
        let (backend, [packed, unpacked]) = (&self.plan.backend, self.way.ends(&self.plan.graph));
        if self.may_land && self.fields.is_empty() {
            self.ghosts = Some(part.open(backend, &unpacked.span, self.on_host, true)?);
        }
        self.fields.push(match self.ghosts {
            Some(rows) if B::UNIFIED && self.fields.is_empty() => rows,
            _ => part.open(backend, &packed.span, self.on_host, false)?,
        });
        if let Some((_, ghosts)) = part.field {
            *ghosts = Ghosts::Stale;
        }
        Ok(())
    }
}

impl<B: Backend> Plan<B> {
    /// Sets up the route of a new shape, and returns the call of its first exchange. *Collective.*
    #[cold]
    fn add_route(
        &self,
        layout: &Layout,
        way: Way,
        shape: u64,
        values: &mut impl Values<Backend = B>,
    ) -> Result<Call> {
        let mut description = Description::default();
        values.visit(&mut description)?;
        let call = self.comm.begin(way.names()[0], (layout.identity(), description.types.finish()));
        let route = Route::new(self, way, description.row_bytes, call)
            .inspect_err(|error| layout.fail(call, error))?;
        self.routes.borrow_mut().push((shape, route));
        Ok(call)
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
        // SAFETY: nothing is received in place.
        unsafe { Self::start(layout, way, values, false) }
    }

    /// A whole update. Since it cannot be forgotten, MPI may receive straight into the ghosts. *Collective.*
    #[inline]
    pub(super) fn update(layout: &Layout, values: &mut impl Values<Backend = B>) -> Result<()> {
        // SAFETY: it is finished at once.
        unsafe { Self::start(layout, Way::Update, values, true)? }
            .finish(|unpacker| values.visit(unpacker))
    }

    /// # Safety
    ///
    /// If it `may_land` in the ghosts, it is an update, and is finished before the values are used again.
    #[inline(always)]
    unsafe fn start(
        layout: &Layout,
        way: Way,
        values: &mut impl Values<Backend = B>,
        may_land: bool,
    ) -> Result<Self> {
        let plan = layout.plan(values.backend());
        let mut packer = Packer {
            plan: &plan,
            way,
            on_host: true,
            fields: SmallVec::new(),
            may_land,
            ghosts: None,
        };
        let shape = packer.prepare(layout, values).inspect_err(|_| _ = layout.refuse(way))?;
        let known = plan.routes.borrow().iter().position(|(known, _)| *known == shape);
        let call = match known {
            Some(route) => {
                plan.comm.begin_signed(way.names()[0], plan.routes.borrow()[route].1.signature)
            }
            None => plan.add_route(layout, way, shape, values)?,
        };
        let mut routes = plan.routes.borrow_mut();
        let (route, on_host) = (known.unwrap_or(routes.len() - 1), packer.on_host);
        // SAFETY: the caller's. The route is for this shape, and the values are still borrowed.
        let begun =
            unsafe { routes[route].1.begin(&plan, call, &packer.fields, on_host, packer.ghosts) };
        let number = begun.inspect_err(|error| layout.fail(call, error))?;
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
