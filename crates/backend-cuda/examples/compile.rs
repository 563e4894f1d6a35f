//! Compiles the kernels that `AUREOLE_DUMP` saved, with no GPU, and puts a cubin beside each:
//! `cargo run -p aureole-backend-cuda --example compile -- 90 dump/*.cu`.

use std::{env, error::Error, fs, path::PathBuf, process::ExitCode};

use aureole_backend_cuda::Nvrtc;

fn compile() -> Result<usize, Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1);
    let architecture = arguments.next().and_then(|number| number.to_str()?.parse().ok());
    let architecture = architecture.ok_or("give an architecture (90 for sm_90), then the files")?;
    let (nvrtc, files) = (Nvrtc::find(u32::MAX, architecture)?, arguments.len());
    for file in arguments.map(PathBuf::from) {
        let failed = |error: &dyn std::fmt::Display| format!("{}: {error}", file.display());
        let source = fs::read_to_string(&file).map_err(|error| failed(&error))?;
        let cubin = nvrtc.compile(&source, architecture).map_err(|log| failed(&log))?;
        fs::write(file.with_extension("cubin"), cubin).map_err(|error| failed(&error))?;
    }
    Ok(files)
}

fn main() -> ExitCode {
    match compile() {
        Ok(files) => println!("compiled {files} kernels"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
