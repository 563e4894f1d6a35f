//! Agrees on a transport with each neighbour, and finds room for the messages.
//!
//! A receiver offers all that it can: a mailbox, a buffer on its device, and a tag for a channel. The sender
//! takes the first that works for it, and says which.

use std::{
    panic::Location,
    ptr::{self, NonNull},
    sync::Arc,
};

use aureole_memory_core::{Array, Backend, Event, Exported, Imported, Result as DeviceResult};
use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;

use super::{Plan, Way, plan::Table, rows::section_bytes};
use crate::{
    Result, Transport,
    comm::Call,
    layout::{Link, Links},
    transport::{
        Channel, End, Owner,
        mailbox::{Inbox, Outbox},
    },
};

/// Stands for what is not offered.
const NONE: u64 = u64::MAX;
/// Messages in one buffer start this far apart, so that no two share a cache line.
const LINE: usize = 128;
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
    /// The link's first item, if its messages can be received straight into its items.
    pub(super) landing: Option<usize>,
    /// Whether the neighbour and this rank take turns on one GPU.
    pub(super) takes_turns: bool,
}

/// Where the messages of one exchange lie.
pub(super) struct Places<B: Backend> {
    /// For each link, on the host. It is a stage, a mailbox's place on a unified backend, or null for a message
    /// that has landed in the ghosts.
    pub(super) host: Vec<*mut u8>,
    /// For each link, on a device if kernels use that in place of the host's.
    pub(super) device: Vec<Option<*mut u8>>,
    /// For each field and then each link, the address that `au::carried` takes.
    pub(super) table: Option<Table<usize, B>>,
    _owner: Owner,
}

/// One direction of a route, with the places of each slot.
pub(super) struct Side<M, B: Backend> {
    pub(super) ports: Vec<Port<M>>,
    pub(super) places: [Places<B>; 2],
}

/// Room for the two slots of some links.
struct Buffer<B: Backend> {
    array: Arc<Array<u8, B>>,
    first: *mut u8,
    offsets: Vec<Option<[usize; 2]>>,
}

impl<B: Backend> Buffer<B> {
    /// `sizes` has the bytes of the message of each link that needs room.
    fn new(
        backend: &B,
        on_device: bool,
        sizes: impl Iterator<Item = Option<usize>>,
    ) -> DeviceResult<Self> {
        let mut end = 0;
        let mut place = |bytes: usize| {
            end += bytes.next_multiple_of(LINE);
            end - bytes.next_multiple_of(LINE)
        };
        let offsets = sizes.map(|bytes| bytes.map(|bytes| [place(bytes), place(bytes)])).collect();
        let mut array =
            if on_device { Array::zeros(backend, end) } else { Array::pinned(backend, end) }?;
        let first = match on_device {
            true => array.view_mut().into_device_ptr(backend, false, Location::caller())?,
            false => array.host_mut()?.as_mut_ptr(),
        };
        if on_device && end > 0 {
            // Others will write it, so its zeros and any earlier user must be over.
            backend.record_event()?.wait()?;
        }
        Ok(Self { array: Arc::new(array), first, offsets })
    }

    fn slots(&self, link: usize) -> Option<[*mut u8; 2]> {
        Some(self.offsets[link]?.map(|offset| self.first.wrapping_add(offset)))
    }
}

impl<B: Backend> Places<B> {
    fn new(
        backend: &B,
        links: &Links,
        shape: &[usize],
        host: Vec<*mut u8>,
        device: Vec<Option<*mut u8>>,
        owner: Owner,
    ) -> DeviceResult<Self> {
        let mut starts: Vec<_> = device
            .iter()
            .zip(&host)
            .map(|(device, host)| device.unwrap_or(*host).expose_provenance())
            .collect();
        let mut table = Vec::new();
        for &row_bytes in shape {
            let mut entries = 0;
            for (start, link) in starts.iter_mut().zip(&links.links) {
                table.push(start.wrapping_sub(entries * row_bytes));
                (*start, entries) =
                    (*start + section_bytes(link, row_bytes), entries + link.items.len());
            }
        }
        let table = (!B::UNIFIED).then(|| Table::new(backend, table)).transpose()?;
        Ok(Self { host, device, table, _owner: owner })
    }

