//! The unsaved text of each `funge.toml` in the editor. The server never writes that file: it
//! sends edits, and reads the buffer that they were applied to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use funge_project::{CONFIG_FILE, Project};
use tower_lsp::lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, Url};

use crate::documents::get_file_path;
use crate::positions::apply_change;

/// Keyed by canonical path. Clones share their contents.
#[derive(Clone, Default)]
pub(crate) struct ConfigBuffers(Arc<Mutex<HashMap<PathBuf, ConfigBuffer>>>);

struct ConfigBuffer {
    uri: Url,
    text: String,
    origin: BufferOrigin,
}

enum BufferOrigin {
    /// The client reports every change of the buffer.
    Synchronized { version: i32 },
    /// The client has applied an edit, but does not synchronize this file. The text is valid until
    /// the file on disk changes.
    Applied { text_on_disk: Option<String> },
}

/// The state of a `funge.toml` that an edit applies to.
pub(crate) struct ConfigSnapshot {
    /// `None` if the editor has no buffer for it.
    pub(crate) uri: Option<Url>,
    pub(crate) version: Option<i32>,
    /// `None` if it does not exist.
    pub(crate) text: Option<String>,
}

impl ConfigBuffers {
    /// Returns whether `item` is a `funge.toml`.
    pub(crate) fn open(&self, item: &TextDocumentItem) -> bool {
        let Some(path) = resolve_config_path(&item.uri) else { return false };
        let origin = BufferOrigin::Synchronized { version: item.version };
        self.lock()
            .insert(path, ConfigBuffer { uri: item.uri.clone(), text: item.text.clone(), origin });
        true
    }

    /// Returns whether the document is a `funge.toml`.
    pub(crate) fn apply_changes(&self, params: DidChangeTextDocumentParams) -> bool {
        let mut buffers = self.lock();
        let buffer = buffers.values_mut().find(|it| it.uri == params.text_document.uri);
        let Some(buffer) = buffer else { return false };
        params
            .content_changes
            .into_iter()
            .for_each(|change| apply_change(&mut buffer.text, change));
        buffer.origin = BufferOrigin::Synchronized { version: params.text_document.version };
        true
    }

    /// Returns whether a buffer was dropped.
    pub(crate) fn close(&self, uri: &Url) -> bool {
        let mut buffers = self.lock();
        buffers.extract_if(|_, buffer| buffer.uri == *uri).count() > 0
    }

    /// Records the `text` of a `funge.toml` after the client has applied an edit to it.
    pub(crate) fn record_applied_edit(&self, uri: Url, text: String) {
        let Some(path) = resolve_config_path(&uri) else { return };
        let mut buffers = self.lock();
        if !buffers
            .get(&path)
            .is_some_and(|it| matches!(it.origin, BufferOrigin::Synchronized { .. }))
        {
            let origin = BufferOrigin::Applied { text_on_disk: read_from_disk(&path) };
            buffers.insert(path, ConfigBuffer { uri, text, origin });
        }
    }

    /// A project that reads the buffers instead of their files.
    pub(crate) fn create_project(&self) -> Project {
        let mut buffers = self.lock();
        buffers.retain(|path, buffer| match &buffer.origin {
            BufferOrigin::Synchronized { .. } => true,
            BufferOrigin::Applied { text_on_disk } => *text_on_disk == read_from_disk(path),
        });
        let texts = buffers.iter().map(|(path, buffer)| (path.clone(), buffer.text.clone()));
        Project::with_unsaved_configs(texts.collect())
    }

    pub(crate) fn take_snapshot(&self, path: &Path) -> ConfigSnapshot {
        match self.lock().get(path) {
            Some(ConfigBuffer { uri, text, origin }) => ConfigSnapshot {
                uri: Some(uri.clone()),
                version: match *origin {
                    BufferOrigin::Synchronized { version } => Some(version),
                    BufferOrigin::Applied { .. } => None,
                },
                text: Some(text.clone()),
            },
            None => ConfigSnapshot { uri: None, version: None, text: read_from_disk(path) },
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<PathBuf, ConfigBuffer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn resolve_config_path(uri: &Url) -> Option<PathBuf> {
    let path = get_file_path(uri).filter(|path| path.ends_with(CONFIG_FILE))?;
    Some(path.parent()?.canonicalize().ok()?.join(CONFIG_FILE))
}

fn read_from_disk(path: &Path) -> Option<String> {
    Project::default().read_config(path).ok().flatten()
}
