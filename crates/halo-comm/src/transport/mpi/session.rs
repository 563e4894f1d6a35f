//! Letters over MPI, and the end of a job.
//!
//! A rank that fails would sit in `MPI_Finalize` while the others wait for its messages. So a rank
//! that has waited long asks the other to say when it ends, and an ending rank answers such
//! questions until every rank is ending.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    ffi::c_int,
    mem::{self, MaybeUninit},
    ptr::NonNull,
    rc::Rc,
    thread,
    time::{Duration, Instant},
};

use aureole_memory_core::{GpuVendor, profile::hooks};
use mpi::{
    environment::{self, Universe},
    ffi::{self, MPI_Comm, MPI_Request},
};

use super::{PIECE, call, channel::Channels, check, gpu_aware, is_complete, window::Window};
use crate::{
    Node, Result,
    transport::{Channel, End, Network, Owner, Remains},
};

const WHOLE_OR_LAST_PIECE: c_int = 0;
const EARLIER_PIECE: c_int = 1;
const TELL_ME_WHEN_YOU_END: c_int = 2;
const I_HAVE_ENDED: c_int = 3;
const MY_PROFILE: c_int = 4;

/// How long an ending rank lets the messages of its unfinished exchanges move, before it says that it has ended.
const GRACE: Duration = Duration::from_secs(3);

pub(super) struct Session {
    state: RefCell<State>,
    /// Private copies of the communicator keep letters, channels and the program's own messages apart.
    letters: MPI_Comm,
    channels: Rc<Channels>,
    window: Window,
    pub(super) rank: usize,
    pub(super) size: usize,
    /// It finalises MPI, if the session started it.
    _universe: Option<Universe>,
    /// This stands last, so it is dropped when MPI has been finalised.
    echo: Echo,
}

/// Whether this rank fails only because another has ended. The launcher kills the job as soon as one
/// process fails, so such a rank lingers, to let the other print the cause first.
#[derive(Default)]
struct Echo(Cell<bool>);

impl Drop for Echo {
    fn drop(&mut self) {
        if self.0.get() {
            thread::sleep(Duration::from_secs(2));
        }
    }
}

#[derive(Default)]
struct State {
    /// MPI reads each buffer until its request completes.
    sending: Vec<(MPI_Request, Vec<u8>)>,
    /// By sender, the pieces of a message that is not yet whole.
    pieces: HashMap<usize, Vec<u8>>,
    asked: HashSet<usize>,
    to_tell: Vec<usize>,
    ended: HashSet<usize>,
}

impl Session {
    /// *Collective.*
    ///
    /// # Safety
    ///
    /// `comm` is a valid intracommunicator.
    pub(super) unsafe fn new(comm: MPI_Comm, universe: Option<Universe>) -> Result<Self> {
        // SAFETY: the caller's, and the outputs are valid.
        unsafe {
            let duplicate = || {
                let mut copy = ffi::RSMPI_COMM_NULL;
                call!(MPI_Comm_dup(comm, &mut copy))?;
                call!(MPI_Comm_set_errhandler(copy, ffi::RSMPI_ERRORS_RETURN)).map(|()| copy)
            };
            let (letters, mut rank, mut size) = (duplicate()?, 0, 0);
            call!(MPI_Comm_rank(letters, &mut rank))?;
            call!(MPI_Comm_size(letters, &mut size))?;
            Ok(Self {
                state: RefCell::default(),
                letters,
                channels: Rc::new(Channels::new(duplicate()?)?),
                window: Window::new(letters, rank)?,
                rank: rank as usize,
                size: size as usize,
                _universe: universe,
                echo: Echo::default(),
            })
        }
    }

    pub(super) fn node(&self) -> Node {
        self.window.node()
    }

