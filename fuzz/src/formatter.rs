//! Formatting preserves behaviour and is idempotent.

use funge_dev::comparison::{Baseline, MODES};
use funge_fmt::{Options, apply_edits, compute_edits, format_source};

use crate::case::{Case, MAX_STEPS, choose_by_byte};

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    let (source, options) = (case.to_source(), choose_by_byte(&MODES, case.variant));
    let Ok(formatted) = format_source(&source, options) else { return };
    let result = formatted.source.bytes();
    if result == source.bytes() {
        return;
    }
    if let Err(error) =
        Baseline::new(&source, MAX_STEPS).check_formatting(&formatted.source, options)
    {
        panic!("{error}, as \"{}\" with {options:?}", result.escape_ascii());
    }
    if options == Options::default() {
        let edits = compute_edits(&source).expect("format succeeded on this source");
        let edited = apply_edits(source.bytes(), edits);
        assert!(edited == result, "applying the edits gives \"{}\"", edited.escape_ascii());
    }
}
