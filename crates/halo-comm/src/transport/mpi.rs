//! Ranks that are MPI processes.
//!
//! A rank that fails would sit in `MPI_Finalize` while the others wait for its messages. So a rank
//! that has waited long asks the other to say when it ends, and an ending rank answers such
//! questions until every rank is ending.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    ffi::c_int,
    mem::{self, MaybeUninit},
    thread,
    time::Duration,
};

use aureole_memory_core::profile::hooks;
use mpi::{
    Threading,
    environment::Universe,
    ffi::{self, MPI_Comm, MPI_Request},
    raw::AsRaw,
    topology::SimpleCommunicator,
    traits::Communicator,
};

use super::{
    Transport,
    gpu_aware::{self, GpuVendor},
};
use crate::{Comm, Error, Node, Result};

/// MPI counts in `int`, so a longer message goes in pieces.
const PIECE: usize = 1 << 30;

const WHOLE_OR_LAST_PIECE: c_int = 0;
const EARLIER_PIECE: c_int = 1;
const TELL_ME_WHEN_YOU_END: c_int = 2;
const I_HAVE_ENDED: c_int = 3;
const MY_PROFILE: c_int = 4;

/// An MPI session. MPI is finalised when this, and everything made from its communicator, has been
/// dropped, in any order.
///
/// ```no_run
/// let comm = aureole_halo_comm::Mpi::init()?.world();
/// println!("rank {} of {}", comm.rank(), comm.size());
/// # Ok::<(), aureole_halo_comm::Error>(())
/// ```
#[derive(Debug)]
pub struct Mpi(Comm);

/// Calls an MPI function, and turns its error code into an `Err`.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        check(stringify!($name), ffi::$name($($argument),*))
    };
}

impl Mpi {
    /// Starts MPI, which a process can do once. Only this thread will call it. *Collective.*
    pub fn init() -> Result<Self> {
        let Some((universe, threading)) = mpi::initialize_with_threading(Threading::Funneled)
        else {
            return Err(Error::Start("MPI has been started already in this process".into()));
        };
        if threading < Threading::Funneled {
            return Err(Error::Start("this MPI does not allow a process to have threads".into()));
        }
        // A private copy keeps our messages apart from the program's own.
        let world = universe.world().duplicate();
        // SAFETY: the communicator is valid.
        unsafe { call!(MPI_Comm_set_errhandler(world.as_raw(), ffi::RSMPI_ERRORS_RETURN))? };
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        let node = world.split_shared(world.rank());
        let node = Node { rank: node.rank() as usize, size: node.size() as usize };
        let session = Session {
            state: RefCell::default(),
            world,
            _universe: universe,
            echo: Echo::default(),
        };
        Ok(Self(Comm::new(session, rank, size, node)))
    }

    /// All the ranks of the job.
    pub fn world(&self) -> Comm {
        self.0.clone()
    }

    /// The library's own description of itself, in one line.
    pub fn library(&self) -> String {
        let text = mpi::environment::library_version().unwrap_or_default();
        text.lines().next().unwrap_or_default().trim_end_matches('\0').into()
    }

    /// Whether the library says that it takes pointers to the memory of this vendor's GPUs.
    pub fn is_gpu_aware(&self, vendor: GpuVendor) -> bool {
        gpu_aware::ask(vendor, &self.library())
    }
}

struct Session {
    state: RefCell<State>,
    world: SimpleCommunicator,
    _universe: Universe,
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
    fn comm(&self) -> MPI_Comm {
        self.world.as_raw()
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
                start(data, len, byte, to as c_int, tag, self.comm(), &mut request),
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
    fn receive(&self) -> Result<Option<(usize, c_int, Vec<u8>)>> {
        // SAFETY: the outputs are valid, and are read only after the calls that set them. The
        // matched receive fills exactly the length that the probe gave.
        unsafe {
            let (mut found, mut message) = (0, ffi::RSMPI_MESSAGE_NULL);
            let mut status = MaybeUninit::<ffi::MPI_Status>::zeroed().assume_init();
            let (anyone, any_tag) = (ffi::RSMPI_ANY_SOURCE, ffi::RSMPI_ANY_TAG);
            call!(MPI_Improbe(
                anyone,
                any_tag,
                self.comm(),
                &mut found,
                &mut message,
                &mut status
            ))?;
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
        let mut barrier = None;
        loop {
            while self.poll()?.is_some() {}
            let to_tell = mem::take(&mut self.state.borrow_mut().to_tell);
            for rank in to_tell.into_iter().filter(|_| answer) {
                self.start_send(rank, I_HAVE_ENDED, Vec::new())?;
            }
            if barrier.is_none() && self.state.borrow().sending.is_empty() {
                // SAFETY: the output is valid.
                unsafe {
                    call!(MPI_Ibarrier(self.comm(), barrier.insert(ffi::RSMPI_REQUEST_NULL)))?
                };
            }
            if barrier.as_mut().map(is_complete).transpose()? == Some(true) {
                return Ok(());
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
}

impl Transport for Session {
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
        while let Some((from, tag, bytes)) = self.receive()? {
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
}

impl Drop for Session {
    fn drop(&mut self) {
        // This is no collective call, since a launcher may give the variables to only some ranks.
        let profile = (self.world.rank() > 0).then(hooks::hand_over).flatten();
        let sent = profile.map_or(Ok(()), |figures| self.start_send(0, MY_PROFILE, figures));
        // The second round delivers the answers that were given during the first.
        if let Err(error) = sent.and_then(|()| self.drain(true)).and_then(|()| self.drain(false)) {
            eprintln!("aureole: cannot end MPI cleanly: {error}");
            self.world.abort(1);
        }
    }
}

fn is_complete(request: &mut MPI_Request) -> Result<bool> {
    let mut complete = 0;
    // SAFETY: the request is active or null, and the output is valid.
    unsafe { call!(MPI_Test(request, &mut complete, ffi::RSMPI_STATUS_IGNORE))? };
    Ok(complete != 0)
}

fn check(call: &'static str, code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut text, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the buffer has the length that MPI asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    Err(Error::Mpi { call, message: String::from_utf8_lossy(&text[..len as usize]).into() })
}
