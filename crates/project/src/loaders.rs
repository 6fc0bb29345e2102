//! Finds the programs that may load a file with `i`, and so depend on every byte of it.
//!
//! A file counts as loaded if a program in its project contains the file's name, or can reach an
//! `i` whose file name is computed. Ignore files and `exclude` do not apply, because they do not
//! stop a program from running.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use funge_core::analysis::{self, FileAction};
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::syntax::text::{MAX_TEXT_BYTES, escape_controls};
use funge_core::{DialectChoice, Language, Text, Vector};
use funge_edit::{Loader, LoaderEvidence};
use ignore::{DirEntry, WalkBuilder};
use memchr::memmem;

use crate::files::find_repository;
use crate::{CONFIG_FILE, Project, check_link_target, read_file};

/// The maximum number of bytes read from a file to find its shebang line.
const MAX_SHEBANG_BYTES: u64 = 256;

/// The programs of one project that may open files.
pub(crate) struct LoaderIndex {
    root: PathBuf,
    programs: Vec<IndexedProgram>,
    /// Each symbolic link with its target, which a program can load by the link's name.
    links: Vec<(PathBuf, PathBuf)>,
}

struct IndexedProgram {
    path: PathBuf,
    /// The last component of each constant path that it opens, in lower case.
    opened_names: Vec<Vec<u8>>,
    /// An `i` whose path is not constant.
    computed_load: Option<Vector>,
    text: Text,
    /// The analysis may have missed a path, so the strings in `text` are searched too.
    has_unanalysed_paths: bool,
}

impl Project {
    /// A program that may load the file at `path`, whose directory must be canonical.
    pub(crate) fn find_loader(&self, path: &Path) -> Option<Loader> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let roots = [path, &target].into_iter().filter_map(|it| Some(find_root(it.parent()?)));
        let mut indexes = roots.map(|root| self.get_loader_index(root));
        indexes.find_map(|index| index.find_loader(path, &target))
    }

    fn get_loader_index(&self, root: PathBuf) -> Arc<LoaderIndex> {
        // The lock is held during the search, so that parallel callers do not repeat it.
        let mut indexes = self.loader_indexes.lock().unwrap_or_else(PoisonError::into_inner);
        indexes.entry(root).or_insert_with_key(|root| Arc::new(self.build_index(root))).clone()
    }

    fn build_index(&self, root: &Path) -> LoaderIndex {
        let mut files = list_files(root, None);
        if find_repository(root).is_none() {
            files.extend(root.ancestors().skip(1).flat_map(|parent| list_files(parent, Some(1))));
        }
        let links = files.iter().filter(|entry| entry.path_is_symlink());
        let links =
            links.filter_map(|it| Some((it.path().to_owned(), it.path().canonicalize().ok()?)));
        let mut index =
            LoaderIndex { root: root.to_owned(), programs: Vec::new(), links: links.collect() };
        files.retain(|entry| {
            !entry.path_is_symlink() || check_link_target(entry.path(), root).is_ok()
        });
        let (mut pending, mut other_files): (Vec<_>, Vec<_>) =
            files.into_iter().map(DirEntry::into_path).partition(|path| self.is_program(path));
        // A loaded file may be code that loads further files, whatever its extension.
        let mut opened_names = HashSet::new();
        while !pending.is_empty() {
            for program in pending.iter().filter_map(|path| self.index_program(path)) {
                opened_names.extend(program.opened_names.iter().cloned());
                index.programs.push(program);
            }
            pending =
                other_files.extract_if(.., |path| opened_names.contains(&get_name(path))).collect();
        }
        // The IP may enter loaded code anywhere, not only at its origin.
        for program in &mut index.programs {
            program.has_unanalysed_paths |= opened_names.contains(&get_name(&program.path));
        }
        index
    }

    /// Whether `path` has a program's extension, is included, or is a script for a Funge interpreter.
    fn is_program(&self, path: &Path) -> bool {
        let is_script = || {
            let mut start = Vec::new();
            let file = path.is_file().then(|| File::open(path).ok())??;
            file.take(MAX_SHEBANG_BYTES).read_to_end(&mut start).ok()?;
            let shebang = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
            memmem::find(shebang, b"funge")
        };
        Language::from_path(path).is_some()
            || self.get_settings(path).is_ok_and(|settings| settings.is_program)
            || path.extension().is_none() && is_script().is_some()
    }

    /// `None` if the file has no instruction that loads a file or a fingerprint.
    fn index_program(&self, path: &Path) -> Option<IndexedProgram> {
        let text = Text::decode(read_file(path, MAX_TEXT_BYTES).ok()?).ok()?;
        let [input, load] =
            [Op::InputFile, Op::Load].map(|op| Instruction::from_op(op).character as u8);
        memchr::memchr2(input, load, text.bytes())?;
        let mut settings = self.get_settings(path).unwrap_or_default();
        let by_extension = Language::from_path(path).unwrap_or(Language::Befunge98);
        settings.dialect.language.get_or_insert(by_extension);
        let source = settings.create_source(text.clone(), DialectChoice::default());
        let mut program = IndexedProgram {
            path: path.to_owned(),
            opened_names: Vec::new(),
            computed_load: None,
            text,
            has_unanalysed_paths: true,
        };
        if !source.dialect().language.is_98() {
            return source.is_dialect_guessed().then_some(program);
        }
        let analysis = analysis::analyze(source, &Default::default());
        program.has_unanalysed_paths = !analysis.precision_losses().is_empty();
        let analysis = analysis.for_all_interpreters();
        for access in analysis.file_accesses() {
            match (access.action, &access.name) {
                (FileAction::Load | FileAction::Open, Some(name)) => {
                    let last_component = name.rsplit(|byte| b"/\\".contains(byte)).next();
                    program.opened_names.extend(last_component.map(<[u8]>::to_ascii_lowercase));
                }
                (FileAction::Load, None) => {
                    program.computed_load.get_or_insert(analysis.graph()[access.node].position);
                }
                // A file that FILE opens by a computed name is user input, not program code.
                (FileAction::Open, None) | (FileAction::Save, _) => {}
            }
        }
        Some(program)
    }
}

