//! The edit service's `Environment` for a program on disk.

use funge_core::syntax::directives::Annotation;
use funge_core::{DialectChoice, Source, Text};
use funge_dialect::TestCase;
use funge_edit::{Environment, Loader};

use crate::{Project, Settings};

pub struct FileEnvironment<'a> {
    pub project: &'a Project,
    pub settings: Settings,
    /// The dialect given on the command line.
    pub flags: DialectChoice,
}

impl Environment for FileEnvironment<'_> {
    fn get_annotations(&self) -> &[Annotation] {
        &self.settings.annotations
    }

    fn get_configured_dialect(&self) -> DialectChoice {
        self.settings.dialect
    }

    fn is_language_forced(&self) -> bool {
        self.flags.language.is_some()
    }

    fn has_config_file(&self) -> bool {
        self.settings.get_config_entry().is_some()
    }

    fn load_source(&self, text: Text, added_setting: DialectChoice) -> Source {
        self.settings.create_source(text, self.flags.or(added_setting))
    }

    fn load_all_tests(&self) -> Vec<TestCase> {
        self.settings.load_all_tests()
    }

    fn find_loader(&self) -> Option<Loader> {
        self.project.find_loader(self.settings.file.as_ref()?)
    }

    fn load_tests(&self) -> Vec<TestCase> {
        self.settings.load_tests()
    }
}
