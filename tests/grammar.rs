//! Checks the editors' file types and VS Code's fallback grammars against `funge-core`'s tables.

use std::path::Path;

use funge_core::Language;
use funge_core::syntax::instruction::{INSTRUCTIONS, Kind};
use serde_json::{Value, json};

fn get_editors_directory() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/editors"))
}

/// Returns the scope that `kind`'s semantic token maps to, so that both highlighters agree.
fn get_scope(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "constant.numeric",
        Kind::Arithmetic | Kind::Stack => "keyword.operator",
        Kind::Direction => "storage.type",
        Kind::Branch | Kind::Flow => "keyword.control",
        Kind::String => "string.quoted",
        Kind::Storage => "entity.name.type",
        Kind::InputOutput | Kind::System => "entity.name.function",
    }
}

fn generate_grammar(id: &str, language: Language) -> Value {
    let create_rule =
        |scope: &str, pattern: &str| json!({ "name": format!("{scope}.{id}"), "match": pattern });
    let mut patterns =
        vec![create_rule("comment.line", r"\A#!/.*"), create_rule("string.quoted", r#""[^"]*""#)];
    if language.is_98() {
        patterns.push(create_rule("comment.block", ";[^;]*;"));
        patterns.push(create_rule("string.quoted", "'."));
        patterns.push(create_rule(get_scope(Kind::System), "[A-Z]"));
    }
    let instructions: Vec<_> = INSTRUCTIONS
        .iter()
        .filter(|it| it.is_available_in(language) && it.character != ' ')
        .collect();
    for group in instructions.chunk_by(|a, b| get_scope(a.kind) == get_scope(b.kind)) {
        let escaped = group.iter().map(|it| match it.character {
            special @ ('\\' | '[' | ']' | '^' | '-' | '&') => format!("\\{special}"),
            plain => plain.to_string(),
        });
        patterns.push(create_rule(
            get_scope(group[0].kind),
            &format!("[{}]", escaped.collect::<String>()),
        ));
    }
    let mut grammar = json!({ "scopeName": format!("source.{id}"), "patterns": patterns });
    grammar["comment"] = json!("Generated from the instruction table by tests/grammar.rs.");
    grammar
}

#[test]
fn fallback_grammars_are_up_to_date() {
    for (id, language) in [("befunge", Language::Befunge93), ("befunge98", Language::Trefunge)] {
        let path = get_editors_directory().join(format!("vscode/syntaxes/{id}.json"));
        let expected = generate_grammar(id, language);
        if std::env::var_os("FUNGE_BLESS").is_some() {
            std::fs::write(&path, format!("{expected:#}\n")).unwrap();
        }
        let actual: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert_eq!(actual, expected, "run `FUNGE_BLESS=1 cargo test --test grammar`");
    }
}

#[test]
fn editors_register_all_extensions() {
    for file in ["vscode/package.json", "nvim/lua/funge/filetype.lua", "helix/languages.toml"] {
        let text = std::fs::read_to_string(get_editors_directory().join(file)).unwrap();
        for (extension, _) in Language::EXTENSIONS {
            let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
            assert!(words.any(|word| word == *extension), "{file} lacks .{extension}");
        }
    }
}
