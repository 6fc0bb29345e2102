//! `funge check --watch`.

use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use funge_project::{CONFIG_FILE, TestDirectory};
use miette::{IntoDiagnostic, WrapErr};
use notify_debouncer_mini::notify::{self, EventKindMask, RecommendedWatcher, RecursiveMode};
use notify_debouncer_mini::{Config, DebounceEventResult, DebouncedEventBatch, new_debouncer_opt};

use super::{Args, check_files};
use crate::input::SourceLoader;
use crate::status;
use crate::terminal::{self, format_path};

/// An editor saves a file with several writes. The save is complete after this long without events.
const DEBOUNCE_TIMEOUT: Duration = Duration::from_millis(25);
/// The debouncer handles each file independently. Events less than this interval apart, as in a Git
/// checkout, trigger a single check.
const MAX_BURST_INTERVAL: Duration = Duration::from_millis(125);
/// The maximum delay of a check while events keep arriving.
const MAX_BURST_DURATION: Duration = Duration::from_secs(5);

pub fn run(args: &Args) -> miette::Result<u8> {
    let (sender, batches) = mpsc::channel();
    let events = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let config = Config::default().with_timeout(DEBOUNCE_TIMEOUT);
    let config = config.with_notify_config(events.with_follow_symlinks(false));
    let debouncer = new_debouncer_opt::<_, RecommendedWatcher>(config, sender);
    let mut debouncer = debouncer.into_diagnostic().wrap_err("cannot watch for changes")?;
    let watcher = debouncer.watcher();
    let default_paths = [PathBuf::from(".")];
    let mut argument_paths = HashSet::new();
    let mut directories = Vec::new();
    for path in if args.paths.is_empty() { &default_paths[..] } else { &args.paths } {
        let canonical = path.canonicalize().into_diagnostic();
        let canonical =
            canonical.wrap_err_with(|| format!("cannot watch {}", format_path(path)))?;
        // A save often replaces the file, so its parent directory is watched instead.
        let mut ancestors = canonical.ancestors().skip(1);
        let parent = ancestors.clone().next().filter(|_| !canonical.is_dir());
        let config_directory = ancestors.find(|directory| directory.join(CONFIG_FILE).exists());
        for directory in parent.into_iter().chain(config_directory) {
            watcher.watch(directory, RecursiveMode::NonRecursive).into_diagnostic()?;
        }
        directories.extend(canonical.is_dir().then(|| canonical.clone()));
        argument_paths.insert(canonical);
    }
    // Registered last, so that a non-recursive watch of the same directory does not replace them.
    for directory in directories {
        watcher.watch(&directory, RecursiveMode::Recursive).into_diagnostic()?;
    }
    loop {
        if std::io::stdout().is_terminal() {
            _ = write!(anstream::stdout(), "\x1b[2J\x1b[H");
        }
        let loader = SourceLoader::new(&args.dialect);
        let discovery = loader.find_programs(&args.paths);
        // A moved directory no longer exists, so it is matched as an ancestor of a program.
        let programs = Vec::from_iter(
            discovery.files.iter().filter_map(|file| loader.get_settings(file).ok()?.file),
        );
        let mut known_paths = argument_paths.clone();
        known_paths.extend(programs.iter().flat_map(|file| file.ancestors().map(Path::to_owned)));
        if !terminal::check_stdout_open(check_files(args, &loader, &discovery).1)? {
            return Ok(status::SUCCESS);
        }
        _ = writeln!(std::io::stderr(), "Watching for changes. Ctrl-C stops.");
        wait_for_burst(&batches, |path| {
            known_paths.contains(path)
                || programs.iter().any(|program| TestDirectory::is_test_file(path, program))
                || affects_findings(path, &loader)
        });
    }
}

fn wait_for_burst(batches: &Receiver<DebounceEventResult>, is_relevant: impl Fn(&Path) -> bool) {
    let is_relevant_batch = |batch: &DebounceEventResult| match batch {
        Ok(DebouncedEventBatch::Events(events)) => events.iter().any(|it| is_relevant(&it.path)),
        Ok(_) => true,
        Err(_) => false,
    };
    batches.iter().find(is_relevant_batch);
    let first_event_time = Instant::now();
    let mut last_event_time = first_event_time;
    while first_event_time.elapsed() < MAX_BURST_DURATION
        && let Some(timeout) = MAX_BURST_INTERVAL.checked_sub(last_event_time.elapsed())
        && let Ok(batch) = batches.recv_timeout(timeout)
    {
        if is_relevant_batch(&batch) {
            last_event_time = Instant::now();
        }
    }
}

/// Other files are ignored, because the findings may be redirected to one of them.
fn affects_findings(path: &Path, loader: &SourceLoader) -> bool {
    let is_in_git = path.components().any(|component| component.as_os_str() == ".git");
    !is_in_git
        && (path.is_dir()
            || [CONFIG_FILE, ".gitignore", ".ignore"].iter().any(|name| path.ends_with(name))
            || loader.get_settings(path).is_ok_and(|settings| settings.is_program))
}
