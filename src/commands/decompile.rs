//! `funge decompile`.

use std::io;
use std::path::{Path, PathBuf};

use funge_core::analysis::Analysis;
use funge_core::syntax::directives::CellNames;
use funge_core::vm::messages;
use funge_core::{Source, Text};
use funge_decompile::Line;
use miette::{IntoDiagnostic, miette};

use crate::input::{self, DialectFlags, SourceLoader};
use crate::{status, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge decompile life.bf
  funge decompile --format c life.bf > life.c && cc -O2 -o life life.c")]
pub struct Args {
    /// The program; `-` reads it from standard input
    file: PathBuf,
    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// With `--format c`, check at run time what is not proved, instead of refusing the program
    #[arg(long)]
    guarded: bool,
    #[command(flatten)]
    dialect: DialectFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// C-like pseudo-code
    Text,
    /// A complete C program with the same output
    C,
    /// The statement tree, with positions
    Json,
}

/// An analysed program, with the names and the test inputs that its settings give it.
pub struct Program {
    pub analysis: Analysis,
    names: CellNames,
    test_inputs: Vec<Vec<u8>>,
}

impl Program {
    /// `path` determines the settings, and need not be where `text` was read.
    pub fn new(loader: &SourceLoader, path: &Path, text: Text) -> miette::Result<Self> {
        let (settings, source) = (loader.get_settings(path)?, loader.create_source(path, text)?);
        Ok(Self {
            names: CellNames::new(source.bytes(), &settings.annotations),
            test_inputs: settings.load_tests().into_iter().map(|test| test.input).collect(),
            analysis: funge_decompile::analyze(source),
        })
    }

    pub fn source(&self) -> &Source {
        self.analysis.source()
    }

    pub fn list_inputs(&self) -> Vec<&[u8]> {
        self.test_inputs.iter().map(Vec::as_slice).collect()
    }

    pub fn print_listing(&self) -> Vec<Line> {
        funge_decompile::decompile(&self.analysis, &self.list_inputs()).print_listing(&self.names)
    }
}

/// Runs `command` on a thread whose stack suffices for any listing.
pub fn run_with_large_stack(
    command: impl FnOnce() -> miette::Result<u8> + Send + 'static,
) -> miette::Result<u8> {
    let builder = std::thread::Builder::new().stack_size(funge_decompile::REQUIRED_STACK_SIZE);
    let result = builder.spawn(command).into_diagnostic()?.join();
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn run(args: Args) -> miette::Result<u8> {
    if args.guarded && args.format != Format::C {
        return Err(miette!("`--guarded` requires `--format c`"));
    }
    run_with_large_stack(move || {
        let loader = SourceLoader::new(&args.dialect);
        let program = Program::new(&loader, &args.file, input::read_text(&args.file)?)?;
        input::report_inference(&args.file, program.source());
        match args.format {
            Format::Text => {
                let text = funge_decompile::format_lines(&program.print_listing());
                terminal::write_and_flush(terminal::stdout(), text.as_bytes())?;
            }
            Format::C => terminal::write_and_flush(
                io::stdout(),
                translate_to_c(&program, &args)?.as_bytes(),
            )?,
            Format::Json => {
                let decompilation =
                    funge_decompile::decompile(&program.analysis, &program.list_inputs());
                // `#` occurs only in strings, where it could start a CI workflow command.
                let text = format!("{}\n", decompilation.encode_json(&program.names))
                    .replace("##[", "#\\u0023[");
                terminal::write_and_flush(io::stdout(), text.as_bytes())?;
            }
        }
        Ok(status::SUCCESS)
    })
}

fn translate_to_c(program: &Program, args: &Args) -> miette::Result<String> {
    funge_decompile::translate_to_c(&program.analysis, &program.list_inputs(), args.guarded)
        .map_err(|error| {
            let location = messages::format_location(
                &terminal::format_path(&args.file),
                program.source(),
                error.position,
            );
            match error.is_guardable {
                true => miette!(
                    help = "`--guarded` checks this at run time instead",
                    "{location}: {error}"
                ),
                false => miette!("{location}: {error}"),
            }
        })
}
