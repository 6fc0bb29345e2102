//! Concrete runs match the analysis's predictions, and no consumer of the analysis panics.

use funge_core::analysis::{Analysis, Options, analyze};
use funge_core::{Source, Vector};
use funge_dev::audit::audit_run;
use funge_dev::comparison::Baseline;
use funge_ide::Program;
use funge_lint::Selector;
use funge_lint::{Applicability, Change, Diagnostic};

use crate::case::{Case, MAX_STEPS, choose_by_byte, decode_text};

/// Number of cells at which the IDE queries run.
const QUERY_COUNT: usize = 6;

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    // A small `exact_steps` forces the abstract phase, even for programs that read no input.
    let exact_steps =
        choose_by_byte(&[Some(0), Some(0), Some(7), Some(60), Some(900), None], case.variant);
    let analysis =
        analyze(case.to_source(), &Options { stack_values: true, exact_steps, cancel: None });
    for (seed, input) in (0..).zip([case.payload, b"", b"3 1\n0 v@\"9"]) {
        if let Some(violation) = audit_run(&analysis, input, seed, MAX_STEPS).find_violation() {
            panic!("{violation}, with seed {seed} and input \"{}\"", input.escape_ascii());
        }
    }

    let findings = funge_lint::check(&analysis, Selector::All.to_rule_set());
    findings.iter().for_each(|finding| check_finding(analysis.source(), finding));
    // Each fix runs further analyses, so only variants from 0xf0 check one.
    if let Some(finding) = case.variant.checked_sub(0xf0).and_then(|n| findings.get(usize::from(n)))
    {
        check_fixes(&analysis, finding);
    }

    let mut svg = Vec::new();
    funge_picture::diagram::write_svg(&mut svg, "name", &analysis, &Default::default())
        .expect("writing to a Vec cannot fail");
    assert!(!svg.iter().any(|&byte| byte < b' ' && byte != b'\n'), "control character in the SVG");
    check_ide_queries(&Program::new(analysis), case.variant.into());
}

fn check_finding(source: &Source, finding: &Diagnostic) {
    for range in finding.ranges().chain(finding.related.iter().map(|related| &related.range)) {
        let line = source
            .get_line_span(source.get_line_index(range.start))
            .expect("every offset is in a line");
        assert!(
            range.start <= range.end && range.end <= line.end,
            "range exceeds its line: {finding:?}"
        );
    }
    let mut texts =
        [&finding.message, &finding.label, &finding.help].into_iter().chain(&finding.notes);
    assert!(!texts.any(|text| text.contains(char::is_control)), "control character in {finding:?}");
}

fn check_fixes(analysis: &Analysis, finding: &Diagnostic) {
    let source = analysis.source();
    let baseline = Baseline::new(source, MAX_STEPS);
    for fix in funge_lint::compute_fixes(analysis, finding, Default::default()) {
        let Change::Text(edits) = &fix.change else { continue };
        let bytes = funge_lint::apply_edits(source.bytes(), edits);
        let fixed = Source::new(decode_text(funge_fmt::encode_file(&bytes)), source.dialect());
        if fix.applicability != Applicability::Unsafe {
            baseline.compare_runs(&fixed).unwrap_or_else(|error| panic!("{error} after {fix:?}"));
        }
    }
}

fn check_ide_queries(program: &Program, first_offset: usize) {
    let source = program.analysis().source();
    let length = source.bytes().len();
    let mut end = 0;
    for span in funge_ide::compute_colours(program.analysis(), 0..length) {
        assert!(end <= span.offsets.start && span.offsets.end <= length, "tokens are out of order");
        end = span.offsets.end;
    }
    assert!(program.get_hints().iter().all(|hint| hint.line < source.line_count()));
    program.list_symbols();
    for query_index in 0..QUERY_COUNT {
        let offset = (first_offset + query_index * length / QUERY_COUNT) % (length + 1);
        for completion in funge_ide::list_completions(source, Some(program), offset) {
            assert!(
                source.bytes().get(completion.offsets).is_some(),
                "completion is out of bounds"
            );
        }
        let cell = funge_ide::offset_to_cell(source, offset).unwrap_or(Vector::ZERO);
        program.describe_cell(cell);
        program.find_definitions(cell);
        program.find_references(cell);
        program.find_path_through(cell);
    }
}
