//! Seeded property tests of the commands that edit whole projects. `FUNGE_CASES` scales them.

use std::collections::BTreeMap;

use fastrand::Rng;
use funge_core::analysis::analyze;
use funge_core::analysis::program::MemoryObjectKind;
use funge_core::syntax::directives::{self, Annotation};
use funge_core::{Language, Source, Text};
use funge_dev::{generate, structured};
use tempfile::TempDir;

use crate::loaders::create_loader;
use crate::{create_directory, run_funge};

const PROGRAM_NAMES: [&str; 3] = ["a.bf", "b.b98", "lib/c.b98"];
/// Each template has a variable at (0, 2). `%` is a placeholder for a comment.
const TEMPLATES: [&str; 3] = [
    "&02p02g:*v  %\n@,+55.   <\nn\n\n  %\n",
    "&02p>02g:.1-:02p#v_@   %\n    ^            <  \n%\n",
    "v        %\n>&02p\"ko\",,02g v\n\n                 %\n@ .+1          <\n",
];
/// Latin-1 and Shift-JIS are not valid UTF-8.
const COMMENT_WORDS: [&[u8]; 4] = [b"words", "日本語".as_bytes(), b"caf\xe9", b"\x83\x65\x83\x5c"];
const COMMAND_COUNT: usize = 10;

fn get_case_count(default: u64) -> u64 {
    std::env::var("FUNGE_CASES").map_or(default, |count| count.parse().unwrap())
}

struct Program {
    name: &'static str,
    comments: Vec<Vec<u8>>,
    line_ending: &'static str,
}

fn create_program(name: &'static str, rng: &mut Rng) -> (Program, Vec<u8>) {
    let line_ending = rng.choice(["\n", "\r\n", "\r"]).unwrap();
    let template = rng.choice(TEMPLATES).unwrap().replace('\n', line_ending);
    let word = rng.choice(COMMENT_WORDS).unwrap();
    let comments = vec![[b"First ", word].concat(), [b"Second a ", word].concat()];
    let parts = Vec::from_iter(template.split('%').map(str::as_bytes));
    let text = [parts[0], &comments[0], parts[1], &comments[1], parts[2]].concat();
    let with_bom = str::from_utf8(&text).map(|text| format!("\u{feff}{text}"));
    let contents = match (with_bom, rng.u8(..4)) {
        (Ok(with_bom), 0) => with_bom.into_bytes(),
        (Ok(with_bom), 1) => with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (Ok(with_bom), 2) => with_bom.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text,
    };
    (Program { name, comments, line_ending }, contents)
}

fn create_command(name: &str, rng: &mut Rng) -> String {
    let (x, y) = (rng.u8(..12), rng.u8(..4));
    let block = format!("{x},{y},{},{}", rng.u8(1..24), rng.u8(1..3));
    let action = match rng.u8(..15) {
        0 => return "fmt".to_owned(),
        1 => return "check --fix --hints".to_owned(),
        2 => return "check --add-allows --hints".to_owned(),
        3 => format!("insert-row {y}"),
        4 => format!("insert-column {x}"),
        5 => format!("delete-row {y}"),
        6 => format!("delete-column {}", x + 8),
        7 => format!("make-room {x},{y} 3"),
        8 | 9 => format!("move 0,2 {x},{}", y + 2),
        10 => format!("move {block} {x},{}", y + 5),
        11 => format!("mirror {block}"),
        12 => format!("rotate {block}"),
        13 => format!("rename 0,2 name{x}"),
        _ => "shrink".to_owned(),
    };
    format!("refactor {name} {action}")
}

fn read_all_files(directory: &TempDir) -> BTreeMap<String, Vec<u8>> {
    let entries =
        ["", "lib"].into_iter().flat_map(|it| directory.path().join(it).read_dir().unwrap());
    let paths = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let get_name = |path: &std::path::Path| {
        path.strip_prefix(directory).unwrap().to_string_lossy().replace('\\', "/")
    };
    paths.map(|path| (get_name(&path), std::fs::read(path).unwrap())).collect()
}

/// Asserts that the entry for `name` in `config` retains its comment and refers to a variable.
fn assert_name_is_preserved(name: &str, source: Source, config: &str) {
    let line = config.lines().find(|line| line.ends_with(&format!("# about {name}"))).unwrap();
    let annotation = Annotation::parse_name(line.split('"').nth(1).unwrap()).unwrap();
    assert_eq!(directives::parse_annotations(source.bytes()), []);
    let analysis = analyze(source, &Default::default());
    let object = analysis.program().find_object_at(annotation.region().min);
    assert_eq!(object.map(|it| it.kind), Some(MemoryObjectKind::Variable), "{config}");
}

