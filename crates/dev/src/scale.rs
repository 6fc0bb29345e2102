//! Times every command and request on generated inputs of three sizes.

mod commands;
mod protocols;
mod shapes;
mod table;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use indicatif::ProgressIterator;

use shapes::{Input, SHAPES, Shape};
use table::{Costs, Table};

/// Cell counts of the small, medium and large inputs.
const CELL_COUNTS: [usize; 3] = [2_000, 100_000, 1_000_000];

/// Time every command, LSP request and DAP request on small, medium and large inputs
///
/// The inputs have 2,000, 100,000 and 1,000,000 cells, or one file per 100 cells. Each value is the
/// maximum over all shapes, followed by the name of that shape. Growth is the large input's time
/// divided by the medium input's: 10 is linear. A request's peak memory is that of its session.
#[derive(clap::Args)]
pub struct Args {
    /// Tasks to run: a command such as `check`, a command line such as `fmt --diff`, `lsp` or `dap`
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Input shapes to use [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(SHAPES.map(|it| it.name)))]
    shape: Vec<String>,
    /// Print a line for each shape
    #[arg(long)]
    by_shape: bool,
    /// Write the large inputs into this directory instead of timing them
    #[arg(long, value_name = "DIRECTORY")]
    write: Option<PathBuf>,
    /// The binary to measure
    #[arg(long, default_value = "target/release/funge")]
    funge: PathBuf,
}

pub fn run(args: Args) -> crate::CommandResult {
    if let Some(directory) = &args.write {
        for shape in args.iter_shapes() {
            let directory = directory.join(shape.name);
            std::fs::create_dir_all(&directory)?;
            shape.write_input(&directory, CELL_COUNTS[2])?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let funge_path =
        args.funge.canonicalize().map_err(|it| format!("{}: {it}", args.funge.display()))?;
    // A child inherits its parent's peak RSS, so measure commands before this process grows.
    let mut failures =
        args.measure_shapes("Command (CPU time)", |shape, directory, mut input| {
            let mut costs = Vec::new();
            for command in commands::COMMANDS.into_iter().filter(|it| args.is_selected(it)) {
                if commands::accepts_input(command, &input) {
                    costs.push((command, commands::measure_command(&funge_path, command, &input)?));
                }
                if commands::changes_input(command) {
                    input = shape.write_input(directory, input.cell_count)?;
                }
            }
            Ok(costs)
        })?;
    for protocol in protocols::PROTOCOLS.iter().filter(|it| args.is_selected(it.command)) {
        let title = format!("`{}` request (wall time)", protocol.command);
        failures.extend(args.measure_shapes(&title, |_, _, input| {
            Ok(protocol.measure_session(&funge_path, &input))
        })?);
    }
    failures.iter().for_each(|failure| println!("- {failure}"));
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    fn iter_shapes(&self) -> impl Iterator<Item = &'static Shape> {
        SHAPES.iter().filter(|it| self.shape.is_empty() || self.shape.contains(&it.name.into()))
    }

    fn is_selected(&self, command_line: &str) -> bool {
        let is_named =
            |task: &String| task == command_line || command_line.split(' ').next() == Some(task);
        self.tasks.is_empty() || self.tasks.iter().any(is_named)
    }

    /// Runs `measure` on each shape and size, prints the table and returns the failure messages.
    fn measure_shapes(
        &self,
        title: &str,
        measure: impl Fn(&Shape, &Path, Input) -> io::Result<Costs>,
    ) -> io::Result<Vec<String>> {
        let mut table = Table::default();
        for shape in self.iter_shapes().collect::<Vec<_>>().into_iter().progress() {
            for cell_count in CELL_COUNTS {
                let directory = tempfile::tempdir()?;
                let input = shape.write_input(directory.path(), cell_count)?;
                for (task, cost) in measure(shape, directory.path(), input)? {
                    table.add(task, shape.name, cost);
                }
            }
        }
        table.print(title, self.by_shape);
        Ok(table.iter_failures().collect())
    }
}
