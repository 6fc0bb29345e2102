//! Tests of each formatting mode on small programs.

use funge_core::Language::{self, *};
use funge_core::analysis::LossCause;
use funge_core::{Source, Text};
use funge_fmt::{
    FormatError, FormatResult, Options, RetainedText, SkipReason, check_decoding, encode_file,
    format_source,
};

const DEFAULT: Options = Options { strip_dead: false, compact: false };
const STRIP: Options = Options { strip_dead: true, compact: false };
const COMPACT: Options = Options { strip_dead: false, compact: true };

fn format_text(options: Options, language: Language, text: impl AsRef<[u8]>) -> FormatResult {
    format_source(&Source::new(Text::decode(text).unwrap(), language), options).unwrap()
}

#[track_caller]
fn assert_formats_to(
    options: Options,
    language: Language,
    text: impl AsRef<[u8]>,
    expected: impl AsRef<[u8]>,
) {
    let escape = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(
        escape(format_text(options, language, text).source.bytes()),
        escape(expected.as_ref())
    );
}

#[track_caller]
fn assert_skipped(options: Options, language: Language, text: &str, reason: SkipReason) {
    let result = format_text(options, language, text);
    assert_eq!(String::from_utf8_lossy(result.source.bytes()), text);
    assert!(
        result.skipped_edits.iter().any(|it| it.reason == reason),
        "{:?}",
        result.skipped_edits
    );
}

#[test]
fn trims_trailing_blanks_and_preserves_line_endings() {
    assert_formats_to(DEFAULT, Befunge93, "v  \r\n\r \n@ \r\n  \n\n", "v\r\n\r\r\n@\r\n");
    assert_formats_to(DEFAULT, Befunge93, "v\r\n@", "v\r\n@\r\n");
    assert_formats_to(DEFAULT, Befunge93, "v\n@ \r\n\n", "v\n@\r\n");
    assert_formats_to(DEFAULT, Befunge98, "\u{feff}1.@", "1.@\n");
    assert_formats_to(DEFAULT, Befunge93, " \n\n", "");
    assert_formats_to(DEFAULT, Befunge93, "", "");
    assert_formats_to(DEFAULT, Befunge93, "#!/bin/funge \r\n\r\n", "#!/bin/funge \r\n");
}

#[test]
fn preserves_significant_trailing_spaces() {
    assert_formats_to(DEFAULT, Unefunge, "1# \r\n.@ \n ", "1# \r\n.@\n");
    assert_formats_to(DEFAULT, Befunge98, "1# \x0c.@ \n", "1# \x0c.@\n");
}

#[test]
fn preserves_size_of_fitted_playfield() {
    let (wide_row, blank_rows) = (format!("{:90}", "@"), "\n".repeat(30));
    assert_formats_to(
        DEFAULT,
        Befunge93Wide,
        format!("{wide_row}\n{wide_row}\n"),
        format!("{wide_row}\n@\n"),
    );
    assert_formats_to(
        DEFAULT,
        Befunge93Wide,
        format!("{wide_row}\n{:>90}", "x"),
        format!("@\n{:>90}\n", "x"),
    );
    assert_formats_to(
        DEFAULT,
        Befunge93Wide,
        format!("@{blank_rows}   \n\n"),
        format!("@{blank_rows} \n"),
    );
    assert_formats_to(DEFAULT, Befunge93, format!("{wide_row}{blank_rows}   \n"), "@\n");
}

#[test]
fn blanks_control_character_only_if_equivalent_to_space() {
    assert_formats_to(DEFAULT, Befunge93, "1\t.@\tnote\t\n", "1\t.@\tnote\t\n");
    assert_formats_to(COMPACT, Befunge93, "1\t.@\tnote\t\n\x1a", "1.@ note\n");
    assert_formats_to(STRIP, Befunge98, ";\t;#\t1.@\n", "; ;# 1.@\n");
    for text in ["\"\t\".@\n", "50g.@\t\n", "\t00g.@\n", "&&g.@\t\n", "@ funge:\tdialect=98\n"] {
        assert_formats_to(COMPACT, Befunge93, text, text);
    }
    assert_formats_to(COMPACT, Befunge98, "#@1.\t\n", "#@1.\t\n");
}

#[test]
fn preserves_comment_encoding() {
    for text in [&b"@ caf\xe9\n"[..], b"@ \x83\x65\x83\x5c\n", b"@ \x1b$B$3$s\x1b(B\n"] {
        assert_formats_to(DEFAULT, Befunge93, text, text);
    }
}

