//! `funge run --profile`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use funge_core::vm::Stop;
use funge_core::vm::host::Host;
use funge_core::{Source, Vm};
use funge_picture::heat_map::HeatMap;
use funge_picture::profile::Profile;
use miette::{IntoDiagnostic, WrapErr};

use crate::{terminal, writer};

/// The exit status that shells report for a command terminated by SIGINT.
const INTERRUPTED_STATUS: i32 = 130;

pub struct Profiler {
    profile: Profile,
    /// If `None`, the heat map is written to standard error as text.
    svg: Option<File>,
    is_interrupted: Arc<AtomicBool>,
}

/// Requires the `.svg` extension, so that a mistyped command cannot overwrite a program.
pub fn parse_svg_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg = Path::new(text).extension().is_some_and(|it| it.eq_ignore_ascii_case("svg"));
    is_svg.then(|| text.into()).ok_or("expected a name that ends in .svg")
}

impl Profiler {
    /// Creates the `svg` file immediately, so that an invalid path fails before a long run.
    pub fn new(vm: &Vm, svg: Option<&Path>) -> miette::Result<Self> {
        let create = |path| writer::with_write_context(path, File::create(path));
        Ok(Self {
            profile: Profile::new(vm),
            svg: svg.map(create).transpose()?,
            is_interrupted: funge_host::catch_interrupt().into_diagnostic()?,
        })
    }

    /// Stops the run on Ctrl-C, so that a non-terminating program can be profiled too.
    pub fn run_for(&mut self, vm: &mut Vm, step_count: u64, host: &mut dyn Host) -> Stop {
        match self.is_interrupted.load(Ordering::Relaxed) {
            true => vm.end(Stop::Exited(INTERRUPTED_STATUS), host),
            false => vm.run_for(step_count, host, &mut self.profile),
        }
    }

    pub fn write_report(self, name: &str, source: &Source) -> miette::Result<()> {
        let map = HeatMap::new(name, source, &self.profile);
        let Some(file) = self.svg else {
            let mut out = terminal::stderr();
            _ = map.write_text(&mut out, terminal::has_colour(&io::stderr()));
            return Ok(());
        };
        let mut out = BufWriter::new(file);
        let write_result = map.write_svg(&mut out).and_then(|()| out.flush());
        write_result.into_diagnostic().wrap_err("cannot write the heat map")
    }
}
