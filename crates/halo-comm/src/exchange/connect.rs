//! Agrees on a transport with each neighbour, and finds room for the messages.
//!
//! A receiver offers all that it can: a mailbox, a buffer on its device, a pinned one, and a tag for a channel.
//! The sender takes the first that works for it, and says which.

use std::{
    any::TypeId,
    ptr::{self, NonNull},
    sync::Arc,
};

use aureole_memory_core::{Backend, Event, Exported, Imported};
use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::{
    Plan, Way,
    places::{Buffer, Places, message_bytes},
};
use crate::{
    Result, Transport,
    comm::{Call, signature},
    layout::{Link, Links},
    transport::{
        Channel, End, Owner,
        mailbox::{Inbox, Outbox},
    },
};

/// Stands for what is not offered.
const NONE: u64 = u64::MAX;
/// On the host, a shorter message is quicker to copy than to give a request of its own.
const LEAST_TO_LAND: usize = 4096;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offer {
    mailbox: u64,
    tag: u64,
    /// The address of some [`Signals`].
    signals: u64,
    /// Where the two slots are in `block`.
    offsets: [u64; 2],
    block: [u64; 10],
    /// The two slots of a pinned stage, and a hash of the kind of device that can reach them.
    stage: [u64; 2],
    kind: u64,
}

/// For each slot, the end of the work that filled it last, and of the work that emptied it.
#[derive(Default)]
pub(super) struct Signals {
    pub(super) packed: [Mutex<Event>; 2],
    pub(super) unpacked: [Mutex<Event>; 2],
}

/// What carries one link's messages, or tells of them.
pub(super) enum Wire<M> {
    /// The receiver keeps the signals for as long as the mailbox.
    Mailbox(M, Option<NonNull<Signals>>),
    Channel(Box<dyn Channel>),
}

pub(super) struct Port<M> {
    /// The neighbour's buffer, which is let go before its mailbox is.
    _imported: Option<Imported>,
    pub(super) wire: Wire<M>,
    pub(super) transport: Transport,
    pub(super) bytes: usize,
    pub(super) stage: [*mut u8; 2],
    /// Whether the host copies each message between the stage and the mailbox.
    pub(super) relays: bool,
    /// The link's first item, if its messages can be received straight into its items.
    pub(super) landing: Option<usize>,
    /// Whether the neighbour and this rank take turns on one GPU.
    pub(super) takes_turns: bool,
}

/// One direction of a route, with the places of each slot.
pub(super) struct Side<M, B: Backend> {
    pub(super) ports: Vec<Port<M>>,
    pub(super) places: [Places<B>; 2],
}

/// One end of a link, once its transport is known.
struct Agreed<M> {
    transport: Transport,
    mailbox: Option<M>,
    signals: Option<NonNull<Signals>>,
    device: Option<[*mut u8; 2]>,
    imported: Option<Imported>,
    /// The receiver's stage, if the sender packs straight into it.
    shared_stage: Option<[*mut u8; 2]>,
    takes_turns: bool,
    tag: u64,
}

