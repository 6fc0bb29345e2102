//! Finds the programs that `funge test` runs, and their test cases.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use funge_project::TestDirectory;

pub struct Suite {
    pub program: PathBuf,
    /// The argument under which the program was found, or else its own directory.
    pub searched_directory: PathBuf,
    /// `NAME.out` and each `NAME.CASE.out`. With `--bless`, they need not exist yet.
    pub expectations: Vec<PathBuf>,
    /// The program is not an argument and has no input file, so `--bless` may skip it.
    pub is_optional: bool,
}

/// Omits a program without tests, unless it is in `arguments`, or `is_blessing` is set and it is in
/// a directory argument that has no tests yet.
pub fn find_suites(programs: &[PathBuf], arguments: &[PathBuf], is_blessing: bool) -> Vec<Suite> {
    let default_paths = [PathBuf::new()];
    let arguments = if arguments.is_empty() { &default_paths } else { arguments };
    let argument_paths: HashSet<&Path> =
        arguments.iter().map(|path| path.strip_prefix(".").unwrap_or(path)).collect();
    let mut test_directories: HashMap<&Path, TestDirectory> = HashMap::new();
    let mut candidates = Vec::new();
    for program in programs {
        let path = program.parent().unwrap_or(Path::new(""));
        let directory = test_directories.entry(path).or_insert_with(|| TestDirectory::read(path));
        candidates.push((
            program,
            directory.find_expectations(program, is_blessing),
            directory.get_first_expectation(program),
        ));
    }
    let tested =
        candidates.iter().filter(|(_, expectations, _)| expectations.iter().any(|it| it.exists()));
    let tested_paths: HashSet<&Path> =
        tested.flat_map(|&(program, ..)| program.ancestors()).collect();
    let is_untested_argument =
        |directory: &Path| argument_paths.contains(directory) && !tested_paths.contains(directory);

    let mut suites = Vec::new();
    for (program, mut expectations, first_expectation) in candidates {
        let is_argument = argument_paths.contains(program.as_path());
        let is_optional = expectations.is_empty() && !is_argument;
        if is_blessing && expectations.is_empty() && program.ancestors().any(is_untested_argument) {
            expectations.push(first_expectation);
        }
        if is_argument || !expectations.is_empty() {
            let get_ancestors = || program.ancestors().skip(1);
            let search_root = get_ancestors().filter(|&it| argument_paths.contains(it)).last();
            let searched_directory =
                search_root.or_else(|| get_ancestors().next()).unwrap_or(program).into();
            suites.push(Suite {
                program: program.clone(),
                searched_directory,
                expectations,
                is_optional,
            });
        }
    }
    suites
}
