//! Formatting and fixes, through the edit service.

use funge_core::syntax::directives::Annotation;
use funge_core::{DialectChoice, Source, Text};
use funge_dialect::Screening;
use funge_edit::{Document, Environment, Loader, Request, SourceChange};
use funge_lint::RuleSelection;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::checker::Checked;
use crate::page::Rectangle;
use crate::{Result, files, to_js_error};

/// Each finding's fixes take several analyses to prove.
const MAX_FIXED_FINDINGS: usize = 3;

#[derive(Serialize, Tsify)]
pub struct Fix {
    title: String,
    /// The whole program text after the fix.
    text: String,
}

#[wasm_bindgen]
impl Checked {
    pub fn format(&self) -> Result<String> {
        files::decode_utf8(self.compute_change(Request::Format(Default::default()))?.source.bytes())
    }

    /// The page has no `funge.toml`, so fixes that would change it are omitted.
    pub fn fixes(&self, selection: Ts<Rectangle>) -> Result<Vec<Ts<Fix>>> {
        let selection = selection.to_rust()?.region();
        let is_selected = |span: Rectangle| span.region().intersection(&selection).is_some();
        let findings =
            self.diagnostics().iter().filter(|it| self.list_rectangles(it).any(is_selected));
        let document = self.create_document();
        let fixes =
            findings.take(MAX_FIXED_FINDINGS).flat_map(|it| funge_edit::list_fixes(&document, it));
        let mut unique_fixes: Vec<Fix> = Vec::new();
        for fix in fixes.filter(|fix| !fix.change.edits_config()) {
            if let Ok(text) = files::decode_utf8(fix.change.source.bytes())
                && unique_fixes.iter().all(|other| other.text != text)
            {
                unique_fixes.push(Fix { title: fix.title, text });
            }
        }
        unique_fixes.into_iter().map(|fix| Ok(fix.into_ts()?)).collect()
    }
}

impl Checked {
    pub(crate) fn compute_change(&self, request: Request<'_>) -> Result<SourceChange> {
        funge_edit::compute_change(&self.create_document(), request)
            .map_err(|edit_error| to_js_error(edit_error.describe_with_cell()))
    }

    fn create_document(&self) -> Document<'_> {
        Document::new(self.source(), RuleSelection::default().to_rule_set(true), self)
            .with_results(self.analysis(), self.diagnostics())
    }
}

impl Environment for Checked {
    fn get_annotations(&self) -> &[Annotation] {
        &[]
    }

    fn get_configured_dialect(&self) -> DialectChoice {
        self.dialect_choice
    }

    fn is_language_forced(&self) -> bool {
        false
    }

    fn has_config_file(&self) -> bool {
        false
    }

    fn load_source(&self, text: Text, _: DialectChoice) -> Source {
        files::infer_source(text, self.dialect_choice, Screening::Full)
    }

    fn find_loader(&self) -> Option<Loader> {
        None
    }
}