#[test]
fn rejects_binary_and_invalid_utf16_files() {
    let utf16_without_bom = Source::new(Text::decode("1\0.\0@\0\r\0\n\0").unwrap(), Befunge93);
    assert_eq!(format_source(&utf16_without_bom, DEFAULT).err(), Some(FormatError::NotText));
    assert_eq!(check_decoding(b"\xff\xfe@\0\x00\xd8"), Err(FormatError::InvalidUtf16));
    assert_eq!(check_decoding(b"\xfe\xff\0@\0"), Err(FormatError::InvalidUtf16));
    assert_eq!(check_decoding(b"\xfe\xff\0@\xd8\x3d\xde\x00"), Ok(()));
}

#[test]
fn rejects_result_classified_as_binary() {
    let padded = format!("\"\x01\x02\x03\x04\"@{:90}\n", "");
    let source = Source::new(Text::decode(padded).unwrap(), Befunge93);
    assert_eq!(format_source(&source, DEFAULT).err(), Some(FormatError::NotText));
    assert_eq!(funge_fmt::compute_edits(&source).err(), Some(FormatError::NotText));
}

#[test]
fn round_trips_cells_equal_to_byte_order_mark() {
    for text in [&b"\xef\xbb\xbf@"[..], b"\xff\xfe@", b"\xfe\xff@"] {
        assert_eq!(Text::decode(encode_file(text)).unwrap().bytes(), text);
    }
}

#[test]
fn strip_preserves_data_directives_and_unloaded_text() {
    assert_formats_to(STRIP, Befunge93, "v d dead\n>20g.@ too\n", "v d\n>20g.@\n");
    assert_formats_to(
        STRIP,
        Befunge93,
        "@ x funge: allow(no-exit) y\n",
        "@   funge: allow(no-exit)\n",
    );
    assert_formats_to(STRIP, Befunge93, format!("{:80}out\n", "@ in"), format!("{:80}out\n", "@"));
    assert_formats_to(STRIP, Befunge93, "#!/bin/funge\n@ x\n", "#!/bin/funge\n@\n");
    assert_formats_to(STRIP, Befunge93, "60g.@ \u{e9}\u{e9}\n", "60g.@ \u{e9}\n");
}

#[test]
fn strip_preserves_unproved_cells() {
    let result = format_text(STRIP, Befunge93, "&&g.@ maybe\n");
    assert_eq!(result.source.bytes(), b"&&g.@ maybe\n");
    assert_eq!(result.skipped_edits[0].retained, RetainedText::Cells(5));
}

#[test]
fn strip_preserves_observable_bounds() {
    assert_formats_to(STRIP, Befunge98, "y@ note\nmore\n", "y@    e\nm\n");
    assert_formats_to(STRIP, Befunge98, " v note\n@>#\n", " v    e\n@>#\n");
    assert_skipped(
        STRIP,
        Befunge98,
        " v\n@>#\nx\n",
        SkipReason::Unproved(LossCause::SkipAcrossEdge),
    );
}

#[test]
fn compact_removes_unconstrained_blank_lines() {
    assert_formats_to(COMPACT, Befunge93, "v\r\n\r\n1\r\r.\n\n@\r\n", "v\r\n1\r.\n@\r\n");
    assert_formats_to(COMPACT, Befunge93, "  1  v\n\n @ . <\n", " 1 v\n@ .<\n");
    assert_formats_to(COMPACT, Befunge93, "v d  \n\n>20g  .  @\n", "v d\n>20g.@\n");
    assert_formats_to(COMPACT, Befunge98, "#@t  1 .  @\n", "#@t1.@\n");
    assert_formats_to(COMPACT, Unefunge, "1  \n . @\n", "1\n.@\n");
    assert_formats_to(COMPACT, Trefunge, "v\n\n\nh\n\x0c\n\n\n@\n", "v\nh\n\x0c\n@\n");
    assert_formats_to(COMPACT, Befunge93, "1 .   @   two  words\n", "1.@ two words\n");
    assert_formats_to(COMPACT, Befunge93Wide, format!("{:90}\n", "1 .@"), "1.@\n");
}

