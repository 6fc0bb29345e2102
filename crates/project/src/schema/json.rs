//! Generates `funge.schema.json` in a test, so that `schemars` is only a dev-dependency.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::*;

macro_rules! schemas {
    ($($name:ident $schema:tt)+) => {$(
        impl JsonSchema for Parsed<$name> {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )+};
}

schemas! {
    Language { "anyOf": [{ "enum": Language::NAMES }, { "enum": [93, 98] }] }
    CellType { "enum": CellType::NAMES }
    WordType { "enum": WordType::NAMES }
    DivZero { "enum": DivZero::NAMES }
    NumberLineEnd { "enum": NumberLineEnd::NAMES }
    Playfield { "type": "string", "pattern": "^[1-9][0-9]*[xX][1-9][0-9]*$" }
    AllowAt { "type": "string", "pattern": "^ *-?[0-9]+( *, *-?[0-9]+){1,5} +[a-z0-9-]+ *$" }
    Name { "type": "string", "pattern": "^ *-?[0-9]+( *, *-?[0-9]+){1,2} +[A-Za-z_][A-Za-z0-9_]* *$" }
    Selector { "enum": Selector::iter_all().map(Selector::name).collect::<Vec<_>>() }
}

#[test]
fn schema_file_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../funge.schema.json");
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Root>();
    if std::env::var_os("FUNGE_BLESS").is_some() {
        std::fs::write(path, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
    }
    let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(schema == saved, "run `FUNGE_BLESS=1 cargo test -p funge-project`");
}
