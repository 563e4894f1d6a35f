//! The exchanges of one shape, from their beginning until their slots are free again.
//!
//! They take two slots in turn, and may finish in any order or never. If a slot is still taken when its turn
//! comes, its messages are moved aside. So beginning an exchange waits for no more than that the neighbours begin
//! it too.

mod transfer;

use aureole_memory_core::Backend;

use super::{
    Plan, Way,
    connect::{Side, Wire},
    places::Places,
    rows::Rows,
};
use crate::{
    Error, Result, Transport,
    comm::{Call, signature},
    transport::mailbox::{Inbox, Outbox, slot_of},
};

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Free,
    /// Its messages have been sent for, and whether anyone still wants them.
    Begun(bool),
    /// Queued work reads it.
    Unpacking,
}

pub(super) struct Route<B: Backend> {
    /// That of its later calls. Two queues' routes of one shape differ in it.
    pub(super) signature: u64,
    way: Way,
    /// The bytes of each field's rows.
    shape: Vec<usize>,
    outgoing: Side<Outbox, B>,
    incoming: Side<Inbox, B>,
    /// How many exchanges have begun.
    begun: u64,
    slots: [Slot; 2],
    calls: [Call; 2],
    /// For each slot, which buffer of the channels it has.
    buffers: [usize; 2],
    /// Each with the exchange whose messages it holds, if any.
    aside: Vec<(Option<u64>, Places<B>)>,
    /// Whether any link has events, and whether any has the host wait for the device.
    has_events: bool,
    host_waits: bool,
    /// Whether every message can land in a device's ghosts, which saves the launch that unpacks.
    lands_on_device: bool,
    /// After an error the neighbours are out of step, and could take one message for another.
    failure: Option<Error>,
    backend: B,
}

impl<B: Backend> Route<B> {
    /// *Collective.*
    #[cold]
    pub(super) fn new(plan: &Plan<B>, way: Way, shape: Vec<usize>, call: Call) -> Result<Self> {
        let (outgoing, incoming) = plan.connect(way, &shape, call)?;
        let transports = || {
            outgoing
                .ports
                .iter()
                .map(|port| port.transport)
                .chain(incoming.ports.iter().map(|port| port.transport))
        };
        Ok(Self {
            signature: signature("a route", (call.signature, call.number)),
            has_events: transports().any(|transport| transport == Transport::Events),
            host_waits: !B::UNIFIED && transports().any(|transport| transport != Transport::Events),
            lands_on_device: !incoming.ports.is_empty()
                && incoming.ports.iter().all(|port| port.landing.is_some()),
            way,
            shape,
            outgoing,
            incoming,
            begun: 0,
            slots: [Slot::Free; 2],
            calls: [call; 2],
            buffers: [0, 1],
            aside: Vec::new(),
            failure: None,
            backend: plan.backend.clone(),
        })
    }

