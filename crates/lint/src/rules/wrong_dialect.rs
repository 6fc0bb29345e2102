use funge_core::analysis::{Analysis, EventKind};
use funge_core::syntax::{Evidence, EvidenceKind};
use funge_core::vm::{RuntimeWarning, Stop};
use funge_core::{DialectChoice, Language, Vector};
use funge_dialect::{BrainfuckMatch, Screening, infer_dialect, match_brainfuck};

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::{Context, format_dialect_help};
use crate::diagnostic::PendingFix;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::WrongDialect,
    check: check_program,
    page: Page {
        summary: "A file loaded as Befunge-93 is Funge-98 or Brainfuck, or a program is a saved web page.",
        details: "\
The extension `.bf` is used for Befunge-93, Funge-98 and Brainfuck. `bef` ignores unknown
instructions, so it runs such a file with unintended behaviour.

A file is classified as Funge-98 if it executes Funge-98-only instructions that are not part of a
comment, and runs without failures as Funge-98. Unless the dialect is explicit, funge then runs
and checks it as Funge-98; otherwise this is the only finding. Rename it to `.b98` or set its
dialect. Exclude Brainfuck files with `exclude` in `funge.toml`.",
        language: Language::Befunge93,
        reported_example: r#"a"olleh"5k,@"#,
        accepted_example: r#"55+"olleh",,,,,,@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = match context.language.is_98() {
        true => detect_markup(context),
        false => detect_markup(context)
            .or_else(|| detect_brainfuck(context))
            .or_else(|| detect_funge_98(context)),
    };
    finding.map(Diagnostic::with_all_rules_explained).into_iter().collect()
}

/// Detects HTML or XML, which results from downloading a web page instead of the raw file.
fn detect_markup(context: &Context<'_>) -> Option<Diagnostic> {
    let bytes = context.source.bytes();
    let text = bytes.trim_ascii_start();
    let (prefix, language) = [("<!doctype html", "HTML"), ("<html", "HTML"), ("<?xml", "XML")]
        .into_iter()
        .find(|(it, _)| {
            text.get(..it.len()).is_some_and(|text| text.eq_ignore_ascii_case(it.as_bytes()))
        })?;
    // `<` is an instruction, so a valid program that terminates may have the same prefix.
    if context.analysis.stop_reason().is_some_and(|stop| stop != Stop::NoInstruction)
        && context.iter_events().next().is_none()
        && !text.trim_ascii_end().ends_with(b">")
    {
        return None;
    }
    let start = bytes.len() - text.len();
    let message = format!("this file is {language}, not Befunge");
    let finding =
        Diagnostic::new(RULE.rule, context.get_text_span(start..start + prefix.len()), message);
    Some(
        finding.with_help(
            "if it was downloaded, fetch the raw file instead of the page that shows it",
        ),
    )
}

fn detect_brainfuck(context: &Context<'_>) -> Option<Diagnostic> {
    let bytes = &context.source.bytes()[context.source.code_start()..];
    // A Befunge program that contains Brainfuck as data reads it, or at least never executes it.
    let is_valid_befunge = |analysis: &Analysis| {
        find_unknown_instructions(analysis).next().is_none()
            && (analysis.graph().nodes().any(|(_, node)| node.may_terminate)
                || !analysis.accesses().is_empty())
    };
    if is_valid_befunge(context.analysis)
        || match_brainfuck(context.source) != BrainfuckMatch::Probable
        || context.source.unloaded_rows().next().is_some()
            && is_valid_befunge(&context.reanalyze(Language::Befunge93Wide))
    {
        return None;
    }
    let offset = bytes.iter().position(|&byte| byte == b'[');
    let offset = offset.or_else(|| bytes.iter().position(|&byte| byte == b'+'))?;
    let offset = offset + context.source.code_start();
    let span = context.get_text_span(offset..offset + 1);
    let finding = Diagnostic::new(RULE.rule, span, "this file is Brainfuck, not Befunge");
    Some(finding.with_help("rename it to `.b`, or list it under `exclude` in funge.toml"))
}

/// Applies to an explicit dialect. `inferred_dialect` reports an inferred one.
fn detect_funge_98(context: &Context<'_>) -> Option<Diagnostic> {
    let source = context.source;
    if source.evidence().is_some()
        || find_unknown_instructions(context.analysis).next().is_none()
            && source.unloaded_rows().next().is_none()
    {
        return None;
    }
    let inferred =
        infer_dialect(source.text().clone(), DialectChoice::default(), Screening::Full, Vec::new);
    let Evidence { position, kind: EvidenceKind::Funge98Instruction { instruction } } =
        inferred.evidence()?
    else {
        return None;
    };
    let message = "this file is Funge-98, but is loaded as Befunge-93";
    let finding = Diagnostic::new(RULE.rule, context.get_cell_span(position), message)
        .with_label(format!("only Funge-98 has {}", describe_cell(instruction.into())))
        .with_help(format!("rename it to `.b98`, {}", format_dialect_help(Language::Befunge98)));
    Some(finding.with_fix(PendingFix::SetDialect(Language::Befunge98)))
}

fn find_unknown_instructions(analysis: &Analysis) -> impl Iterator<Item = (Vector, i64)> {
    analysis.events().iter().filter_map(|event| {
        let position = analysis.graph()[event.node].position;
        let EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell }) = event.kind
        else {
            return None;
        };
        (analysis.source().get_byte(position).map(i64::from) == Some(cell))
            .then_some((position, cell))
    })
}
