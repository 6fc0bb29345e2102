//! Prepares the copy of a program that every command runs.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Copies `program` into `directory` without its byte-order mark. A peer that executes the mark may
/// never terminate, which would be recorded as a timeout.
pub fn copy_without_bom(program: &Path, directory: &Path) -> io::Result<PathBuf> {
    let (mut reader, bom) = (BufReader::new(File::open(program)?), "\u{feff}".as_bytes());
    if reader.fill_buf()?.starts_with(bom) {
        reader.consume(bom.len());
    }
    let copy_path = directory.join(program.file_name().unwrap_or_default());
    io::copy(&mut reader, &mut File::create(&copy_path)?)?;
    Ok(copy_path)
}

#[test]
fn strips_only_leading_bom() {
    let [source_directory, directory] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let program = source_directory.path().join("a.bf");
    for (text, expected) in [("\u{feff}1.@", "1.@"), ("1.@\u{feff}", "1.@\u{feff}"), ("", "")] {
        std::fs::write(&program, text).unwrap();
        let copy_path = copy_without_bom(&program, directory.path()).unwrap();
        assert_eq!(std::fs::read_to_string(copy_path).unwrap(), expected);
    }
}
