use std::path::Path;

use funge_core::DialectChoice;
use funge_core::syntax::dialect::CellType;
use funge_core::syntax::directives::Annotation;
use funge_core::{Dialect, Language, Text, Vector};
use funge_lint::ConfigEdit;
use funge_lint::Rule;
use funge_lint::RuleSelection;
use funge_lint::Selector;
use funge_project::{ConfigEntry, MAX_CONFIG_BYTES, Project, apply_config_edits};
use tempfile::TempDir;

fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

fn resolve_dialect(file: &Path, text: &str, flag: Option<Language>) -> Dialect {
    let flags = DialectChoice { language: flag, ..DialectChoice::default() };
    Project::default()
        .get_settings(file)
        .unwrap()
        .create_source(Text::decode(text).unwrap(), flags)
        .dialect()
}

fn apply_edit(entry: &ConfigEntry, toml: &str, edit: ConfigEdit) -> String {
    apply_config_edits(&entry.path, toml, &[(entry, &edit)]).unwrap()
}

#[test]
fn dialect_precedence_is_flag_directive_config_extension() {
    let root = create_directory(&[("set/funge.toml", "dialect = '93-wide'\ncell = 'u8'")]);
    let (unconfigured, configured) = (root.path().join("a.T98"), root.path().join("set/a.T98"));
    assert_eq!(resolve_dialect(&unconfigured, "@", None), Language::Trefunge.into());
    let with_u8 = |language: Language| Dialect { cell: CellType::U8, ..language.into() };
    assert_eq!(resolve_dialect(&configured, "@", None), with_u8(Language::Befunge93Wide));
    assert_eq!(
        resolve_dialect(&configured, "@ funge: dialect=98", None),
        with_u8(Language::Befunge98)
    );
    let flag = Some(Language::Unefunge);
    assert_eq!(
        resolve_dialect(&configured, "@ funge: dialect=98", flag),
        with_u8(Language::Unefunge)
    );
}

#[test]
fn uses_nearest_config_and_last_matching_override() {
    let sections = "[[overrides]]\nfiles = ['old/']\ndialect = 98\n\
                    [[overrides]]\nfiles = ['./old/wide*']\ndialect = '93-wide'";
    let root =
        create_directory(&[("funge.toml", sections), ("old/own/funge.toml", ""), ("new/a.bf", "")]);
    let get_language = |name| resolve_dialect(&root.path().join(name), "", None).language;
    assert_eq!(get_language("old/deep/a.bf"), Language::Befunge98);
    assert_eq!(get_language("old/wide.bf"), Language::Befunge93Wide);
    assert_eq!(get_language("old/own/a.bf"), Language::Befunge93);
    assert_eq!(get_language("old/own/../../new/a.bf"), Language::Befunge93);
}

#[test]
fn invalid_config_error_spans_the_invalid_text() {
    for (text, invalid_text, reason) in [
        ("dialekt = '98'", "dialekt", "unknown field"),
        ("allow-exec = true", "allow-exec", "unknown field"),
        ("[[overrides]]\nfiles = []\nexclude = []", "exclude", "unknown field"),
        ("dialect = '99'", "'99'", "one of 93"),
        ("ignore = ['no-exit', 'dead-cell']", "'dead-cell'", "did you mean `dead-cells`"),
        ("programs.a.allow-at = ['1,2 dead-cell']", "'1,2 dead-cell'", "did you mean"),
        ("programs.a.names = ['1 total']", "'1 total'", "expected a cell"),
        ("exclude = ['[a']", "'[a'", "unclosed"),
    ] {
        let root = create_directory(&[("funge.toml", text)]);
        let error = Project::default().get_settings(&root.path().join("a.bf")).unwrap_err();
        let span = miette::Diagnostic::labels(&error).unwrap().next().unwrap();
        assert_eq!(&text[span.offset()..][..span.len()], invalid_text);
        assert!(error.reason.contains(reason), "{error}");
    }
}

#[test]
fn invalid_config_error_replaces_control_characters() {
    let root = create_directory(&[("funge.toml", "a\r\u{1b}[2J\r\nb")]);
    let error = Project::default().get_settings(&root.path().join("a.bf")).unwrap_err();
    let text = miette::Diagnostic::source_code(&error).unwrap();
    assert_eq!(text.read_span(&(0, 9).into(), 0, 0).unwrap().data(), b"a??[2J\r\nb");
}

