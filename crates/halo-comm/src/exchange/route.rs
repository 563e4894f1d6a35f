//! The exchanges of one shape, from their beginning until their slots are free again.
//!
//! They take two slots in turn, and may finish in any order or never. If a slot is still taken when its turn
//! comes, its messages are moved aside. So beginning an exchange waits for no more than that the neighbours begin
//! it too.

use std::ptr;

use aureole_kernel_lang::skeleton::Address;
use aureole_memory_core::{
    Backend, Direction,
    profile::{Activity, hooks::Span},
};

use super::{
    Plan, Way,
    connect::{Places, Side, Wire},
    rows::{Rows, section_bytes},
};
use crate::{
    Error, Result, Transport,
    comm::{Call, signature},
    transport::mailbox::{Inbox, Outbox, slot_of},
};

/// A shorter message is quicker to copy than to give a request of its own.
const LEAST_TO_LAND: usize = 4096;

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
    /// Each with the exchange whose messages it holds, if any.
    aside: Vec<(Option<u64>, Places<B>)>,
    /// Whether any link has events, and whether any has the host wait for the device.
    has_events: bool,
    host_waits: bool,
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
            way,
            shape,
            outgoing,
            incoming,
            begun: 0,
            slots: [Slot::Free; 2],
            calls: [call; 2],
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
    /// The fields have this route's shape, and their packed items can be read on that side. If messages `may_land`
    /// in the unpacked items, the host can write those until [`finish`](Self::finish) returns, or this fails.
    #[inline(always)]
    pub(super) unsafe fn begin(
        &mut self,
        plan: &Plan<B>,
        call: Call,
        fields: &[Rows],
        on_host: bool,
        may_land: bool,
    ) -> Result<u64> {
        let (number, slot) = (self.begun, slot_of(self.begun));
        self.unless_failed(|route| {
            route.vacate(plan, number)?;
            (route.slots[slot], route.calls[slot], route.begun) =
                (Slot::Begun(true), call, number + 1);
            let Side { ports, places } = &mut route.incoming;
            for (k, port) in ports.iter_mut().enumerate() {
                let Wire::Channel(channel) = &mut port.wire else { continue };
                // SAFETY: the caller's, and the slot is free. The message has just the bytes of the run.
                let has_landed = unsafe {
                    let has_landed = match (
                        fields,
                        plan.graph.copies.links.get(k).and_then(|link| link.runs.as_deref()),
                    ) {
                        ([rows], Some([run])) if may_land && port.bytes >= LEAST_TO_LAND => {
                            channel.receive_at(slot, rows.first.add(run.start * rows.bytes))?
                        }
                        _ => false,
                    };
                    if !has_landed {
                        channel.start(slot)?;
                    }
                    has_landed
                };
                places[slot].host[k] = if has_landed { ptr::null_mut() } else { port.stage[slot] };
            }
            // SAFETY: the caller's.
            unsafe { route.send(plan, number, fields, on_host) }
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

    /// # Safety
    ///
    /// That of [`begin`](Self::begin).
    #[inline]
    unsafe fn send(
        &mut self,
        plan: &Plan<B>,
        number: u64,
        fields: &[Rows],
        on_host: bool,
    ) -> Result<()> {
        let call = &self.calls[slot_of(number)];
        let ([side, _], [_, pack, send, ..], slot) =
            (self.way.ends(&plan.graph), self.way.names(), slot_of(number));
        let Side { ports, places } = &mut self.outgoing;
        let places = &mut places[slot];
        let mut span =
            Span::open(Activity::Exchange, send, ports.iter().map(|port| port.bytes).sum());
        for (k, (port, link)) in ports.iter_mut().zip(&side.links).enumerate() {
            // A channel's slot is free, since the exchange that had it has been received.
            if let Wire::Mailbox(outbox, signals) = &mut port.wire {
                plan.comm.wait(link.rank, call, || Ok(outbox.has_room(number)))?;
                if B::UNIFIED {
                    places.host[k] = outbox.place(number);
                }
                if let Some(signals) = signals {
                    // SAFETY: the receiver keeps them.
                    plan.backend.wait_event(&unsafe { signals.as_ref() }.unpacked[slot].lock())?;
                }
            }
            // SAFETY: the caller's, and the slot is free.
            unsafe {
                if on_host {
                    let mut message = places.host[k];
                    for rows in fields {
                        rows.move_on_host::<true>(link, message);
                        message = message.wrapping_add(section_bytes(link, rows.bytes));
                    }
                    if let Some(device) = places.device[k] {
                        plan.backend.copy(device, places.host[k], port.bytes, Direction::Up)?;
                    }
                }
                if B::UNIFIED {
                    port.wire.post(number)?;
                }
            }
        }
        if !B::UNIFIED {
            for (field, rows) in fields.iter().enumerate().filter(|_| !on_host) {
                // SAFETY: as above.
                unsafe { rows.move_on_device::<true>(plan, side, places.messages(field), pack)? };
            }
            self.post_from_device(number, on_host)?;
        }
        span.close();
        Ok(())
    }

    fn post_from_device(&mut self, number: u64, on_host: bool) -> Result<()> {
        let packed =
            self.has_events.then(|| self.backend.record_event()).transpose()?.unwrap_or_default();
        if self.host_waits || on_host {
            self.settle()?;
        }
        let (Side { ports, places }, slot) = (&mut self.outgoing, slot_of(number));
        for (port, &stage) in ports.iter_mut().zip(&places[slot].host) {
            // SAFETY: the receiver keeps the signals. The mailbox has room, and all that a channel or a mailbox
            // takes has been waited for.
            unsafe {
                match &port.wire {
                    Wire::Mailbox(_, Some(signals)) => {
                        *signals.as_ref().packed[slot].lock() = packed.clone()
                    }
                    Wire::Mailbox(outbox, _) if port.transport == Transport::Shared => {
                        outbox.place(number).copy_from_nonoverlapping(stage, port.bytes);
                    }
                    _ => {}
                }
                port.wire.post(number)?;
            }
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

    /// Waits until the messages of an exchange can be read on one side, and those that it sent have left.
    #[inline]
    fn receive(&mut self, plan: &Plan<B>, number: u64, on_host: bool) -> Result<()> {
        let call = &self.calls[slot_of(number)];
        let ([outgoing, incoming], slot) = (self.way.ends(&plan.graph), slot_of(number));
        let mut span = Span::open(Activity::Exchange, self.way.names()[3], 0);
        let Side { ports, places } = &mut self.incoming;
        for (k, (port, link)) in ports.iter_mut().zip(&incoming.links).enumerate() {
            match &mut port.wire {
                Wire::Mailbox(inbox, _) => {
                    plan.comm.wait(link.rank, call, || Ok(inbox.has_come(number)))?;
                    if B::UNIFIED {
                        places[slot].host[k] = inbox.place(number);
                    }
                }
                Wire::Channel(channel) => {
                    plan.comm.wait(link.rank, call, || channel.is_done(slot))?
                }
            }
            if B::UNIFIED {
                continue;
            }
            // SAFETY: the message has come, or its event has. Nothing is using the stage, and it is waited for
            // before it is read.
            unsafe {
                match &port.wire {
                    Wire::Mailbox(_, Some(signals)) => {
                        plan.backend.wait_event(&signals.as_ref().packed[slot].lock())?
                    }
                    Wire::Mailbox(inbox, _) if port.transport == Transport::Shared => {
                        inbox
                            .place(number)
                            .copy_to_nonoverlapping(places[slot].host[k], port.bytes);
                    }
                    _ => {}
                }
                if let Some(device) = places[slot].device[k].filter(|_| on_host) {
                    plan.backend.copy(places[slot].host[k], device, port.bytes, Direction::Down)?;
                }
            }
        }
        // MPI may move a message only while its sender is in a call.
        for (port, link) in self.outgoing.ports.iter_mut().zip(&outgoing.links) {
            if let Wire::Channel(channel) = &mut port.wire {
                plan.comm.wait(link.rank, call, || channel.is_done(slot))?;
            }
        }
        span.close();
        if !B::UNIFIED && on_host { self.settle() } else { Ok(()) }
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

impl Wire<Outbox> {
    /// # Safety
    ///
    /// The message is in its slot, and stays there.
    #[inline]
    unsafe fn post(&mut self, number: u64) -> Result<()> {
        match self {
            Self::Mailbox(outbox, _) => outbox.post(number),
            // SAFETY: the caller's.
            Self::Channel(channel) => unsafe { channel.start(slot_of(number))? },
        }
        Ok(())
    }
}

impl<B: Backend> Places<B> {
    /// The addresses of one field's part of each message, for a kernel.
    pub(super) fn messages(&self, field: usize) -> Address<usize> {
        Address(
            self.table.as_ref().expect("a device has a table").address.at(field * self.host.len()),
        )
    }
}
