//! Ranks that are MPI processes.

mod channel;
mod gpu_aware;
mod session;
mod window;

use std::ffi::c_int;

use aureole_memory_core::GpuVendor;
use mpi::{
    Threading,
    environment::{self, Universe},
    ffi::{self, MPI_Comm, MPI_Request},
};
use session::Session;

use crate::{Comm, Error, Result, Routing};

/// MPI counts in `int`, so a longer message goes in pieces.
const PIECE: usize = 1 << 30;

/// Calls an MPI function, and turns its error code into an `Err`.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::transport::mpi::check(stringify!($name), ffi::$name($($argument),*))
    };
}
use call;

/// An MPI session. It ends when this, and everything made from its communicator, has been dropped, in any
/// order. That is *collective*.
///
/// ```no_run
/// let comm = aureole_halo_comm::Mpi::init()?.world();
/// println!("rank {} of {}", comm.rank(), comm.size());
/// # Ok::<(), aureole_halo_comm::Error>(())
/// ```
#[derive(Debug)]
pub struct Mpi(Comm);

impl Mpi {
    /// Starts MPI, which a process can do once, and finalises it when the session ends. Only this thread will
    /// call it. *Collective.*
    pub fn init() -> Result<Self> {
        let Some((universe, threading)) = mpi::initialize_with_threading(Threading::Funneled)
        else {
            return Err(Error::Start(
                "MPI has been started already in this process; use `Mpi::adopt`".into(),
            ));
        };
        if threading < Threading::Funneled {
            return Err(Error::Start("this MPI does not allow a process to have threads".into()));
        }
        // SAFETY: MPI has just started.
        unsafe { Self::start(ffi::RSMPI_COMM_WORLD, Some(universe)) }
    }

    /// Works on a copy of a program's own communicator, and leaves MPI running. *Collective.*
    ///
    /// # Safety
    ///
    /// It is a valid intracommunicator, and this thread may call MPI. Once MPI has been finalised, what was
    /// made from the session may only be dropped.
    pub unsafe fn adopt(communicator: MPI_Comm) -> Result<Self> {
        if !environment::is_initialized() || environment::is_finalized() {
            return Err(Error::Start(
                "MPI is not running, so there is nothing to adopt; use `Mpi::init`".into(),
            ));
        }
        // SAFETY: the caller's.
        unsafe { Self::start(communicator, None) }
    }

    /// # Safety
    ///
    /// That of [`Session::new`].
    unsafe fn start(comm: MPI_Comm, universe: Option<Universe>) -> Result<Self> {
        // SAFETY: the caller's.
        let session = unsafe { Session::new(comm, universe)? };
        let (rank, size, node) = (session.rank, session.size, session.node());
        Comm::new(session, rank, size, node, Routing::from_env()?).map(Self)
    }

    /// All the ranks of the job, or of the adopted communicator.
    pub fn world(&self) -> Comm {
        self.0.clone()
    }

    /// The library's own description of itself, in one line.
    pub fn library(&self) -> String {
        library()
    }

    /// Whether the library says that it takes pointers to the memory of this vendor's GPUs.
    pub fn is_gpu_aware(&self, vendor: GpuVendor) -> bool {
        self.0.network().takes(vendor)
    }
}

fn library() -> String {
    let text = environment::library_version().unwrap_or_default();
    text.lines().next().unwrap_or_default().trim_end_matches('\0').into()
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