#[test]
fn generated_override_matches_only_its_file() {
    let root = create_directory(&[("sub/a.bf", "")]);
    let file = root.path().join("sub/[a] 'b'.bf");
    std::fs::write(root.path().join("funge.toml"), "").unwrap();
    let settings = Project::default().get_settings(&file).unwrap();
    let entry = settings.get_config_entry().unwrap();
    std::fs::write(
        &entry.path,
        apply_edit(&entry, "", ConfigEdit::SetLanguage(Language::Befunge98)),
    )
    .unwrap();
    assert_eq!(resolve_dialect(&file, "", None).language, Language::Befunge98);
    assert_eq!(
        resolve_dialect(&root.path().join("sub/a 'b'.bf"), "", None).language,
        Language::Befunge93
    );
}

#[test]
fn adds_setting_once_to_table_or_inline_overrides() {
    let root = create_directory(&[]);
    let entry = Project::default()
        .get_settings(&root.path().join("a.bf"))
        .unwrap()
        .get_config_entry()
        .unwrap();
    let apply = |toml: &str, edit| apply_edit(&entry, toml, edit);
    let edited = apply("cell = 'u8' # bytes\r\n", ConfigEdit::IgnoreRule(Rule::NoExit));
    assert_eq!(apply(&edited, ConfigEdit::IgnoreRule(Rule::NoExit)), edited);
    let expected = "cell = 'u8' # bytes\n\n[[overrides]]\nfiles = [\"/a.bf\"]\n\
                    ignore = [\"no-exit\", \"dead-cells\"]\n";
    assert_eq!(
        apply(&edited, ConfigEdit::IgnoreRule(Rule::DeadCells)),
        expected.replace('\n', "\r\n")
    );

    let inline = apply(
        "overrides = [{ files = ['*.bf'], dialect = 93 }]",
        ConfigEdit::SetLanguage(Language::Befunge98),
    );
    std::fs::write(&entry.path, inline).unwrap();
    assert_eq!(resolve_dialect(&root.path().join("a.bf"), "", None).language, Language::Befunge98);
}

#[test]
fn adds_moves_and_reloads_annotations() {
    let root = create_directory(&[("funge.toml", ""), ("sub/a.bf", "")]);
    let load_settings = || Project::default().get_settings(&root.path().join("sub/a.bf")).unwrap();
    let entry = load_settings().get_config_entry().unwrap();
    let parse_name = |text| Annotation::parse_name(text).unwrap();
    let suppression = Annotation::parse_suppression("1,1,3,2 no-exit").unwrap();
    let toml = "[programs.'./sub/a.bf']\nnames = [\n    '2,0 sum', # so far\n]\n";
    let added = [parse_name("2,0 total"), parse_name("3,0 count"), suppression];
    let add = |toml: &str| apply_edit(&entry, toml, ConfigEdit::AddAnnotations(added.to_vec()));
    let toml = add(toml);
    assert_eq!(add(&toml), toml);
    std::fs::write(&entry.path, &toml).unwrap();
    let move_down =
        |old: Annotation| (old.clone(), old.relocate(|cell| Some(cell + Vector::SOUTH)));
    let moves = ConfigEdit::ReplaceAnnotations(
        load_settings().annotations.into_iter().map(move_down).collect(),
    );
    let toml = apply_edit(&entry, &toml, moves.clone());
    let stale_error = apply_config_edits(&entry.path, &toml, &[(&entry, &moves)]).unwrap_err();
    assert!(stale_error.reason.contains("changed during the edit"), "{stale_error}");
    let expected = r#"[programs.'./sub/a.bf']
names = [
    "2,1 total", # so far
    "3,1 count",
]
allow-at = [
    "1,2,3,2 no-exit",
]
"#;
    assert_eq!(toml, expected);
    let commented = add("#:schema s.json");
    assert!(commented.starts_with("#:schema s.json\n\n[programs.\"sub/a.bf\"]\n"), "{commented}");
    std::fs::write(&entry.path, toml).unwrap();
    assert_eq!(load_settings().annotations.len(), 3);
    for initial_toml in
        ["", "programs = {}", "programs.'b.bf'.names = []", "[programs]\n'sub/a.bf' = {}"]
    {
        std::fs::write(&entry.path, add(initial_toml)).unwrap();
        assert_eq!(load_settings().annotations.len(), 3, "{initial_toml}");
    }
}