impl<B: Backend> Plan<B> {
    /// Sets up the links for messages whose fields have rows of the sizes in `shape`. *Collective.*
    pub(super) fn connect(
        &self,
        way: Way,
        shape: &[usize],
        call: Call,
    ) -> Result<(Side<Outbox, B>, Side<Inbox, B>)> {
        let (comm, backend, [outgoing, incoming]) =
            (&self.comm, &self.backend, way.ends(&self.graph));
        let (first, is_apart) = (comm.0.routing.first, |other| {
            other != comm.rank() && !comm.network().is_one_process()
        });
        let shares_devices = !B::UNIFIED && first <= Transport::Ipc;
        let is_aware = first <= Transport::GpuAware
            && backend.gpu_vendor().is_some_and(|vendor| comm.network().takes(vendor));
        let by_message = if is_aware { Transport::GpuAware } else { Transport::Messages };

        let needs_room = |link: &Link| {
            (is_aware || shares_devices && comm.is_near(link.rank))
                .then(|| message_bytes(link, shape))
        };
        let mailbox_bytes = |rank: usize| {
            let bytes = |side: &Links| {
                side.position(rank).map_or(0, |k| message_bytes(&side.links[k], shape))
            };
            bytes(outgoing).max(bytes(incoming))
        };
        let landing = Buffer::new(backend, true, incoming.links.iter().map(needs_room))?;
        let inboxes = Vec::from_iter(incoming.links.iter().map(|link| {
            comm.is_near(link.rank).then(|| Inbox::new(comm, mailbox_bytes(link.rank))).flatten()
        }));
        // The host packs straight into a mailbox. A device's messages, and a channel's, need a stage.
        let new_stage = |side: &Links, needs_one: &dyn Fn(usize) -> bool| {
            let sizes = side
                .links
                .iter()
                .enumerate()
                .map(|(number, link)| needs_one(number).then(|| message_bytes(link, shape)));
            Buffer::new(backend, false, sizes)
        };
        let stage_in = new_stage(incoming, &|number| !B::UNIFIED || inboxes[number].is_none())?;
        let kind = signature(
            "a device",
            (TypeId::of::<B>(), backend.gpu_vendor().map(|vendor| vendor as u8)),
        );
        let mut offered = Vec::new();
        for (number, (link, mut inbox)) in incoming.links.iter().zip(inboxes).enumerate() {
            let signals = Arc::<Signals>::default();
            let mut offer = Offer {
                mailbox: NONE,
                tag: comm.network().new_tag()?,
                offsets: [NONE; 2],
                stage: stage_in
                    .slots(number)
                    .unwrap_or_default()
                    .map(|slot| slot.expose_provenance() as u64),
                kind,
                ..Offer::zeroed()
            };
            if let Some(inbox) = &mut inbox {
                (offer.mailbox, offer.signals) =
                    (inbox.number(), Arc::as_ptr(&signals).expose_provenance() as u64);
                inbox.keep(Arc::new((
                    signals.clone(),
                    landing.array.clone(),
                    stage_in.array.clone(),
                )));
                if let Some((offsets, start)) = landing.offsets[number].zip(NonNull::new(landing.first)).filter(|_| shares_devices)
                    // SAFETY: this is the start of the array's block.
                    && let Some(Exported(block)) = unsafe { backend.export(start, is_apart(link.rank)) }
                {
                    (offer.offsets, offer.block) = (offsets.map(|offset| offset as u64), block);
                }
            }
            comm.send(link.rank, call, bytemuck::bytes_of(&offer))?;
            offered.push((inbox, NonNull::from(&*signals), offer.tag));
        }

        let mut senders = Vec::new();
        for link in &outgoing.links {
            let mut offer = Offer::zeroed();
            comm.receive::<u64>(
                link.rank,
                call,
                bytemuck::cast_slice_mut(std::slice::from_mut(&mut offer)),
            )?;
            // SAFETY: the signatures agree, so the receiver has made these for this link. It keeps them until the
            // outbox has been dropped.
            let (outbox, imported) = unsafe {
                let outbox = (offer.mailbox != NONE).then(|| {
                    Outbox::open(comm, link.rank, offer.mailbox, mailbox_bytes(link.rank))
                });
                let is_offered = shares_devices && offer.offsets[0] != NONE;
                (
                    outbox,
                    is_offered
                        .then(|| backend.import(Exported(offer.block), is_apart(link.rank)))
                        .flatten(),
                )
            };
            let transport = match (&outbox, &imported) {
                (_, Some(_)) if first == Transport::Events && !is_apart(link.rank) => {
                    Transport::Events
                }
                (_, Some(_)) => Transport::Ipc,
                (Some(_), None) => Transport::Shared,
                (None, None) => by_message,
            };
            let takes_turns = imported.as_ref().is_some_and(|block| block.takes_turns);
            let shares_stage = !B::UNIFIED
                && transport == Transport::Shared
                && !is_apart(link.rank)
                && offer.kind == kind;
            comm.send(
                link.rank,
                call,
                &[transport as u8, takes_turns.into(), shares_stage.into()],
            )?;
            senders.push(Agreed {
                transport,
                mailbox: outbox,
                signals: NonNull::new(ptr::with_exposed_provenance_mut(offer.signals as usize)),
                device: imported.as_ref().map(|block| {
                    offer.offsets.map(|offset| block.start.as_ptr().wrapping_add(offset as usize))
                }),
                imported,
                shared_stage: shares_stage.then(|| {
                    offer.stage.map(|slot| ptr::with_exposed_provenance_mut(slot as usize))
                }),
                takes_turns,
                tag: offer.tag,
            });
        }

        let mut receivers = Vec::new();
        for (number, (link, (mut inbox, signals, tag))) in
            incoming.links.iter().zip(offered).enumerate()
        {
            let mut choice = [0_u8; 3];
            comm.receive(link.rank, call, &mut choice)?;
            let transport =
                if inbox.is_some() { Transport::ALL[usize::from(choice[0])].0 } else { by_message };
            let shared_stage = stage_in.slots(number).filter(|_| choice[2] != 0);
            if let Some(back) = outgoing.position(link.rank).map(|k| &mut senders[k])
                && [transport, back.transport] == [Transport::Shared; 2]
                && shared_stage.is_none()
                && let Some((inbox, outbox)) = inbox.as_mut().zip(back.mailbox.as_mut())
            {
                // SAFETY: the neighbour finds the same. A route frees a slot before it sends.
                unsafe { inbox.pair(outbox) };
            }
            receivers.push(Agreed {
                transport,
                mailbox: inbox,
                signals: Some(signals),
                device: landing
                    .slots(number)
                    .filter(|_| !matches!(transport, Transport::Shared | Transport::Messages)),
                imported: None,
                shared_stage,
                takes_turns: choice[1] != 0,
                tag,
            });
        }

        let needs_room = |(link, end): (&Link, &Agreed<_>)| {
            (end.transport == Transport::GpuAware).then(|| message_bytes(link, shape))
        };
        let leaving =
            Buffer::new(backend, true, outgoing.links.iter().zip(&senders).map(needs_room))?;
        for (number, end) in senders.iter_mut().enumerate() {
            end.device = end.device.or(leaving.slots(number));
        }
        let stage_out = new_stage(outgoing, &|number| {
            let end = &senders[number];
            end.mailbox.is_none() || !B::UNIFIED && end.shared_stage.is_none()
        })?;
        Ok((
            self.side(true, [outgoing, incoming], shape, senders, [stage_out, leaving])?,
            self.side(false, [incoming, outgoing], shape, receivers, [stage_in, landing])?,
        ))
    }