    /// Room on the host for messages that have to leave their slots early.
    pub(super) fn spare(backend: &B, links: &Links, shape: &[usize]) -> DeviceResult<Self> {
        // The two slots of a buffer are next to each other.
        let halves = links.links.iter().map(|link| Some(message_bytes(link, shape).div_ceil(2)));
        let buffer = Buffer::new(backend, false, halves)?;
        let host: Vec<_> =
            (0..links.links.len()).filter_map(|link| Some(buffer.slots(link)?[0])).collect();
        Self::new(backend, links, shape, host.clone(), vec![None; host.len()], buffer.array)
    }
}

/// The last field needs no padding.
fn message_bytes(link: &Link, shape: &[usize]) -> usize {
    let (last, others) = shape.split_last().expect("an exchange has a field");
    others.iter().map(|&row_bytes| section_bytes(link, row_bytes)).sum::<usize>()
        + link.items.len() * last
}

/// One end of a link, once its transport is known.
struct Agreed<M> {
    transport: Transport,
    mailbox: Option<M>,
    signals: Option<NonNull<Signals>>,
    device: Option<[*mut u8; 2]>,
    imported: Option<Imported>,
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
        let mut offered = Vec::new();
        for (number, link) in incoming.links.iter().enumerate() {
            let mut inbox = comm
                .is_near(link.rank)
                .then(|| Inbox::new(comm, mailbox_bytes(link.rank)))
                .flatten();
            let signals = Arc::<Signals>::default();
            let mut offer = Offer {
                mailbox: NONE,
                tag: comm.network().new_tag()?,
                offsets: [NONE; 2],
                ..Offer::zeroed()
            };
            if let Some(inbox) = &mut inbox {
                (offer.mailbox, offer.signals) =
                    (inbox.number(), Arc::as_ptr(&signals).expose_provenance() as u64);
                inbox.keep(Arc::new((signals.clone(), landing.array.clone())));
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
            comm.send(link.rank, call, &[transport as u8, takes_turns.into()])?;
            senders.push(Agreed {
                transport,
                mailbox: outbox,
                signals: NonNull::new(ptr::with_exposed_provenance_mut(offer.signals as usize)),
                device: imported.as_ref().map(|block| {
                    offer.offsets.map(|offset| block.start.as_ptr().wrapping_add(offset as usize))
                }),
                imported,
                takes_turns,
                tag: offer.tag,
            });
        }

        let mut receivers = Vec::new();
        for (number, (link, (mut inbox, signals, tag))) in
            incoming.links.iter().zip(offered).enumerate()
        {
            let mut choice = [0_u8; 2];
            comm.receive(link.rank, call, &mut choice)?;
            let transport =
                if inbox.is_some() { Transport::ALL[usize::from(choice[0])].0 } else { by_message };
            if let Some(back) = outgoing.position(link.rank).map(|k| &mut senders[k])
                && [transport, back.transport] == [Transport::Shared; 2]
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
        Ok((
            self.side(true, [outgoing, incoming], shape, senders, leaving)?,
            self.side(false, [incoming, outgoing], shape, receivers, landing)?,
        ))
    }

    fn side<M>(
        &self,
        sends: bool,
        [links, opposite]: [&Links; 2],
        shape: &[usize],
        ends: Vec<Agreed<M>>,
        device: Buffer<B>,
    ) -> Result<Side<M, B>> {
        // The host packs straight into a mailbox. A device's messages, and a channel's, need a stage.
        let needs_room = |(link, end): (&Link, &Agreed<M>)| {
            (!B::UNIFIED || end.mailbox.is_none()).then(|| message_bytes(link, shape))
        };
        let stage =
            Buffer::new(&self.backend, false, links.links.iter().zip(&ends).map(needs_room))?;
        let owner: Owner = Arc::new((stage.array.clone(), device.array));
        let host =
            Vec::from_iter((0..ends.len()).map(|number| stage.slots(number).unwrap_or_default()));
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
            let Agreed { transport, mailbox, signals, device, imported, takes_turns, tag } = end;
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
            let landing = match (&wire, shape, link.runs.as_deref()) {
                (Wire::Channel(channel), [_], Some([run])) if is_worth_it && channel.can_land() => {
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
                landing,
                takes_turns,
            });
        }
        Ok(Side { ports, places: [first?, second?] })
    }
}
