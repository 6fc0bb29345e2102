//! `funge analyze`.

mod json;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use funge_core::analysis;
use funge_core::syntax::directives::CellNames;
use funge_picture::{classes, diagram};

use crate::ci_log::CiEscapingWriter;
use crate::input::{self, DialectFlags};
use crate::{status, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge analyze life.bf
  funge analyze --format json life.bf | jq -r '.cells[]'
  funge analyze --format svg life.bf > life.svg")]
pub struct Args {
    /// The program; `-` reads it from standard input
    file: PathBuf,
    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    dialect: DialectFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The program with each cell's class as a colour, or as a symbol if colour is disabled
    Text,
    /// The cell classes, the control flow, the accesses of `g` and `p`, and the precision losses
    Json,
    /// A diagram of the paths, the classes, and the variables with their readers and writers
    Svg,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let loader = input::SourceLoader::new(&args.dialect);
    let source = loader.load_source(&args.file)?;
    let names = CellNames::new(source.bytes(), &loader.get_settings(&args.file)?.annotations);
    let analysis = analysis::analyze(source, &analysis::Options::default());
    let name = terminal::format_path(&args.file);
    let has_colour = terminal::has_colour(&io::stdout());
    let write_result = match args.format {
        Format::Text => write_buffered(terminal::stdout(), |out| {
            classes::write_text(out, &name, &analysis, has_colour)
        }),
        Format::Svg => write_buffered(CiEscapingWriter::new(io::stdout()), |out| {
            diagram::write_svg(out, &name, &analysis, &names)
        }),
        Format::Json => write_buffered(io::stdout(), |out| json::write_json(out, &analysis)),
    };
    terminal::check_stdout_open(write_result)?;
    Ok(status::SUCCESS)
}

fn write_buffered(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    out.flush()
}
