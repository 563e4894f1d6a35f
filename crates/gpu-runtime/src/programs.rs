//! Loads each kernel once on a queue.

use std::{
    any::TypeId,
    env, fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
    sync::Arc,
};

use aureole_memory_core::{
    Error, Program, Result, Site,
    profile::{Activity, hooks::Span},
};
use rustc_hash::FxHashMap;

use crate::{Driver, cache};

pub(crate) struct Loaded<D: Driver> {
    pub(crate) function: Arc<D::Function>,
    pub(crate) sites: Vec<Site>,
}

/// The programs that one queue has loaded. A launch names its program by position.
pub(crate) struct Programs<D: Driver> {
    pub(crate) loaded: Vec<Loaded<D>>,
    positions: FxHashMap<TypeId, usize>,
}

impl<D: Driver> Programs<D> {
    pub(crate) fn new() -> Self {
        Self { loaded: Vec::new(), positions: FxHashMap::default() }
    }

    /// The position of a program, which is written, compiled and loaded if it is new.
    pub(crate) fn find(
        &mut self,
        driver: &D,
        key: TypeId,
        write: &dyn Fn() -> Result<Program>,
    ) -> Result<usize> {
        if let Some(&position) = self.positions.get(&key) {
            return Ok(position);
        }
        let mut program = write()?;
        program.source.insert_str(0, concat!(include_str!("runtime.cuh"), "\n"));
        dump(&program)?;

        let function = load(driver, &program.source, &program.entry, program.origin)?;

        self.positions.insert(key, self.loaded.len());
        self.loaded.push(Loaded { function, sites: program.sites });
        Ok(self.loaded.len() - 1)
    }
}

/// Loads an entry point, which is compiled unless a cache has it.
pub(crate) fn load<D: Driver>(
    driver: &D,
    source: &str,
    entry: &str,
    origin: Site,
) -> Result<Arc<D::Function>> {
    let image = cache::image(&[driver.fingerprint(), entry, source], || {
        let mut span = Span::open(Activity::Compilation, origin, 0);
        driver.compile(source, entry).inspect(|_| span.close())
    });
    let image = image.map_err(|log| Error::Compile { origin, log })?;
    // SAFETY: a driver with this fingerprint made the image, for this entry.
    unsafe { driver.load(&image, entry).map(Arc::new) }
}

/// Saves the source in the folder that `AUREOLE_DUMP` names, if it is set.
fn dump(program: &Program) -> Result<()> {
    let Some(folder) = env::var_os("AUREOLE_DUMP") else { return Ok(()) };
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&program.source);
    let file = Path::new(&folder).join(format!("{}_{hash:016x}.cu", program.entry));
    fs::create_dir_all(&folder).and_then(|()| fs::write(&file, &program.source)).map_err(|error| {
        Error::Driver { call: "AUREOLE_DUMP", message: format!("{}: {error}", file.display()) }
    })
}