impl LoaderIndex {
    fn find_loader(&self, path: &Path, target: &Path) -> Option<Loader> {
        let links = self.links.iter().filter(|link| link.1 == target).map(|link| link.0.as_path());
        let aliases = Vec::from_iter([path, target].into_iter().chain(links));
        let by_name =
            self.programs.iter().find(|it| aliases.iter().any(|path| it.references_file(path)));
        // A program outside the root with a computed file name is probably unrelated.
        let mut project_programs =
            self.programs.iter().filter(|it| it.path.starts_with(&self.root));
        let (program, evidence) = (by_name.map(|program| (program, LoaderEvidence::Name)))
            .or_else(|| {
                project_programs
                    .find_map(|it| Some((it, LoaderEvidence::ComputedName(it.computed_load?))))
            })?;
        let relative = program.path.strip_prefix(&self.root).unwrap_or(&program.path);
        Some(Loader { path: escape_controls(&relative.to_string_lossy()), evidence })
    }
}

impl IndexedProgram {
    fn references_file(&self, path: &Path) -> bool {
        let westward_literal =
            [path.file_name().unwrap_or_default().as_encoded_bytes(), b"\""].concat();
        let eastward_literal = Vec::from_iter(westward_literal.iter().copied().rev());
        let has_string = |string: &&Vec<u8>| memmem::find(self.text.bytes(), string).is_some();
        self.opened_names.contains(&get_name(path))
            || self.has_unanalysed_paths
                && [&westward_literal, &eastward_literal].iter().any(has_string)
    }
}

/// In lower case, because many file systems ignore case.
fn get_name(path: &Path) -> Vec<u8> {
    path.file_name().unwrap_or_default().as_encoded_bytes().to_ascii_lowercase()
}

/// The Git repository that contains `directory`. Without one, its outermost ancestor that has a
/// `funge.toml` or is the working directory, unless that is the home directory or above it.
fn find_root(directory: &Path) -> PathBuf {
    let home = std::env::home_dir().unwrap_or_default();
    let working_directory = std::env::current_dir().and_then(|it| it.canonicalize()).ok();
    let working_directory =
        working_directory.filter(|it| !home.starts_with(it) && it.parent().is_some());
    let is_root = |ancestor: &&Path| {
        ancestor.join(CONFIG_FILE).exists() || working_directory.as_deref() == Some(ancestor)
    };
    let root = find_repository(directory).or_else(|| directory.ancestors().filter(is_root).last());
    root.unwrap_or(directory).to_owned()
}

/// Every file under `directory`, sorted, except those of Git, package managers and build caches.
fn list_files(directory: &Path, max_depth: Option<usize>) -> Vec<DirEntry> {
    let is_directory = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let mut walk = WalkBuilder::new(directory);
    walk.standard_filters(false).max_depth(max_depth).sort_by_file_name(OsStr::cmp);
    walk.filter_entry(move |entry| {
        let is_generated = || {
            [".git", "node_modules"].map(OsStr::new).contains(&entry.file_name())
                || entry.path().join("CACHEDIR.TAG").exists()
        };
        !is_directory(entry) || !is_generated()
    });
    walk.build().flatten().filter(|entry| !is_directory(entry)).collect()
}
