//! Channels as persistent requests, but for the shortest sends.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    ffi::c_int,
    process, ptr,
    rc::Rc,
};

use mpi::{
    environment,
    ffi::{self, MPI_Comm, MPI_Request},
};
use smallvec::SmallVec;

use super::{PIECE, call, check, is_complete};
use crate::{
    Result,
    transport::{Channel, End, Owner},
};

/// The standard promises tags up to this.
const LEAST_TAG_BOUND: c_int = 32_767;

/// Open MPI sends up to this many bytes on the spot, unless the request is a persistent one. That saves an exchange of
/// 128 bytes a quarter of its time.
const MOST_ON_THE_SPOT: usize = 256;

/// What the channels of a session share.
pub(super) struct Channels {
    pub(super) comm: MPI_Comm,
    tag_bound: c_int,
    last_tag: Cell<c_int>,
    /// The tags of this rank's receiving ends.
    tags_in_use: RefCell<HashSet<c_int>>,
    /// Ends that were dropped while MPI might be using their buffers.
    dropped: RefCell<Vec<Requests>>,
}

struct Requests {
    /// For each buffer, one for each of its pieces. That of a send on the spot is null between messages.
    each: [SmallVec<MPI_Request, 1>; 2],
    is_active: [bool; 2],
    /// The tag of a receiving end.
    tag: Option<c_int>,
    _owner: Owner,
}

impl Requests {
    #[inline]
    fn is_done(&mut self, buffer: usize) -> Result<bool> {
        if self.is_active[buffer] {
            for request in &mut self.each[buffer] {
                if !is_complete(request)? {
                    return Ok(false);
                }
            }
            self.is_active[buffer] = false;
        }
        Ok(true)
    }
}

struct Persistent {
    requests: Option<Requests>,
    /// An active receive into other memory, and the buffer that it stands for.
    elsewhere: Option<(usize, MPI_Request)>,
    end: End,
    channels: Rc<Channels>,
}

impl Channels {
    /// # Safety
    ///
    /// `comm` is valid, and has no other use.
    pub(super) unsafe fn new(comm: MPI_Comm) -> Result<Self> {
        let (mut bound, mut found) = (ptr::null::<c_int>(), 0);
        // SAFETY: the attribute is the address of an integer, if it is found.
        let tag_bound = unsafe {
            let (world, key) = (ffi::RSMPI_COMM_WORLD, ffi::MPI_TAG_UB as c_int);
            call!(MPI_Comm_get_attr(world, key, (&raw mut bound).cast(), &mut found))?;
            if found != 0 { *bound } else { LEAST_TAG_BOUND }
        };
        let (last_tag, tags_in_use, dropped) = Default::default();
        Ok(Self { comm, tag_bound, last_tag, tags_in_use, dropped })
    }

    /// Tags come round again as late as can be.
    pub(super) fn new_tag(&self) -> u64 {
        loop {
            self.last_tag.set(self.last_tag.get() % self.tag_bound + 1);
            if !self.tags_in_use.borrow().contains(&self.last_tag.get()) {
                return self.last_tag.get() as u64;
            }
        }
    }

