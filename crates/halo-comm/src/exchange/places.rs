//! Room for messages, and where those of one exchange lie.

use std::{panic::Location, sync::Arc};

use aureole_kernel_lang::skeleton::Address;
use aureole_memory_core::{Array, Backend, Result};

use super::{plan::Table, rows::section_bytes};
use crate::{
    layout::{Link, Links},
    transport::Owner,
};

/// Messages in one buffer start this far apart, so that no two share a cache line.
const LINE: usize = 128;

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

/// Room for the two slots of some links.
pub(super) struct Buffer<B: Backend> {
    pub(super) array: Arc<Array<u8, B>>,
    pub(super) first: *mut u8,
    pub(super) offsets: Vec<Option<[usize; 2]>>,
}

impl<B: Backend> Buffer<B> {
    /// `sizes` has the bytes of the message of each link that needs room.
    pub(super) fn new(
        backend: &B,
        on_device: bool,
        sizes: impl Iterator<Item = Option<usize>>,
    ) -> Result<Self> {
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

    pub(super) fn slots(&self, link: usize) -> Option<[*mut u8; 2]> {
        Some(self.offsets[link]?.map(|offset| self.first.wrapping_add(offset)))
    }
}

impl<B: Backend> Places<B> {
    pub(super) fn new(
        backend: &B,
        links: &Links,
        shape: &[usize],
        host: Vec<*mut u8>,
        device: Vec<Option<*mut u8>>,
        owner: Owner,
    ) -> Result<Self> {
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
                (*start, entries) = (*start + section_bytes(link, row_bytes), entries + link.len);
            }
        }
        let table = (!B::UNIFIED).then(|| Table::new(backend, table)).transpose()?;
        Ok(Self { host, device, table, _owner: owner })
    }

    /// Room on the host for messages that have to leave their slots early.
    pub(super) fn spare(backend: &B, links: &Links, shape: &[usize]) -> Result<Self> {
        // The two slots of a buffer are next to each other.
        let halves = links.links.iter().map(|link| Some(message_bytes(link, shape).div_ceil(2)));
        let buffer = Buffer::new(backend, false, halves)?;
        let host: Vec<_> =
            (0..links.links.len()).filter_map(|link| Some(buffer.slots(link)?[0])).collect();
        Self::new(backend, links, shape, host.clone(), vec![None; host.len()], buffer.array)
    }

    /// The addresses of one field's part of each message, for a kernel.
    pub(super) fn messages(&self, field: usize) -> Address<usize> {
        Address(
            self.table.as_ref().expect("a device has a table").address.at(field * self.host.len()),
        )
    }
}

/// The last field needs no padding.
pub(super) fn message_bytes(link: &Link, shape: &[usize]) -> usize {
    let (last, others) = shape.split_last().expect("an exchange has a field");
    others.iter().map(|&row_bytes| section_bytes(link, row_bytes)).sum::<usize>() + link.len * last
}
