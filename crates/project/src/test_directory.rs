//! Associates input and expected-output files with their programs.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use funge_core::{Language, Text};
use funge_dialect::TestCase;

use crate::{check_link_target, read_file};

/// The extensions of test files, in priority order: the first one present identifies the test case.
const EXTENSIONS: [&str; 3] = ["out", "expected", "in"];
/// Dialect inference and the linter run this many tests, from files of at most this size.
const MAX_EVIDENCE_CASES: usize = 8;
const MAX_EVIDENCE_BYTES: u64 = 1 << 20;
/// More than a test can read within the step limit of a refactoring.
const MAX_INPUT_BYTES: u64 = 64 << 20;

/// The test files of one directory.
#[derive(Debug, PartialEq, Eq)]
pub struct TestDirectory {
    /// Maps a program stem to its test case names, and each name to the extensions present.
    cases: HashMap<OsString, BTreeMap<OsString, Vec<&'static str>>>,
    /// The number of programs with each stem.
    program_counts: HashMap<OsString, usize>,
}

impl TestDirectory {
    pub fn read(path: &Path) -> Self {
        let entries = Path::new(".").join(path).read_dir().into_iter().flatten().flatten();
        let files: Vec<PathBuf> = entries.map(|entry| entry.file_name().into()).collect();
        let mut directory = Self { cases: HashMap::new(), program_counts: HashMap::new() };
        for stem in files.iter().filter(|file| is_program(file)).filter_map(|it| it.file_stem()) {
            *directory.program_counts.entry(stem.into()).or_default() += 1;
        }
        for extension in EXTENSIONS {
            let files = files.iter().filter(|file| file.extension() == Some(extension.as_ref()));
            for name in files.filter_map(|file| file.file_stem()) {
                let program_stem = Path::new(name)
                    .file_stem()
                    .filter(|_| !directory.program_counts.contains_key(name));
                let cases = directory.cases.entry(program_stem.unwrap_or(name).into()).or_default();
                cases.entry(name.into()).or_default().push(extension);
            }
        }
        directory
    }

    /// Whether `file` has the name of an input or an expected output of `program`.
    pub fn is_test_file(file: &Path, program: &Path) -> bool {
        let name = file.file_stem().map(Path::new);
        EXTENSIONS.iter().any(|it| file.extension() == Some(it.as_ref()))
            && file.parent() == program.parent()
            && [file.file_stem(), name.and_then(Path::file_stem)].contains(&program.file_stem())
    }

    /// `NAME.out` and each `NAME.CASE.out`. If `is_blessing`, an input file alone defines a test.
    pub fn find_expectations(&self, program: &Path, is_blessing: bool) -> Vec<PathBuf> {
        let stem = program.file_stem().unwrap_or_default();
        let Some(cases) = self.cases.get(stem) else { return Vec::new() };
        let lacks_input = |name: &OsStr| cases.get(name).is_some_and(|it| !it.contains(&"in"));
        let expectations = cases.iter().filter_map(|(name, extensions)| {
            let extension = match extensions[0] {
                // `hello.bf.out` does not belong to `hello.b98`.
                _ if is_program(Path::new(name)) && program.file_name() != Some(name) => None,
                // With no input file, `NAME.CASE.expected` is a file that the program writes.
                "expected" if name != stem && lacks_input(name) && lacks_input(stem) => None,
                "in" => is_blessing.then_some("out"),
                extension => Some(extension),
            };
            Some(program.with_file_name(name).with_added_extension(extension?))
        });
        expectations.collect()
    }

    /// The first `MAX_EVIDENCE_CASES` tests of `program`. An unreadable or
    /// oversized file is skipped, because only `funge test` reports those.
    pub(crate) fn load_cases(&self, program: &Path) -> Vec<TestCase> {
        self.load_limited_cases(program, MAX_EVIDENCE_CASES, MAX_EVIDENCE_BYTES)
    }

    /// Like [`Self::load_cases`], but with every test whose input has at most `MAX_INPUT_BYTES`.
    pub(crate) fn load_all_cases(&self, program: &Path) -> Vec<TestCase> {
        self.load_limited_cases(program, usize::MAX, MAX_INPUT_BYTES)
    }

    fn load_limited_cases(
        &self,
        program: &Path,
        max_count: usize,
        max_bytes: u64,
    ) -> Vec<TestCase> {
        let load_file = |path: &Path| {
            check_link_target(path, program.parent()?).ok()?;
            let text = Text::decode(read_file(path, max_bytes).ok()?).ok()?;
            Some(normalize_line_ends(text.bytes()))
        };
        let expectations = self.find_expectations(program, true).into_iter();
        let cases = expectations.take(max_count).filter_map(|path| {
            let input_path = path.with_extension("in");
            let input = if input_path.exists() { load_file(&input_path)? } else { Vec::new() };
            Some(TestCase { input, expected_output: load_file(&path) })
        });
        cases.collect()
    }

    /// The `.out` path for the first test of `program`. `a.bf` and `a.b98` get distinct paths.
    pub fn get_first_expectation(&self, program: &Path) -> PathBuf {
        match program.file_stem().and_then(|stem| self.program_counts.get(stem)) {
            Some(2..) => program.with_added_extension("out"),
            _ => program.with_extension("out"),
        }
    }
}

/// Converts CRLF to LF unless `bytes` are binary data, as `funge test` does by default.
fn normalize_line_ends(bytes: &[u8]) -> Vec<u8> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => text.replace("\r\n", "\n").into_bytes(),
        _ => bytes.to_vec(),
    }
}

fn is_program(file: &Path) -> bool {
    Language::from_path(file).is_some()
}
