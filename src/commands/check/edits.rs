//! Writes the results of `--fix` and `--add-allows`, with one write of each `funge.toml`.

use std::collections::BTreeMap;

use anstyle::AnsiColor;
use funge_core::syntax::text::format_count;

use super::Args;
use super::summary::Summary;
use crate::editing::{self, PendingChange};
use crate::terminal;

pub fn commit_edits(changes: &[&PendingChange], args: &Args, summary: &mut Summary) {
    // Programs whose configuration is not edited succeed or fail individually.
    let mut transactions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &pending in changes {
        let key = editing::find_config_path(&[pending]).unwrap_or(&pending.path);
        transactions.entry(key).or_default().push(pending);
    }
    for changes in transactions.values() {
        if let Err(error) = editing::commit_changes(changes) {
            terminal::report_error(&error);
            summary.has_failed = true;
            continue;
        }
        let item_count = changes.iter().map(|pending| pending.change.item_count).sum();
        let description = match args.add_allows {
            true => format_count(item_count, "suppression"),
            false => {
                summary.fix_count += item_count;
                format!("the dialect of {}", format_count(changes.len(), "file"))
            }
        };
        if let Some(config_path) = editing::find_config_path(changes) {
            let message =
                format!("added {description} to {}", terminal::format_relative_path(config_path));
            terminal::print_message("note", AnsiColor::Cyan, message);
        }
    }
}
