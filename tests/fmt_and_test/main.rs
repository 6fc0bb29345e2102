//! Tests of the commands that write files, and of the programs in `examples/`.

mod concurrency;
mod examples;
mod fmt;
#[cfg(unix)]
mod links;
mod loaders;
mod projects;
mod repair;
#[cfg(unix)]
mod special_files;
mod test;
mod user_text;

use std::fs;
use std::process::Output;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

fn create_directory(files: &[(&str, &[u8])]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    directory
}

/// Returns the exit status, standard output and standard error.
fn run_funge(directory: &TempDir, arguments: &[&str], stdin: &[u8]) -> (i32, String, String) {
    let mut command = cargo_bin_cmd!("funge");
    command.current_dir(directory).env("NO_COLOR", "1").args(arguments).write_stdin(stdin);
    command.timeout(std::time::Duration::from_secs(120));
    let Output { status, stdout, stderr } = command.output().unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    (status.code().unwrap(), decode(stdout), decode(stderr))
}

fn read_file(directory: &TempDir, name: &str) -> Vec<u8> {
    fs::read(directory.path().join(name)).unwrap()
}
