//! Mirrors of slices that belong to someone else.

use std::{
    any::Any,
    collections::BTreeMap,
    marker::PhantomData,
    ops::Range,
    panic::{self, AssertUnwindSafe, Location},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use crate::{Backend, Element, Error, Result, Site, View, ViewMut, mirror::Mirror};

/// A scope in which borrowed slices have a device side, for a code that owns its buffers.
///
/// A slice is its own host side, and its view works wherever an array's does. What the device has
/// written is back in the slice when the scope ends, however it ends.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Loops, kernel};
/// use aureole_memory_core::MemoryMap;
///
/// let (dev, xs, mut ys) = (Host::new()?, [1.0, 2.0], vec![0.0; 2]);
/// MemoryMap::scope(&dev, |map| {
///     let (x, mut y) = (map.read(&xs)?, map.write(&mut ys)?);
///     assert!(map.contains(&xs[1]));
///     dev.for_each(2, kernel!([&x, &mut y], |i| y[i] = 2.0 * x[i]))
/// })?;
/// assert_eq!(ys, [2.0, 4.0]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub struct MemoryMap<'env, B: Backend> {
    backend: B,
    /// The slices of this scope and of all that are around it or inside it, by first address.
    slices: Arc<Mutex<BTreeMap<usize, Slice>>>,
    /// Those that this scope has mapped. Its views point into them.
    own: Mutex<Vec<(usize, Arc<dyn Mirrored>)>>,
    /// The numbers of the scopes around this one, and then its own.
    lineage: Vec<usize>,
    /// Invariant, so that a slice cannot be borrowed for less than the whole scope.
    borrows: PhantomData<fn(&'env ()) -> &'env ()>,
}

struct Slice {
    end: usize,
    device: usize,
    site: Site,
    /// The scope and the mirror, if it is only read.
    shared: Option<(usize, Arc<dyn Mirrored>)>,
}

trait Mirrored: Any + Send + Sync {
    fn write_back(&self, site: Site) -> Result<()>;
}

impl<T: Element, B: Backend> Mirrored for Mirror<T, B> {
    fn write_back(&self, site: Site) -> Result<()> {
        self.download_last(site)
    }
}

impl<'env, B: Backend> MemoryMap<'env, B> {
    /// Runs `work` with an empty map.
    #[track_caller]
    pub fn scope<T, E: From<Error>>(
        backend: &B,
        work: impl FnOnce(&Self) -> Result<T, E>,
    ) -> Result<T, E> {
        Self::run(backend, Arc::default(), &[], work)
    }

    /// Runs `work` with this map, and unmaps what it adds when it ends.
    #[track_caller]
    pub fn nested<'inner, T, E: From<Error>>(
        &self,
        work: impl FnOnce(&MemoryMap<'inner, B>) -> Result<T, E>,
    ) -> Result<T, E> {
        MemoryMap::run(&self.backend, self.slices.clone(), &self.lineage, work)
    }

    #[track_caller]
    fn run<T, E: From<Error>>(
        backend: &B,
        slices: Arc<Mutex<BTreeMap<usize, Slice>>>,
        around: &[usize],
        work: impl FnOnce(&Self) -> Result<T, E>,
    ) -> Result<T, E> {
        static SCOPES: AtomicUsize = AtomicUsize::new(0);
        let (backend, lineage) =
            (backend.clone(), [around, &[SCOPES.fetch_add(1, Relaxed)]].concat());
        let map = Self { backend, slices, own: Mutex::default(), lineage, borrows: PhantomData };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&map)));
        let (mut written, site) = (Ok(()), Location::caller());
        for (start, mirror) in map.own.into_inner() {
            // This is the last chance, and a kernel's fault fails only one wait.
            written =
                written.and(mirror.write_back(site).inspect_err(|_| _ = mirror.write_back(site)));
            map.slices.lock().remove(&start);
        }
        let value = outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        Ok(written.map(|()| value)?)
    }

    /// Maps a slice for reading. It is uploaded when it is first used.
    #[track_caller]
    pub fn read<T: Element>(&self, slice: &'env [T]) -> Result<View<'_, T, B>> {
        // SAFETY: it is borrowed for the scope, and lent only as a shared view.
        unsafe { self.insert((&raw const *slice).cast_mut(), true).map(View::new) }
    }

    /// Maps a slice for reading and writing.
    #[track_caller]
    pub fn write<T: Element>(&self, slice: &'env mut [T]) -> Result<ViewMut<'_, T, B>> {
        // SAFETY: it is borrowed exclusively for the scope, and this is the only view of it.
        unsafe { self.insert(slice, false).map(|mirror| ViewMut::new(mirror)) }
    }

    /// # Safety
    ///
    /// That of [`Mirror::borrowing`], for the rest of this scope.
    #[track_caller]
    unsafe fn insert<T: Element>(&self, slice: *mut [T], is_shared: bool) -> Result<&Mirror<T, B>> {
        let asked = slice.addr()..slice.addr() + slice.len() * size_of::<T>();
        // SAFETY: the caller's, and the scope drops the mirror as it ends.
        let mirror = Arc::new(unsafe { Mirror::borrowing(&self.backend, slice)? });
        let mut start = 0;
        if !asked.is_empty() {
            let mut slices = self.slices.lock();
            if let Some((first, other)) = overlap(&slices, &asked) {
                let (mapped, site) = (first..other.end, other.site);
                return Err(Error::AlreadyMapped { asked, mapped, site });
            }
            let (device, site) = (mirror.device_side()?.expose_provenance(), Location::caller());
            let shared = self
                .lineage
                .last()
                .filter(|_| is_shared)
                .map(|&scope| (scope, mirror.clone() as _));
            start = asked.start;
            slices.insert(start, Slice { end: asked.end, device, site, shared });
        }
        let address = Arc::as_ptr(&mirror);
        self.own.lock().push((start, mirror));
        // SAFETY: `own` keeps it until the scope has ended, and `self` with it.
        Ok(unsafe { &*address })
    }

    /// Whether an address lies in a mapped slice.
    pub fn contains<T>(&self, address: *const T) -> bool {
        self.device_address(address).is_some()
    }

    /// The device's address for one inside a mapped slice, in logarithmic time. It stays the same for
    /// the whole scope. Asking moves nothing: using the slice's view does.
    pub fn device_address<T>(&self, address: *const T) -> Option<*mut T> {
        let (address, slices) = (address.addr(), self.slices.lock());
        let (start, slice) = overlap(&slices, &(address..address.checked_add(1)?))?;
        Some(std::ptr::with_exposed_provenance_mut(slice.device + (address - start)))
    }

    /// The view of any elements of a slice that this scope, or one around it, has mapped for reading.
    pub fn find<T: Element>(&self, part: &[T]) -> Option<View<'_, T, B>> {
        let (address, slices) = (std::ptr::from_ref(part.first()?).addr(), self.slices.lock());
        let (start, slice) = overlap(&slices, &(address..address + size_of_val(part)))?;
        let (_, mirror) =
            slice.shared.as_ref().filter(|(scope, _)| self.lineage.contains(scope))?;
        let mirror: *const Mirror<T, B> = (&**mirror as &dyn Any).downcast_ref()?;
        let offset = address.checked_sub(start).filter(|offset| offset % size_of::<T>() == 0)?;
        // SAFETY: the scope that keeps it is this one, or one that ends after this one.
        let mirror = unsafe { &*mirror };
        View::new(mirror).slice(offset / size_of::<T>()..).ok()?.slice(..part.len()).ok()
    }
}

/// The last slice that shares an address with `range`, and its start.
fn overlap<'a>(
    slices: &'a BTreeMap<usize, Slice>,
    range: &Range<usize>,
) -> Option<(usize, &'a Slice)> {
    let (&start, slice) = slices.range(..range.end).next_back()?;
    (slice.end > range.start).then_some((start, slice))
}
