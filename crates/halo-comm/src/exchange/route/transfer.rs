//! Moves the messages of one exchange, by each link's transport.

use std::{
    hint, ptr,
    time::{Duration, Instant},
};

use aureole_memory_core::{
    Backend, Direction,
    profile::{Activity, hooks::Span},
};

use super::Route;
use crate::{
    Result,
    exchange::{
        Plan,
        connect::{Side, Wire},
        rows::{Rows, section_bytes},
    },
    transport::mailbox::{Outbox, slot_of},
};

/// Moving a GPU from one process to another takes longer than this: about 145 µs on an H200.
const LEAST_SWITCH: Duration = Duration::from_micros(60);
/// How long the process that has the GPU is given to queue more work.
const HEAD_START: Duration = Duration::from_micros(25);

/// Follows a wait, since `start`, for a neighbour that takes turns on this GPU. After a long one, the GPU has just run
/// that neighbour's packing. Asking for it at once would take it away between two of its kernels, and so double the
/// switches in an exchange.
fn give_way(start: Instant) {
    let now = Instant::now();
    while now - start > LEAST_SWITCH && now.elapsed() < HEAD_START {
        hint::spin_loop();
    }
}

impl<B: Backend> Route<B> {
    /// Tells the channels where to receive.
    ///
    /// # Safety
    ///
    /// The slot is free. No queued work uses the ghosts, and that of [`begin`](Self::begin).
    #[inline(always)]
    pub(super) unsafe fn expect(&mut self, slot: usize, ghosts: Option<Rows>) -> Result<()> {
        let (Side { ports, places }, buffer) = (&mut self.incoming, self.buffers[slot]);
        for (port, place) in ports.iter_mut().zip(&mut places[slot].host) {
            let Wire::Channel(channel) = &mut port.wire else { continue };
            // SAFETY: the caller's. A message that lands has just the bytes of its run.
            unsafe {
                if let Some((rows, item)) = ghosts.zip(port.landing) {
                    *place = ptr::null_mut();
                    channel.receive_at(buffer, rows.first.wrapping_add(item * rows.bytes))?;
                } else {
                    *place = port.stage[buffer];
                    channel.start(buffer)?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// That of [`begin`](Self::begin).
    #[inline]
    pub(super) unsafe fn send(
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
        let (places, buffer) = (&mut places[slot], self.buffers[slot]);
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
            } else {
                places.host[k] = port.stage[buffer];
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
                    port.wire.post(number, buffer)?;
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
                    Wire::Mailbox(outbox, _) if port.relays => {
                        outbox.place(number).copy_from_nonoverlapping(stage, port.bytes);
                    }
                    _ => {}
                }
                port.wire.post(number, slot)?;
            }
        }
        Ok(())
    }

    /// Waits until the messages of an exchange can be read on one side, and those that it sent have left.
    #[inline]
    pub(super) fn receive(&mut self, plan: &Plan<B>, number: u64, on_host: bool) -> Result<()> {
        let call = &self.calls[slot_of(number)];
        let ([outgoing, incoming], slot) = (self.way.ends(&plan.graph), slot_of(number));
        let buffer = self.buffers[slot];
        let mut span = Span::open(Activity::Exchange, self.way.names()[3], 0);
        let Side { ports, places } = &mut self.incoming;
        for (k, (port, link)) in ports.iter_mut().zip(&incoming.links).enumerate() {
            match &mut port.wire {
                Wire::Mailbox(inbox, _) => {
                    let start = (!B::UNIFIED && port.takes_turns).then(Instant::now);
                    plan.comm.wait(link.rank, call, || Ok(inbox.has_come(number)))?;
                    if let Some(start) = start {
                        give_way(start);
                    }
                    if B::UNIFIED {
                        places[slot].host[k] = inbox.place(number);
                    }
                }
                Wire::Channel(channel) => {
                    plan.comm.wait(link.rank, call, || channel.is_done(buffer))?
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
                    Wire::Mailbox(inbox, _) if port.relays => {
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
                plan.comm.wait(link.rank, call, || channel.is_done(buffer))?;
            }
        }
        span.close();
        if !B::UNIFIED && on_host { self.settle() } else { Ok(()) }
    }
}

impl Wire<Outbox> {
    /// # Safety
    ///
    /// The message is in its slot, or in that buffer of a channel, and stays there.
    #[inline]
    unsafe fn post(&mut self, number: u64, buffer: usize) -> Result<()> {
        match self {
            Self::Mailbox(outbox, _) => outbox.post(number),
            // SAFETY: the caller's.
            Self::Channel(channel) => unsafe { channel.start(buffer)? },
        }
        Ok(())
    }
}