#[test]
fn removing_annotation_preserves_comments() {
    let root = create_directory(&[]);
    let entry = Project::default()
        .get_settings(&root.path().join("a.bf"))
        .unwrap()
        .get_config_entry()
        .unwrap();
    for (original, expected) in [
        ("['0,0 a', '1,0 b', '2,0 c']", "['0,0 a', '2,0 c']"),
        ("['0,0 a', '1,0 b']", "['0,0 a']"),
        (
            "[\n  '0,0 a', # A\n  '1,0 b',\n  '2,0 c', # C\n]",
            "[\n  '0,0 a', # A\n  '2,0 c', # C\n]",
        ),
        ("[\n  '0,0 a', # A\n  '1,0 b' # B\n]", "[\n  '0,0 a', # A\n  # '1,0 b', # B\n]"),
        ("[\n  # B\n  '1,0 b',\n  '2,0 c',\n]", "[\n  # B\n  # '1,0 b',\n  '2,0 c',\n]"),
        ("[ # all\n  '1,0 b',\n]", "[ # all\n]"),
        ("['0,0 a', # A\n  '1,0 b']", "['0,0 a', # A\n  ]"),
    ] {
        let toml = format!("[programs.'a.bf']\nnames = {original}\n");
        std::fs::write(&entry.path, &toml).unwrap();
        let names = Project::default().get_settings(&root.path().join("a.bf")).unwrap().annotations;
        let replacements =
            names.into_iter().map(|it| (it.clone(), (it.format_value() != "1,0 b").then_some(it)));
        let edited =
            apply_edit(&entry, &toml, ConfigEdit::ReplaceAnnotations(replacements.collect()));
        assert_eq!(edited, format!("[programs.'a.bf']\nnames = {expected}\n"));
    }
}

#[test]
fn finds_unmatched_sections() {
    let toml = "[[overrides]]\nfiles = ['built/']\n[[overrides]]\nfiles = ['old/']\n\
                [programs.'a.bf']\n[programs.'gone.bf']";
    let root = create_directory(&[
        ("funge.toml", toml),
        (".gitignore", "built"),
        ("built/b.txt", ""),
        ("a.bf", ""),
    ]);
    let project = Project::default();
    assert_eq!(project.find_programs(root.path()).count(), 1);
    let sections: Vec<_> =
        project.find_unmatched_sections().into_iter().map(|it| it.section).collect();
    assert_eq!(sections, [r#"[[overrides]] with files = ["old/"]"#, r#"[programs."gone.bf"]"#]);
}

#[test]
fn discovery_is_sorted_and_applies_all_patterns() {
    let files = ["z.bf", "a/b.B98", "a/c.txt", "a/d.md", "built/e.bf", "vendor/f.bf", ".g/h.bf"];
    let mut files = files.map(|name| (name, "@")).to_vec();
    files
        .extend([(".gitignore", "built"), ("funge.toml", "include=['*.txt']\nexclude=['vendor']")]);
    let root = create_directory(&files);
    #[cfg(unix)]
    std::os::unix::fs::symlink(root.path(), root.path().join("a/loop")).unwrap();
    let programs: Vec<_> =
        Project::default().find_programs(root.path()).map(Result::unwrap).collect();
    assert_eq!(programs, ["a/b.B98", "a/c.txt", "z.bf"].map(|name| root.path().join(name)));
}

#[test]
fn higher_precedence_reenables_rule_by_name_but_not_by_group() {
    let dead_cells = Selector::Rule(Rule::DeadCells);
    let mut choice = RuleSelection::default();
    choice.apply_layer(None, &[], &[dead_cells]);
    choice.apply_layer(None, &[Selector::Hints], &[]);
    assert!(!choice.to_rule_set(true).contains(Rule::DeadCells));
    choice.apply_layer(Some(&[dead_cells]), &[], &[]);
    assert_eq!(choice.to_rule_set(false).iter().collect::<Vec<_>>(), [Rule::DeadCells]);
}

#[test]
fn oversized_ignore_file_fails_only_its_directory() {
    let oversized = "#".repeat(MAX_CONFIG_BYTES as usize + 1);
    let root = create_directory(&[("a/.ignore", &oversized), ("a/b/c.bf", "@"), ("d.bf", "@")]);
    let search = |start| -> Vec<_> {
        let project = Project::default();
        let programs = project.find_programs(&root.path().join(start));
        programs.map(|it| it.map_err(|error| error.to_string().ends_with("than 1 MiB"))).collect()
    };
    assert_eq!(search(""), [Ok(root.path().join("d.bf")), Err(true)]);
    assert_eq!(search("a/b"), [Err(true)]);
}
