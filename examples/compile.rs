//! Compiles the kernels that `AUREOLE_DUMP` saved, with no GPU, and puts an image beside each:
//!
//! ```sh
//! cargo run --example compile -- sm_90 dump/*.cu
//! cargo run --example compile --features hip -- gfx90a dump/*.cu
//! ```

use std::{env, error::Error, fmt::Display, fs, path::PathBuf, process::ExitCode};

use rayon::prelude::*;

fn compile() -> Result<String, Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1);
    let target = arguments.next().unwrap_or_default().to_string_lossy().into_owned();
    let compiler =
        match (target.as_str(), target.strip_prefix("sm_").map(str::parse)) {
            (_, Some(Ok(architecture))) => aureole_backend_cuda::compiler(architecture, u32::MAX)?,
            #[cfg(feature = "hip")]
            ("gfx90a" | "gfx942" | "gfx1100", _) => {
                let lanes = if target.starts_with("gfx9") { 64 } else { 32 };
                // SAFETY: every ROCm knows the first, and from 6.0 on all three. With an earlier one the
                // compiler is not used.
                let compiler = unsafe { aureole::hip::compiler(&target, lanes)? };
                if target != "gfx90a" && compiler.to_string().starts_with("hipRTC 5") {
                    return Err(format!("{target} needs ROCm 6").into());
                }
                compiler
            }
            _ => return Err(
                "give sm_NN, or with `--features hip` gfx90a, gfx942 or gfx1100; then the files"
                    .into(),
            ),
        };
    let files: Vec<_> = arguments.map(PathBuf::from).collect();
    files.par_iter().try_for_each(|file| {
        let failed = |error: &dyn Display| format!("{}: {error}", file.display());
        let source = fs::read_to_string(file).map_err(|error| failed(&error))?;
        let image = compiler.compile(&source).map_err(|log| failed(&log))?;
        fs::write(file.with_extension(&target), image).map_err(|error| failed(&error))
    })?;
    Ok(format!("{compiler} compiled {} kernels", files.len()))
}

fn main() -> ExitCode {
    match compile() {
        Ok(summary) => println!("{summary}"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