    /// The neighbours that this rank sends to, and how.
    pub(super) fn transports<'a>(
        &'a self,
        plan: &'a Plan<B>,
    ) -> impl Iterator<Item = (usize, Transport)> {
        let links = &self.way.ends(&plan.graph)[0].links;
        links.iter().zip(&self.outgoing.ports).map(|(link, port)| (link.rank, port.transport))
    }

    #[inline(always)]
    fn unless_failed(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        step(self).map_err(|error| self.fail(error))
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        for port in &mut self.incoming.ports {
            if let Wire::Channel(channel) = &mut port.wire {
                channel.withdraw();
            }
        }
        self.failure.insert(error).clone()
    }

    /// Packs and sends, and returns the number of the exchange.
    ///
    /// # Safety
    ///
    /// The fields have this route's shape, and their packed items can be read on that side. If the `ghosts`
    /// of the first are given, they can be written on that side until [`finish`](Self::finish) returns, or this fails.
    #[inline(always)]
    pub(super) unsafe fn begin(
        &mut self,
        plan: &Plan<B>,
        call: Call,
        fields: &[Rows],
        on_host: bool,
        ghosts: Option<Rows>,
    ) -> Result<u64> {
        let (number, slot) = (self.begun, slot_of(self.begun));
        self.unless_failed(|route| {
            route.vacate(plan, number)?;
            (route.slots[slot], route.calls[slot], route.begun) =
                (Slot::Begun(true), call, number + 1);
            // The buffer that was used last is the likelier to be in the cache.
            route.buffers[slot] = match route.slots[1 - slot] {
                _ if !B::UNIFIED => slot,
                Slot::Free => 0,
                _ => 1 - route.buffers[1 - slot],
            };
            let ghosts = ghosts.filter(|_| B::UNIFIED || !on_host && route.lands_on_device);
            // Kernels may be using a device's ghosts until the packing has been waited for.
            let is_late = !B::UNIFIED && ghosts.is_some();
            // SAFETY: the caller's, and the slot is free.
            unsafe {
                if !is_late {
                    route.expect(slot, ghosts)?;
                }
                route.send(plan, number, fields, on_host)?;
                if is_late { route.expect(slot, ghosts) } else { Ok(()) }
            }
        })?;
        Ok(number)
    }

    /// Frees the slot of an exchange that is about to begin.
    #[inline]
    fn vacate(&mut self, plan: &Plan<B>, number: u64) -> Result<()> {
        let slot = slot_of(number);
        if let Slot::Begun(is_wanted) = self.slots[slot] {
            self.receive(plan, number - 2, true)?;
            if is_wanted {
                self.move_aside(plan, number - 2)?;
            }
            self.slots[slot] = Slot::Free;
            self.release();
        }
        if self.host_waits && self.slots[slot] == Slot::Unpacking { self.settle() } else { Ok(()) }
    }

    #[cold]
    fn move_aside(&mut self, plan: &Plan<B>, number: u64) -> Result<()> {
        let spare = self.aside.iter().position(|(holder, _)| holder.is_none());
        if spare.is_none() {
            self.aside.push((
                None,
                Places::spare(&plan.backend, self.way.ends(&plan.graph)[1], &self.shape)?,
            ));
        }
        let spare = spare.unwrap_or(self.aside.len() - 1);
        let ((holder, to), from) = (&mut self.aside[spare], &self.incoming.places[slot_of(number)]);
        *holder = Some(number);
        for ((to, &from), port) in to.host.iter().zip(&from.host).zip(&self.incoming.ports) {
            // SAFETY: the message is on the host, and the queue has been waited for.
            unsafe { to.copy_from_nonoverlapping(from, port.bytes) };
        }
        Ok(())
    }

    /// Waits for the queue, which frees the slots that it was reading. A kernel's fault is left for the user's
    /// next wait, so that it does not put the ranks out of step.
    fn settle(&mut self) -> Result<()> {
        self.backend.record_event()?.wait()?;
        self.slots =
            self.slots.map(|slot| if let Slot::Unpacking = slot { Slot::Free } else { slot });
        self.release();
        Ok(())
    }

    /// Tells the senders which slots they may fill. Those with events need not wait for the queue.
    #[inline]
    fn release(&self) {
        let oldest = |is_taken: fn(Slot) -> bool| {
            let latest = self.begun.saturating_sub(2)..self.begun;
            latest
                .into_iter()
                .find(|&number| is_taken(self.slots[slot_of(number)]))
                .unwrap_or(self.begun)
        };
        let (unfinished, in_use) =
            (oldest(|slot| matches!(slot, Slot::Begun(..))), oldest(|slot| slot != Slot::Free));
        for port in &self.incoming.ports {
            if let Wire::Mailbox(inbox, signals) = &port.wire {
                inbox.release_before(if signals.is_some() { unfinished } else { in_use });
            }
        }
    }

    /// Waits for the messages of an exchange, and has `unpack` read them on one side.
    #[inline]
    pub(super) fn finish(
        &mut self,
        plan: &Plan<B>,
        number: u64,
        on_host: bool,
        unpack: impl FnOnce(&Places<B>) -> Result<()>,
    ) -> Result<()> {
        if let Some((holder, places)) =
            self.aside.iter_mut().find(|(holder, _)| *holder == Some(number))
        {
            *holder = None;
            return unpack(places);
        }
        let slot = slot_of(number);
        self.unless_failed(|route| route.receive(plan, number, on_host))?;
        let unpacked = unpack(&self.incoming.places[slot]);
        self.unless_failed(|route| route.hand_back(slot, on_host))?;
        unpacked
    }

    #[inline]
    fn hand_back(&mut self, slot: usize, on_host: bool) -> Result<()> {
        if !B::UNIFIED && self.has_events {
            let unpacked = self.backend.record_event()?;
            for port in &self.incoming.ports {
                if let Wire::Mailbox(_, Some(signals)) = &port.wire {
                    // SAFETY: the inbox keeps them.
                    *unsafe { signals.as_ref() }.unpacked[slot].lock() = unpacked.clone();
                }
            }
        }
        self.slots[slot] = if on_host { Slot::Free } else { Slot::Unpacking };
        self.release();
        Ok(())
    }

    /// Notes that an exchange will never be finished.
    pub(super) fn abandon(&mut self, number: u64) {
        match (
            self.aside.iter_mut().find(|(holder, _)| *holder == Some(number)),
            &mut self.slots[slot_of(number)],
        ) {
            (Some((holder, _)), _) => *holder = None,
            (None, Slot::Begun(is_wanted)) => *is_wanted = false,
            (None, _) => {}
        }
    }
}

impl<B: Backend> Drop for Route<B> {
    /// Kernels may still be writing the neighbours' buffers.
    fn drop(&mut self) {
        if self.backend.record_event().and_then(|end| end.wait()).is_err() {
            _ = self.backend.synchronize();
        }
    }
}
