//! Edits of one program's entry in `funge.toml`.

use funge_core::Language;
use funge_core::syntax::directives::Annotation;

use crate::Rule;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfigEdit {
    /// Adds the annotations that are not already present.
    AddAnnotations(Vec<Annotation>),
    /// Every annotation of the program, each with its replacement; `None` removes it. The edit
    /// fails if `funge.toml` has other annotations, because their positions would become stale.
    ReplaceAnnotations(Vec<(Annotation, Option<Annotation>)>),
    SetLanguage(Language),
    IgnoreRule(Rule),
}

impl ConfigEdit {
    /// Whether the edit changes nothing, and at most asserts that the annotations are unchanged.
    pub fn is_noop(&self) -> bool {
        match self {
            Self::AddAnnotations(added) => added.is_empty(),
            Self::ReplaceAnnotations(pairs) => {
                pairs.iter().all(|(old, new)| Some(old) == new.as_ref())
            }
            Self::SetLanguage(_) | Self::IgnoreRule(_) => false,
        }
    }
}