    fn side<M>(
        &self,
        sends: bool,
        [links, opposite]: [&Links; 2],
        shape: &[usize],
        ends: Vec<Agreed<M>>,
        [stage, device]: [Buffer<B>; 2],
    ) -> Result<Side<M, B>> {
        let owner: Owner = Arc::new((stage.array.clone(), device.array));
        let host = Vec::from_iter(
            ends.iter()
                .enumerate()
                .map(|(number, end)| end.shared_stage.or(stage.slots(number)).unwrap_or_default()),
        );
        let [first, second] = [0, 1].map(|slot| {
            let on_device = ends.iter().map(|end| Some(end.device?[slot])).collect();
            Places::new(
                &self.backend,
                links,
                shape,
                host.iter().map(|slots| slots[slot]).collect(),
                on_device,
                owner.clone(),
            )
        });

        let mut ports = Vec::new();
        for ((link, end), host) in links.links.iter().zip(ends).zip(host) {
            let Agreed {
                transport,
                mailbox,
                signals,
                device,
                imported,
                shared_stage,
                takes_turns,
                tag,
            } = end;
            let bytes = message_bytes(link, shape);
            let wire = match mailbox {
                Some(mailbox) => {
                    Wire::Mailbox(mailbox, signals.filter(|_| transport == Transport::Events))
                }
                None => {
                    let end = End {
                        sends,
                        is_one_way: opposite.position(link.rank).is_none(),
                        other: link.rank,
                        tag,
                        buffers: device.unwrap_or(host),
                        bytes,
                    };
                    // SAFETY: the owner has both buffers, and the signatures agree.
                    Wire::Channel(unsafe { self.comm.network().channel(end, owner.clone())? })
                }
            };
            let is_worth_it =
                if B::UNIFIED { bytes >= LEAST_TO_LAND } else { transport == Transport::GpuAware };
            let landing = match (&wire, shape, &link.runs[..]) {
                (Wire::Channel(channel), [_], [run]) if is_worth_it && channel.can_land() => {
                    Some(run.start)
                }
                _ => None,
            };
            ports.push(Port {
                _imported: imported,
                wire,
                transport,
                bytes,
                stage: host,
                relays: transport == Transport::Shared && shared_stage.is_none(),
                landing,
                takes_turns,
            });
        }
        Ok(Side { ports, places: [first?, second?] })
    }
}
