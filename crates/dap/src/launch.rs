//! Loads the program of a launch configuration.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::str::FromStr;

use funge_core::DialectChoice;
use funge_core::Text;
use funge_core::vm::Options;
use funge_core::vm::host::Permissions;
use funge_debug::engine::{Engine, HistoryLimits};
use funge_project::Project;

use crate::host::SessionHost;
use crate::protocol::{LaunchArguments, Setting};

const MAX_INPUT_BYTES: u64 = 64 << 20;

impl LaunchArguments {
    /// Returns the program's absolute path and its debugger engine.
    pub(crate) fn load_program(
        &self,
        permissions: Permissions,
        host: SessionHost,
    ) -> Result<(PathBuf, Engine), String> {
        let choice = DialectChoice {
            language: parse_setting("dialect", &self.dialect)?,
            cell: parse_setting("cell", &self.cell)?,
            word: parse_setting("word", &self.word)?,
            playfield: parse_setting("playfield", &self.playfield)?,
            div_zero: parse_setting("divZero", &self.div_zero)?,
            number_line_end: parse_setting("numberLineEnd", &self.number_line_end)?,
        };
        if let Some(directory) = &self.cwd {
            std::env::set_current_dir(directory)
                .map_err(|error| format!("cannot set cwd to {}: {error}", directory.display()))?;
        }
        let format_read_error =
            |error: &dyn Display| format!("cannot read {}: {error}", self.program.display());
        let path = std::path::absolute(&self.program).map_err(|error| format_read_error(&error))?;
        let text = File::open(&path).map_err(Into::into).and_then(Text::read);
        let text = text.map_err(|error| format_read_error(&error))?;
        let settings = Project::default().get_settings(&path).map_err(|error| error.to_string())?;

        let name = self.program.as_os_str().as_encoded_bytes();
        let arguments = std::iter::once(name).chain(self.args.iter().map(String::as_bytes));
        let options = Options {
            seed: self.seed.unwrap_or_else(funge_host::generate_seed),
            is_invocation_independent: false,
            max_steps: self.max_steps.unwrap_or(u64::MAX),
            max_memory: funge_host::compute_max_memory(self.max_memory),
            permissions,
            arguments: arguments.map(<[u8]>::to_vec).collect(),
        };
        let source = settings.create_source(text, choice);
        let mut engine = Engine::new(source, options, HistoryLimits::default(), Box::new(host))
            .with_annotations(settings.annotations);
        if let Some(input) = self.read_input()? {
            engine.append_input(&input)?;
            engine.close_input();
        }
        Ok((path, engine))
    }

    fn read_input(&self) -> Result<Option<Vec<u8>>, String> {
        match (&self.input, &self.input_file) {
            (Some(_), Some(_)) => Err("input and inputFile cannot both be set".to_owned()),
            (None, Some(path)) => funge_project::read_file(path, MAX_INPUT_BYTES)
                .map(Some)
                .map_err(|error| format!("cannot read inputFile {}: {error}", path.display())),
            (input, None) => Ok(input.clone().map(String::into_bytes)),
        }
    }
}

fn parse_setting<T: FromStr<Err: Display>>(
    key: &str,
    value: &Option<Setting>,
) -> Result<Option<T>, String> {
    let text = value.as_ref().map(|value| match value {
        Setting::Text(text) => text.clone(),
        Setting::Number(number) => number.to_string(),
    });
    text.map(|text| text.parse().map_err(|error| format!("invalid {key} {text}: {error}")))
        .transpose()
}
