//! Checks the manual against the binary: its commands run, and its links resolve.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read_pages() -> Vec<(PathBuf, String)> {
    let docs =
        std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([Path::new(ROOT).join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn iter_code_blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced_blocks = page.split("```").skip(1).step_by(2);
    fenced_blocks.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Creates a temporary directory with a copy of `examples/`.
fn create_examples_directory() -> TempDir {
    let directory = TempDir::new().unwrap();
    let mut copy_command = Command::new("cp");
    copy_command.arg("-R").arg(Path::new(ROOT).join("examples")).arg(directory.path());
    assert!(copy_command.status().unwrap().success());
    directory
}

fn run_shell(command: &str) -> Output {
    run_shell_in(&create_examples_directory(), command)
}

fn run_shell_in(directory: &TempDir, command: &str) -> Output {
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_funge")).parent().unwrap();
    Command::new("sh")
        .args(["-c", &format!("exec 2>&1 && {command}")])
        .env("PATH", format!("{}:{}", binary_directory.display(), std::env::var("PATH").unwrap()))
        .env("HOME", directory.path())
        .env("NO_COLOR", "1")
        .current_dir(directory.path())
        .stdin(Stdio::null())
        .output()
        .unwrap()
}

#[test]
fn documented_commands_run() {
    let mut command_count = 0;
    for (path, page) in read_pages() {
        let commands = iter_code_blocks(&page, "sh").flat_map(str::lines);
        let commands =
            commands.filter(|line| line.starts_with("funge ") || line.contains("| funge "));
        // The terminal debugger needs a TTY, so .ci/debugger tests it.
        for command in commands.filter(|line| !line.contains("funge debug")) {
            let output = run_shell(command);
            let actual = String::from_utf8_lossy(&output.stdout);
            assert!(matches!(output.status.code(), Some(0 | 1)), "{path:?}: {command}\n{actual}");
            command_count += 1;
        }
    }
    assert!(command_count >= 10, "only {command_count} commands were found");
}

/// Returns `page` with the current output in each `console` block. If the page has `file=` blocks,
/// its commands share one initially empty directory.
fn replay_transcripts(page: &str) -> String {
    const FILE_BLOCK_PREFIX: &str = "befunge file=";
    let shared_directory =
        page.contains(&format!("```{FILE_BLOCK_PREFIX}")).then(|| TempDir::new().unwrap());
    let replay_command = |command: &str| {
        let output = shared_directory
            .as_ref()
            .map_or_else(|| run_shell(command), |it| run_shell_in(it, command));
        let actual = String::from_utf8(output.stdout).unwrap();
        let lines = actual.trim_end().lines().map(|line| line.trim_end().to_owned() + "\n");
        format!("$ {command}\n{}", String::from_iter(lines))
    };
    let parts = page.split("```").map(|part| {
        if let Some((name, text)) =
            part.strip_prefix(FILE_BLOCK_PREFIX).and_then(|it| it.split_once('\n'))
        {
            std::fs::write(shared_directory.as_ref().unwrap().path().join(name), text).unwrap();
        }
        let Some(transcript) = part.strip_prefix("console\n") else { return part.to_owned() };
        let commands = transcript.lines().filter_map(|line| line.strip_prefix("$ "));
        format!("console\n{}", String::from_iter(commands.map(replay_command)))
    });
    Vec::from_iter(parts).join("```")
}

#[test]
fn transcripts_match_actual_output() {
    let pages = read_pages();
    for (path, page) in &pages {
        let replayed = replay_transcripts(page);
        if std::env::var_os("FUNGE_BLESS").is_some() && replayed != *page {
            std::fs::write(path, replayed).unwrap();
            continue;
        }
        for (actual, expected) in
            iter_code_blocks(&replayed, "console").zip(iter_code_blocks(page, "console"))
        {
            let trim_lines =
                |text: &str| Vec::from_iter(text.lines().map(|it| it.trim_end().to_owned()));
            assert_eq!(
                trim_lines(actual),
                trim_lines(expected),
                "{path:?}: FUNGE_BLESS=1 updates it"
            );
        }
    }
    assert!(pages.iter().flat_map(|(_, page)| iter_code_blocks(page, "console")).count() >= 10);
}

#[test]
fn relative_links_resolve() {
    for (path, page) in read_pages() {
        let prose: String = page.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains([':', ' '])) {
            assert!(path.parent().unwrap().join(target).exists(), "{path:?} links to {target}");
        }
    }
}

#[test]
fn completions_and_man_pages_cover_commands() {
    for (command, expected) in [
        ("funge completions bash", "--strip-dead"),
        ("funge completions bash", "93 93-wide 98"),
        ("funge completions fish", "value-truncated"),
        ("funge completions zsh", "run:Run a program"),
        ("funge man", ".TH funge 1"),
        ("funge man pages && cat pages/funge-check.1", "fail\\-on"),
    ] {
        let output = run_shell(command);
        assert!(output.status.success(), "{command}");
        assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{command}");
    }
}

#[test]
fn command_help_has_description_and_examples() {
    let get_help = |command: &str| String::from_utf8(run_shell(command).stdout).unwrap();
    let overview = get_help("funge --help");
    let command_lines = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<_> = command_lines.map_while(|line| line.trim().split_once(' ')).collect();
    assert!(commands.len() > 10, "{overview}");
    for (name, description) in commands.into_iter().filter(|&(name, _)| name != "help") {
        let command_help = get_help(&format!("funge {name} --help"));
        assert!(
            command_help.starts_with(description.trim()) && command_help.contains("\nExamples:\n"),
            "{command_help}"
        );
    }
}
