mod detection;
mod fault_localization;
mod fixes;
mod manual;
mod properties;
mod stray_paths;
mod suppressions;
mod test_evidence;

use funge_core::DialectChoice;
use funge_core::analysis::{self, Analysis};
use funge_core::syntax::directives;
use funge_core::{Language, Source, Text};
use funge_lint::Selector;
use funge_lint::{Diagnostic, RuleSet};

fn create_dialect_choice(language: Language) -> DialectChoice {
    DialectChoice { language: Some(language), ..DialectChoice::default() }
}

fn analyze(language: Language, text: impl AsRef<[u8]>) -> Analysis {
    let text = Text::decode(text).unwrap();
    let dialect =
        directives::parse_dialect(text.bytes()).or(create_dialect_choice(language)).to_dialect();
    let source = Source::new(text, dialect);
    analysis::analyze(source, &analysis::Options::default())
}

fn collect_findings(language: Language, text: impl AsRef<[u8]>, rules: RuleSet) -> Vec<Diagnostic> {
    funge_lint::check(&analyze(language, text), rules)
}

/// The default findings, as `rule x,y`.
fn summarize_findings(language: Language, text: impl AsRef<[u8]>) -> Vec<String> {
    let diagnostics = collect_findings(language, text, Selector::Default.to_rule_set());
    diagnostics
        .iter()
        .map(|it| format!("{} {},{}", it.rule, it.position.x, it.position.y))
        .collect()
}
