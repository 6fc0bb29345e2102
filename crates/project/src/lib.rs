//! Configuration, file discovery and dialect choice for funge.
//!
//! A [`Project`] finds the `funge.toml` nearest to a file and returns the file's [`Settings`],
//! which convert its text to a [`funge_core::Source`].

mod config;
mod discovery;
mod entry;
mod environment;
mod files;
mod loaders;
mod schema;
mod test_directory;
mod toml_array;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use funge_core::syntax::directives::{self, Annotation};
use funge_core::{DialectChoice, Language, Source, Text};
use funge_dialect::TestCase;
use funge_lint::RuleSelection;

pub use config::{CONFIG_FILE, ConfigError, MAX_CONFIG_BYTES};
pub use discovery::{DiscoveryError, SkippedProgram, UnmatchedSection};
pub use entry::{ConfigEntry, apply_config_edits};
pub use environment::FileEnvironment;
pub use files::{check_link_target, read_file};
pub use funge_dialect::Screening;
pub use test_directory::TestDirectory;

use config::Config;

/// Caches each directory's configuration. Create a new `Project` to reload changed files.
#[derive(Default)]
pub struct Project {
    directories: Mutex<HashMap<PathBuf, Result<Arc<DirectoryInfo>, ConfigError>>>,
    /// Keyed by project root.
    loader_indexes: Mutex<HashMap<PathBuf, Arc<loaders::LoaderIndex>>>,
    /// Unsaved editor buffers that override the `funge.toml` at each canonical path.
    unsaved_configs: HashMap<PathBuf, String>,
}

struct DirectoryInfo {
    /// The canonical path.
    path: PathBuf,
    config: Option<Arc<Config>>,
    tests: Arc<OnceLock<TestDirectory>>,
}

/// A file's settings, from `funge.toml` and its extension. The default is for a file with no path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub dialect: DialectChoice,
    /// Whether the language comes from `funge.toml` rather than from the extension.
    pub is_language_configured: bool,
    pub rules: RuleSelection,
    /// The step limit of `funge test`.
    pub max_steps: Option<u64>,
    /// The suppressions and names that `funge.toml` assigns to the file's cells.
    pub annotations: Vec<Annotation>,
    /// The `funge.toml` that applies.
    pub config: Option<PathBuf>,
    /// The file's path, with its directory canonicalised.
    pub file: Option<PathBuf>,
    /// Whether an `exclude` pattern matches the file.
    pub is_excluded: bool,
    /// Whether the file has a program extension or matches an `include` pattern.
    pub is_program: bool,
    /// The tests in the file's directory, which is listed on first use.
    tests: Arc<OnceLock<TestDirectory>>,
}

impl Project {
    /// A project in which `unsaved_configs`, keyed by canonical path, override the files on disk.
    pub fn with_unsaved_configs(unsaved_configs: HashMap<PathBuf, String>) -> Self {
        Self { unsaved_configs, ..Self::default() }
    }

    /// The `funge.toml` that applies in the canonical `directory`.
    pub fn find_config(&self, directory: &Path) -> Option<PathBuf> {
        let mut candidates = directory.ancestors().map(|it| it.join(CONFIG_FILE));
        candidates.find(|it| it.symlink_metadata().is_ok() || self.unsaved_configs.contains_key(it))
    }

    /// The text of the `funge.toml` at the canonical `path`; `None` if there is none.
    pub fn read_config(&self, path: &Path) -> Result<Option<String>, ConfigError> {
        match self.unsaved_configs.get(path) {
            Some(text) => Ok(Some(text.clone())),
            None => path.symlink_metadata().is_ok().then(|| config::read_text(path)).transpose(),
        }
    }

    /// `file` need not exist.
    pub fn get_settings(&self, file: &Path) -> Result<Settings, ConfigError> {
        let is_program = Language::from_path(file).is_some();
        let by_extension = Language::from_explicit_path(file);
        let mut settings = Settings { is_program, ..Settings::default() };
        let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty());
        let directory = self.get_directory_info(parent.unwrap_or(Path::new(".")))?;
        let file = directory.path.join(file.file_name().unwrap_or_default());
        if let Some(config) = &directory.config {
            config.apply(&file, &mut settings);
        }
        settings.is_language_configured = settings.dialect.language.is_some();
        settings.dialect.language = settings.dialect.language.or(by_extension);
        settings.file = Some(file);
        settings.tests = directory.tests.clone();
        Ok(settings)
    }

    /// The configurations read so far, sorted by path.
    fn get_loaded_configs(&self) -> impl Iterator<Item = Arc<Config>> {
        let directories = self.directories.lock().unwrap_or_else(PoisonError::into_inner);
        let configs =
            directories.values().flatten().filter_map(|directory| directory.config.clone());
        configs
            .map(|config| (config.path.clone(), config))
            .collect::<BTreeMap<_, _>>()
            .into_values()
    }

    fn get_directory_info(&self, path: &Path) -> Result<Arc<DirectoryInfo>, ConfigError> {
        let directories = || self.directories.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = directories().get(path) {
            return cached.clone();
        }
        let canonical = path.canonicalize().or_else(|_| std::path::absolute(path));
        let directory = self.read_directory_info(canonical.unwrap_or_else(|_| path.to_owned()));
        directories().insert(path.to_owned(), directory.clone());
        directory
    }

    fn read_directory_info(&self, path: PathBuf) -> Result<Arc<DirectoryInfo>, ConfigError> {
        let nearest = self.find_config(&path);
        let config = match nearest.as_deref().and_then(|file| Some((file, file.parent()?))) {
            Some((file, config_directory)) if config_directory == path => {
                Some(Arc::new(Config::parse(file, &self.read_config(file)?.unwrap_or_default())?))
            }
            Some((_, config_directory)) => {
                self.get_directory_info(config_directory)?.config.clone()
            }
            None => None,
        };
        Ok(Arc::new(DirectoryInfo { path, config, tests: Arc::default() }))
    }
}

impl Settings {
    /// Creates a `Source` from `text`. The dialect precedence is `flags`, directives in `text`,
    /// then these settings. If none sets the language, it is inferred using the file's tests.
    pub fn create_source(&self, text: Text, flags: DialectChoice) -> Source {
        self.load_source(text, flags, Screening::Full)
    }

    /// Like [`Self::create_source`], but `screening` sets the step budget of anomaly detection.
    pub fn load_source(&self, text: Text, flags: DialectChoice, screening: Screening) -> Source {
        let explicit = flags.or(directives::parse_dialect(text.bytes()));
        let choice = explicit.or(self.dialect);
        if explicit.language.is_some() || self.is_language_configured {
            return Source::new(text, choice.to_dialect());
        }
        funge_lint::infer_source(text, choice, screening, self.rules, &self.annotations, || {
            self.load_tests()
        })
    }

    /// Like [`Self::load_tests`], without its limit on the number of tests.
    pub fn load_all_tests(&self) -> Vec<TestCase> {
        let load_cases =
            |file: &Path| Some(TestDirectory::read(file.parent()?).load_all_cases(file));
        self.file.as_deref().and_then(load_cases).unwrap_or_default()
    }

    /// The inputs and expected outputs beside the program.
    pub fn load_tests(&self) -> Vec<TestCase> {
        let Some((file, directory)) = self.file.as_deref().and_then(|it| Some((it, it.parent()?)))
        else {
            return Vec::new();
        };
        self.tests.get_or_init(|| TestDirectory::read(directory)).load_cases(file)
    }
}
