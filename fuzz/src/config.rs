//! Any `funge.toml` yields settings or a renderable error, and no directive spans lines.

use funge_core::DialectChoice;
use funge_core::Language;
use funge_core::syntax::directives;
use funge_lint::ConfigEdit;
use funge_project::{CONFIG_FILE, ConfigError, Project, Settings, apply_config_edits};
use miette::{GraphicalReportHandler, GraphicalTheme};

use crate::case::{Case, decode_text};
use crate::directory::TestDirectory;

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    check_directives(case.file);
    let directory = TestDirectory::new(case.file);
    let parts = String::from_utf8_lossy(case.payload).replace(['\0', ':', '\\'], "");
    let parts = parts.split('/').filter(|part| !part.trim_matches('.').is_empty());
    let name = parts.map(|part| format!("{part}/")).collect::<String>() + "main.bf";
    let load_settings = || Project::default().get_settings(&directory.get_path(&name));
    match load_settings() {
        Err(error) => check_error(&error),
        // The quick fix's configuration edit must take effect.
        Ok(settings) if funge_fmt::check_decoding(case.file).is_ok() => {
            let Some(entry) = settings.get_config_entry() else { return };
            let edited = Project::default().read_config(&entry.path).and_then(|toml| {
                let edit = ConfigEdit::SetLanguage(Language::Trefunge);
                apply_config_edits(&entry.path, &toml.unwrap_or_default(), &[(&entry, &edit)])
            });
            let new_config = edited.expect("a valid configuration is editable");
            directory.write(CONFIG_FILE, new_config.as_bytes());
            let language = load_settings().map(|settings| settings.dialect.language);
            assert!(matches!(language, Ok(Some(Language::Trefunge))), "{language:?}\n{new_config}");
        }
        Ok(_) => {}
    }
}

fn check_error(error: &ConfigError) {
    let mut rendered = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor());
    handler.render_report(&mut rendered, error).expect("rendering to a String cannot fail");
    let is_unescaped = |character: char| character.is_control() && character != '\n';
    assert!(!rendered.contains(is_unescaped), "control character in {rendered:?}");
}

fn check_directives(bytes: &[u8]) {
    let mut end = 0;
    for directive in directives::parse_all(bytes) {
        assert!(end <= directive.range.start, "{directive:?} overlaps another");
        end = directive.range.end;
        assert!(!bytes[directive.range.clone()].iter().any(u8::is_ascii_control), "{directive:?}");
        for setting in &directive.settings {
            assert!(
                directive.range.start <= setting.range.start && setting.range.end <= end,
                "{directive:?}"
            );
        }
    }
    Settings::default().create_source(decode_text(bytes), DialectChoice::default());
}