#[test]
fn compact_reports_skip_reasons() {
    assert_skipped(COMPACT, Befunge93, "1# .@\n", SkipReason::Jump);
    assert_skipped(COMPACT, Befunge93, "\"a  b\",@\n", SkipReason::String);
    assert_skipped(COMPACT, Befunge93, "v\n\"\n\n\"\n@\n", SkipReason::String);
    assert_skipped(COMPACT, Befunge93, "70g .@ d\n", SkipReason::Address);
    assert_skipped(COMPACT, Befunge93, "\" @\n", SkipReason::Wraps);
    assert_skipped(COMPACT, Befunge93, "\n@\n", SkipReason::StartRow);
    assert_skipped(COMPACT, Befunge93, &format!("{:80}out\n", "1 .@"), SkipReason::Unloaded);
    assert_skipped(COMPACT, Befunge93, &format!("@{}out\n", "\n".repeat(25)), SkipReason::Unloaded);
    assert_skipped(COMPACT, Befunge93, " #!/@\n", SkipReason::LoadMetadata);
    assert_skipped(
        COMPACT,
        Befunge93,
        "v\n\n>10/.@\nfunge: allow-at(3,2 all)\n",
        SkipReason::Annotated,
    );
    assert_skipped(COMPACT, Befunge98, "3j   1.@\n", SkipReason::Jump);
    assert_skipped(COMPACT, Befunge98, "' ,@\n", SkipReason::Operand);
    assert_skipped(COMPACT, Befunge98, "20x 1 . @\n", SkipReason::NonCardinalDelta);
    assert_skipped(COMPACT, Befunge98, "y @\n", SkipReason::ObservesLayout);
    assert_skipped(COMPACT, Befunge98, "0 {@\n", SkipReason::StorageOffset);
}

fn format_with_guessed_dialect(
    options: Options,
    language: Language,
    text: &str,
) -> Result<String, FormatError> {
    let source = Source::new(Text::decode(text).unwrap(), language).with_guessed_dialect(true);
    format_source(&source, options)
        .map(|it| String::from_utf8_lossy(it.source.bytes()).into_owned())
}

#[test]
fn guessed_dialect_preserves_cells_live_in_other_dialects() {
    assert_eq!(format_with_guessed_dialect(STRIP, Befunge93, "#@~,\ncat\n").unwrap(), "#@~,\n");
    assert_eq!(
        format_with_guessed_dialect(STRIP, Befunge98, "~:1+!#v_,\n      @ cat\n").unwrap(),
        "~:1+!#v_,\n      @\n"
    );
    let wide_cells = "\"d\"3*:00p00g-#v_@\n              @\n";
    assert_eq!(format_with_guessed_dialect(STRIP, Befunge93, wide_cells).unwrap(), wide_cells);
    assert_formats_to(STRIP, Befunge93, "#@~,\n", "# ~,\n");
}

#[test]
fn guessed_dialect_preserves_wide_playfield_padding() {
    let padded = format!("{:90}\n", "799*0p99*0g.@");
    assert_eq!(format_with_guessed_dialect(DEFAULT, Befunge93, &padded).unwrap(), padded);
    assert_eq!(
        format_with_guessed_dialect(DEFAULT, Befunge93, &format!("{:90}\n", "1.@")).unwrap(),
        "1.@\n"
    );
}

#[test]
fn guessed_dialect_strips_comments_and_tabs() {
    assert_eq!(
        format_with_guessed_dialect(STRIP, Befunge93, "1\t.@ one, [sic\n").unwrap(),
        "1 .@\n"
    );
    assert_eq!(
        format_with_guessed_dialect(STRIP, Befunge98, "a;ten;.@ one\n").unwrap(),
        "a;   ;.@\n"
    );
}

#[test]
fn preserves_brainfuck_commands() {
    let brainfuck_source = "*******\n* hi  *\n++[>++<-]>.\n";
    assert_eq!(
        format_with_guessed_dialect(STRIP, Befunge93, brainfuck_source),
        Err(FormatError::NoObservableEffect)
    );
    assert_eq!(
        format_with_guessed_dialect(STRIP, Befunge93, ",.\n+."),
        Err(FormatError::NoObservableEffect)
    );
    assert!(matches!(
        format_with_guessed_dialect(COMPACT, Befunge93, "Says hi\n+."),
        Err(FormatError::RunsNonInstruction(_))
    ));
    assert_eq!(
        format_with_guessed_dialect(STRIP, Befunge93, "@me\n++[>++<-]>.\n").unwrap(),
        "@\n++[>++<-]>.\n"
    );
}

#[test]
fn shrinking_never_increases_length() {
    assert_formats_to(Options { strip_dead: true, compact: true }, Befunge93, "1.@", "1.@");
    assert_formats_to(STRIP, Befunge93, "1.@ ", "1.@\n");
    assert_formats_to(DEFAULT, Befunge93, "1.@", "1.@\n");
}

#[test]
fn fingerprint_jump_pins_all_lines() {
    let jump_to_empty_row = "\"SYOT\"4(Y\n\n3\n";
    let absolute_jumps = ["  \"HTRO\"4(fX 2. 1.@\n", "\"HTRO\"4(v\n\n\n        >5Y\n\n@.1\n"];
    for text in absolute_jumps.into_iter().chain([jump_to_empty_row]) {
        assert_skipped(COMPACT, Befunge98, text, SkipReason::Jump);
    }
}