    /// # Safety
    ///
    /// That of [`Network::channel`](crate::transport::Network::channel).
    pub(super) unsafe fn open(self: &Rc<Self>, end: End, owner: Owner) -> Result<Box<dyn Channel>> {
        let (other, tag) = (end.other as c_int, end.tag as c_int);
        let mut requests = Requests {
            each: Default::default(),
            is_active: [false; 2],
            tag: (!end.sends).then_some(tag),
            _owner: owner,
        };
        for (buffer, each) in end.buffers.into_iter().zip(&mut requests.each) {
            for start in (0..end.bytes).step_by(PIECE) {
                let (data, len) =
                    (buffer.wrapping_add(start).cast(), PIECE.min(end.bytes - start) as c_int);
                // SAFETY: the caller's, and the output is valid.
                unsafe {
                    let (mut request, byte) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_UINT8_T);
                    if end.sends && !is_on_the_spot(&end) {
                        let init =
                            if end.is_one_way { ffi::MPI_Ssend_init } else { ffi::MPI_Send_init };
                        check(
                            "MPI_Send_init",
                            init(data, len, byte, other, tag, self.comm, &mut request),
                        )?;
                    } else if !end.sends {
                        call!(MPI_Recv_init(data, len, byte, other, tag, self.comm, &mut request))?;
                    }
                    each.push(request);
                }
            }
        }
        self.tags_in_use.borrow_mut().extend(requests.tag);
        Ok(Box::new(Persistent {
            requests: Some(requests),
            elsewhere: None,
            end,
            channels: self.clone(),
        }))
    }

    /// Frees the dropped ends that MPI has done with, and returns whether that is all of them.
    pub(super) fn reap(&self) -> Result<bool> {
        let mut dropped = self.dropped.borrow_mut();
        for position in (0..dropped.len()).rev() {
            if dropped[position].is_done(0)? && dropped[position].is_done(1)? {
                let mut requests = dropped.swap_remove(position);
                requests.tag.map(|tag| self.tags_in_use.borrow_mut().remove(&tag));
                for request in requests.each.iter_mut().flatten() {
                    // SAFETY: it is not active, and is not used again.
                    unsafe {
                        if request.0 != ffi::RSMPI_REQUEST_NULL.0 {
                            call!(MPI_Request_free(request))?;
                        }
                    }
                }
            }
        }
        Ok(dropped.is_empty())
    }

    /// Gives up on the messages that dropped ends still expect, whose senders may have failed.
    pub(super) fn cancel(&self) -> Result<()> {
        for requests in
            self.dropped.borrow_mut().iter_mut().filter(|requests| requests.tag.is_some())
        {
            for request in requests.each.iter_mut().flatten() {
                if !is_complete(request)? {
                    // SAFETY: it is an active receive.
                    unsafe { call!(MPI_Cancel(request))? };
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn is_on_the_spot(end: &End) -> bool {
    end.sends && !end.is_one_way && (1..=MOST_ON_THE_SPOT).contains(&end.bytes)
}

impl Persistent {
    #[inline]
    fn requests(&mut self) -> &mut Requests {
        self.requests.as_mut().expect("only a drop takes them")
    }
}

impl Channel for Persistent {
    unsafe fn start(&mut self, buffer: usize) -> Result<()> {
        let (is_on_the_spot, comm) = (is_on_the_spot(&self.end), self.channels.comm);
        let End { other, tag, bytes, buffers, .. } = self.end;
        let Requests { each, is_active, .. } = self.requests();
        is_active[buffer] = true;
        if is_on_the_spot {
            let (data, [len, other, tag]) =
                (buffers[buffer].cast(), [bytes, other, tag as usize].map(|n| n as c_int));
            // SAFETY: the caller's, and the output is valid.
            return unsafe {
                call!(MPI_Isend(
                    data,
                    len,
                    ffi::RSMPI_UINT8_T,
                    other,
                    tag,
                    comm,
                    &mut each[buffer][0]
                ))
            };
        }
        // SAFETY: the caller's. They are started one by one, since `MPI_Startall` keeps no order.
        each[buffer].iter_mut().try_for_each(|request| unsafe { call!(MPI_Start(request)) })
    }

    fn can_land(&self) -> bool {
        !self.end.sends && self.end.bytes <= PIECE
    }

    unsafe fn receive_at(&mut self, buffer: usize, memory: *mut u8) -> Result<()> {
        let End { other, tag, bytes, .. } = self.end;
        let (len, other, tag, comm) =
            (bytes as c_int, other as c_int, tag as c_int, self.channels.comm);
        // SAFETY: the caller's, and the output is valid.
        unsafe {
            let (mut request, byte) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_UINT8_T);
            call!(MPI_Irecv(memory.cast(), len, byte, other, tag, comm, &mut request))?;
            self.elsewhere = Some((buffer, request));
        }
        Ok(())
    }

    fn withdraw(&mut self) {
        let Some((_, mut request)) = self.elsewhere.take() else { return };
        // SAFETY: the request is an active receive, or null if its test has failed.
        let outcome = unsafe {
            if request.0 == ffi::RSMPI_REQUEST_NULL.0 {
                return;
            }
            call!(MPI_Cancel(&mut request))
                .and_then(|()| call!(MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE)))
        };
        if let Err(error) = outcome {
            eprintln!("aureole: MPI may still write an array that it was lent: {error}");
            process::abort();
        }
    }

    fn is_done(&mut self, buffer: usize) -> Result<bool> {
        if let Some((_, request)) = self.elsewhere.as_mut().filter(|(its, _)| *its == buffer) {
            if !is_complete(request)? {
                return Ok(false);
            }
            self.elsewhere = None;
        }
        self.requests().is_done(buffer)
    }
}

impl Drop for Persistent {
    fn drop(&mut self) {
        self.channels.dropped.borrow_mut().extend(self.requests.take());
        if !environment::is_finalized() {
            // An error will come again at the next poll.
            _ = self.channels.reap();
        }
    }
}
