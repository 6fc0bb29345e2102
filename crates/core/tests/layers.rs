//! Syntax, VM and analysis depend on each other in one direction only.

use std::fs;
use std::path::{Path, PathBuf};

fn list_source_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { list_source_files(&path) } else { vec![path] })
        .collect()
}

#[test]
fn layers_do_not_reference_higher_layers() {
    let forbidden_by_layer: [(&str, &[&str]); 2] =
        [("syntax", &["vm::", "Vm", "analysis::"]), ("vm", &["analysis::"])];
    for (layer, forbidden) in forbidden_by_layer {
        for file in
            list_source_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer))
        {
            let text = fs::read_to_string(&file).unwrap();
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                assert!(!forbidden.iter().any(|name| line.contains(name)), "{file:?}: {line}");
            }
        }
    }
}