    fn start_send(&self, to: usize, tag: c_int, bytes: Vec<u8>) -> Result<()> {
        // A notice completes only once it is received, so that none is left when MPI ends.
        let start = if tag >= TELL_ME_WHEN_YOU_END { ffi::MPI_Issend } else { ffi::MPI_Isend };
        // SAFETY: the length fits an `int`, and `sending` keeps the buffer until MPI is done with it.
        let request = unsafe {
            let (mut request, byte) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_UINT8_T);
            let (data, len) = (bytes.as_ptr().cast(), bytes.len() as c_int);
            check(
                "MPI_Isend",
                start(data, len, byte, to as c_int, tag, self.letters, &mut request),
            )?;
            request
        };
        self.state.borrow_mut().sending.push((request, bytes));
        Ok(())
    }

    /// Frees the buffers that have been sent.
    fn reap(&self) -> Result<()> {
        let mut outcome = Ok(());
        self.state.borrow_mut().sending.retain_mut(|(request, _)| {
            !is_complete(request).unwrap_or_else(|error| {
                outcome = Err(error);
                false
            })
        });
        outcome
    }

    /// Receives one MPI message, if there is one: its sender, tag and bytes.
    fn receive(&self, comm: MPI_Comm) -> Result<Option<(usize, c_int, Vec<u8>)>> {
        // SAFETY: the outputs are valid, and are read only after the calls that set them. The
        // matched receive fills exactly the length that the probe gave.
        unsafe {
            let (mut found, mut message) = (0, ffi::RSMPI_MESSAGE_NULL);
            let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed().assume_init();
            let (anyone, any_tag) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
            call!(MPI_Improbe(anyone, any_tag, comm, &mut found, &mut message, &mut status))?;
            if found == 0 {
                return Ok(None);
            }
            let (mut len, byte) = (0, ffi::RSMPI_UINT8_T);
            call!(MPI_Get_count(&status, byte, &mut len))?;
            let mut bytes = Vec::<u8>::with_capacity(len as usize);
            call!(MPI_Mrecv(
                bytes.as_mut_ptr().cast(),
                len,
                byte,
                &mut message,
                ffi::RSMPI_STATUS_IGNORE
            ))?;
            bytes.set_len(len as usize);
            Ok(Some((status.MPI_SOURCE as usize, status.MPI_TAG, bytes)))
        }
    }

    /// Discards what arrives until every rank has had all its sends completed and called this.
    fn drain(&self, answer: bool) -> Result<()> {
        let (mut barrier, mut first_asked) = (None, None);
        loop {
            while self.poll()?.is_some() || self.receive(self.channels.comm)?.is_some() {}
            let is_idle = self.channels.reap()?;
            let is_asked = answer && !self.state.borrow().to_tell.is_empty();
            if is_asked
                && (is_idle || first_asked.get_or_insert_with(Instant::now).elapsed() > GRACE)
            {
                let to_tell = mem::take(&mut self.state.borrow_mut().to_tell);
                to_tell
                    .into_iter()
                    .try_for_each(|rank| self.start_send(rank, I_HAVE_ENDED, Vec::new()))?;
            }
            if barrier.is_none() && is_idle && self.state.borrow().sending.is_empty() {
                // SAFETY: the output is valid.
                unsafe {
                    call!(MPI_Ibarrier(self.letters, barrier.insert(ffi::RSMPI_REQUEST_NULL)))?
                };
            }
            if barrier.as_mut().map(is_complete).transpose()? == Some(true) {
                return Ok(());
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
}

impl Network for Session {
    fn send(&self, to: usize, mut message: Vec<u8>) -> Result<()> {
        while message.len() > PIECE {
            let rest = message.split_off(PIECE);
            message.shrink_to_fit();
            self.start_send(to, EARLIER_PIECE, mem::replace(&mut message, rest))?;
        }
        self.start_send(to, WHOLE_OR_LAST_PIECE, message)
    }

    fn poll(&self) -> Result<Option<(usize, Vec<u8>)>> {
        self.reap()?;
        self.channels.reap()?;
        while let Some((from, tag, bytes)) = self.receive(self.letters)? {
            let mut state = self.state.borrow_mut();
            match tag {
                TELL_ME_WHEN_YOU_END => state.to_tell.push(from),
                I_HAVE_ENDED => _ = state.ended.insert(from),
                MY_PROFILE => hooks::absorb(&bytes),
                EARLIER_PIECE => state.pieces.entry(from).or_default().extend(bytes),
                _ => {
                    let Some(mut message) = state.pieces.remove(&from) else {
                        return Ok(Some((from, bytes)));
                    };
                    message.extend(bytes);
                    return Ok(Some((from, message)));
                }
            }
        }
        Ok(None)
    }

    fn has_ended(&self, rank: usize) -> Result<bool> {
        if self.state.borrow_mut().asked.insert(rank) {
            self.start_send(rank, TELL_ME_WHEN_YOU_END, Vec::new())?;
        }
        let has_ended = self.state.borrow().ended.contains(&rank);
        self.echo.0.set(self.echo.0.get() || has_ended);
        Ok(has_ended)
    }

    fn new_tag(&self) -> Result<u64> {
        Ok(self.channels.new_tag())
    }

    unsafe fn channel(&self, end: End, owner: Owner) -> Result<Box<dyn Channel>> {
        // SAFETY: the caller's.
        unsafe { self.channels.open(end, owner) }
    }

    fn takes(&self, vendor: GpuVendor) -> bool {
        gpu_aware::ask(vendor, &super::library())
    }

    fn is_one_process(&self) -> bool {
        self.size == 1
    }

    fn is_near(&self, rank: usize) -> bool {
        self.window.has(rank)
    }

    fn allocate(&self, bytes: usize) -> Option<(u64, Owner)> {
        self.window.allocate(bytes)
    }

    fn reach(&self, rank: usize, number: u64) -> NonNull<u8> {
        self.window.reach(rank, number)
    }

    fn is_open(&self) -> bool {
        !environment::is_finalized()
    }

    fn keep(&self, remains: Remains) {
        // Once MPI has ended, the window that would say when they are done has gone.
        if self.is_open() { self.window.keep(Some(remains)) } else { mem::forget(remains) }
    }
}

impl Session {
    fn end(&mut self) -> Result<()> {
        // This is no collective call, since a launcher may give the variables to only some ranks.
        if let Some(figures) = (self.rank > 0).then(hooks::hand_over).flatten() {
            self.start_send(0, MY_PROFILE, figures)?;
        }
        self.channels.cancel()?;
        // The second round delivers the answers that were given during the first.
        self.drain(true).and_then(|()| self.drain(false))?;
        // SAFETY: every rank is here, with no mailbox or channel left.
        unsafe {
            self.window.free()?;
            call!(MPI_Comm_free(&mut { self.channels.comm }))?;
            call!(MPI_Comm_free(&mut self.letters))
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_open() {
            return;
        }
        // The others may not wait for this rank for hours.
        let outcome = match thread::panicking() && self.size > 1 {
            true => Err(format!("rank {} has panicked", self.rank)),
            false => self.end().map_err(|error| format!("cannot end MPI cleanly: {error}")),
        };
        if let Err(reason) = outcome {
            eprintln!("aureole: {reason}");
            // SAFETY: the communicator is valid.
            unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
        }
    }
}