/// Returns the number of commands that changed a file.
fn check_project(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let (mut programs, contents): (Vec<_>, Vec<_>) =
        PROGRAM_NAMES.map(|name| create_program(name, &mut rng)).into_iter().unzip();
    let tables = PROGRAM_NAMES
        .map(|name| format!("[programs.'{name}']\nnames = [\n  \"0,2 n\", # about {name}\n]\n"));
    let config = format!("# heading\n{}", tables.concat());
    let loader = create_loader(if rng.bool() { "lib/c.b98" } else { "funge.toml.bak" });
    let mut files = Vec::from_iter(PROGRAM_NAMES.into_iter().zip(contents.iter().map(|it| &**it)));
    files.extend([("funge.toml", config.as_bytes()), ("main.b98", &loader)]);
    let is_library_loaded = loader == create_loader("lib/c.b98");
    let directory = create_directory(&files);
    let run_program = |name| {
        let (status, output, _) = run_funge(&directory, &["run", name], b"4\n");
        (status, output)
    };
    let expected_runs = PROGRAM_NAMES.map(run_program);

    let mut change_count = 0;
    for _ in 0..COMMAND_COUNT {
        let index = rng.usize(..programs.len());
        let (command, before) =
            (create_command(programs[index].name, &mut rng), read_all_files(&directory));
        let status = run_funge(&directory, &Vec::from_iter(command.split(' ')), b"").0;
        let (after, context) = (read_all_files(&directory), format!("seed {seed}: {command}"));
        assert!(before.keys().eq(after.keys()), "{context}");
        assert!(
            status == 0 || status == 1 && (before == after || command.starts_with("check")),
            "{context}"
        );
        assert!(!is_library_loaded || before["lib/c.b98"] == after["lib/c.b98"], "{context}");
        change_count += usize::from(before != after);
        if command.ends_with("shrink") && status == 0 {
            programs[index].comments.clear();
        }
        let config = String::from_utf8(after["funge.toml"].clone()).unwrap();
        assert!(config.starts_with("# heading\n"), "{context}");
        for (Program { name, comments, line_ending }, expected_run) in
            programs.iter().zip(&expected_runs)
        {
            let (old, new) = (&before[*name], &after[*name]);
            let text = Text::decode(new).unwrap();
            let context = format!("{context}\n{}\n{}", old.escape_ascii(), new.escape_ascii());
            let has_comment = |it: &Vec<u8>| text.bytes().windows(it.len()).any(|part| part == it);
            assert!(comments.iter().all(has_comment), "{context}");
            let lines = String::from_utf8_lossy(text.bytes()).replace(line_ending, "");
            assert!(!lines.contains(['\r', '\n']), "{context}");
            assert!(command == "fmt" || old[0].is_ascii() || old[..2] == new[..2], "{context}");
            if old != new {
                assert_eq!(&run_program(name), expected_run, "{context}");
                let language = Language::from_path(name.as_ref()).unwrap();
                assert_name_is_preserved(name, Source::new(text, language), &config);
            }
        }
    }
    change_count
}

#[test]
fn edits_preserve_behaviour_comments_names_encodings_and_loaded_files() {
    let case_count = get_case_count(20);
    let change_count: usize = (0..case_count).map(check_project).sum();
    assert!(change_count as u64 > 2 * case_count, "only {change_count} commands changed a file");
}

#[test]
fn check_passes_after_add_allows() {
    let programs = (0..get_case_count(120)).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let source = if seed % 4 == 0 {
            structured::generate_program(rng)
        } else {
            generate::generate_program(rng)
        };
        let extension = if source.dialect().language.is_98() { "b98" } else { "bf" };
        (format!("{seed}.{extension}"), source.bytes().to_vec())
    });
    let moved_finding = ("moved.b98".to_owned(), b"&    #v_v\n@,,\"hi\"0<\n@       <\n".to_vec());
    let programs = Vec::from_iter(programs.chain([moved_finding]));
    for rules in ["--select=default", "--select=all"] {
        let directory = create_directory(&Vec::from_iter(
            programs.iter().map(|(name, text)| (&**name, &**text)),
        ));
        let (status, output, stderr) =
            run_funge(&directory, &["check", "--add-allows", rules], b"");
        assert_eq!(status, 0, "{output}{stderr}");
        let config = String::from_utf8(crate::read_file(&directory, "funge.toml")).unwrap();
        let suppression_count = config.lines().filter(|line| line.starts_with("    \"")).count();
        assert!(
            stderr.contains(&format!("added {suppression_count} suppressions")),
            "{suppression_count}: {stderr}"
        );
    }
}
