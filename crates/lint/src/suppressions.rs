//! Suppressions: settings that disable a rule in a whole file or in a region of cells.

use std::ops::Range;

use funge_core::syntax::directives::{self, Annotation, Directive, SettingKind};
use funge_core::{Region, Source, Vector};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::{Diagnostic, Rule, RuleSet, Selector, rules};

pub(crate) struct SuppressionSet {
    suppressions: Vec<Suppression>,
    indices_by_rule: FxHashMap<Rule, Vec<usize>>,
    /// For each of `suppressions`, whether it has matched a finding.
    is_used: Vec<bool>,
}

pub(crate) struct Suppression {
    pub(crate) selector: Selector,
    pub(crate) cells: Region,
    /// The range of the setting in a directive; `None` if it comes from `funge.toml`.
    pub(crate) source_range: Option<Range<usize>>,
}

/// Whether a directive or one of the `configured` annotations suppresses `rule` at `cell`.
pub fn is_suppressed(source: &Source, configured: &[Annotation], rule: Rule, cell: Vector) -> bool {
    SuppressionSet::new(&directives::parse_all(source.bytes()), configured).mark_used(rule, cell)
}

impl SuppressionSet {
    pub(crate) fn new(directives: &[Directive], configured: &[Annotation]) -> Self {
        let from_directives =
            directives.iter().flat_map(|directive| &directive.settings).filter_map(|setting| {
                let (rule, cells) = match &setting.kind {
                    SettingKind::Suppression(rule) => (rule, Region::UNBOUNDED),
                    SettingKind::Annotation(Annotation::Suppression { region: cells, rule }) => {
                        (rule, *cells)
                    }
                    _ => return None,
                };
                Some((rule, cells, Some(setting.range.clone())))
            });
        let configured = configured.iter().filter_map(|annotation| match annotation {
            Annotation::Suppression { region: cells, rule } => Some((rule, *cells, None)),
            Annotation::Name { .. } | Annotation::Array { .. } => None,
        });
        let suppressions =
            from_directives.chain(configured).filter_map(|(rule, cells, source_range)| {
                Some(Suppression { selector: rule.parse().ok()?, cells, source_range })
            });
        let suppressions: Vec<Suppression> = suppressions.collect();
        let mut indices_by_rule: FxHashMap<Rule, Vec<usize>> = FxHashMap::default();
        for (index, suppression) in suppressions.iter().enumerate() {
            for rule in suppression.selector.to_rule_set().iter() {
                indices_by_rule.entry(rule).or_default().push(index);
            }
        }
        Self { is_used: vec![false; suppressions.len()], suppressions, indices_by_rule }
    }

    /// A rule that is suppressed file-wide runs only if `unused-allow` is `requested`.
    pub(crate) fn select_rules_to_run(&self, requested: RuleSet) -> RuleSet {
        let file_wide =
            self.suppressions.iter().filter(|suppression| suppression.cells == Region::UNBOUNDED);
        match requested.contains(Rule::UnusedAllow) {
            true => requested,
            false => requested.without(file_wide.map(|suppression| suppression.selector).collect()),
        }
    }

    /// Removes the findings whose cells are all suppressed. A grouped finding whose first cell is
    /// suppressed is reported at an unsuppressed cell.
    pub(crate) fn remove_suppressed(
        &mut self,
        context: &Context<'_>,
        findings: &mut Vec<Diagnostic>,
    ) {
        let mut partly_suppressed = Vec::new();
        findings.retain(|finding| {
            let (rule, cells) = (finding.rule, finding.duplicate_cells.iter());
            let remaining_count = cells.filter(|&&cell| !self.mark_used(rule, cell)).count();
            let is_suppressed = self.mark_used(rule, finding.position);
            partly_suppressed.extend((is_suppressed && remaining_count > 0).then_some(rule));
            !is_suppressed
        });
        for rule in RuleSet::from_iter(partly_suppressed).iter() {
            // The message quotes values of the first cell, so the rule must run again.
            let suppressed_regions =
                self.indices_by_rule[&rule].iter().map(|&it| self.suppressions[it].cells);
            let context = context.without_cells(suppressed_regions.collect());
            findings.retain(|finding| finding.rule != rule);
            let new_findings = rules::run_rules(&context, RuleSet::from_iter([rule])).into_iter();
            findings.extend(new_findings.filter(|finding| !self.mark_used(rule, finding.position)));
        }
    }

    /// A finding for each unused suppression whose rules are all in `checked_rules`.
    pub(crate) fn report_unused(
        &mut self,
        context: &Context<'_>,
        checked_rules: RuleSet,
    ) -> Vec<Diagnostic> {
        let unused =
            self.suppressions.iter().zip(&self.is_used).filter(|&(suppression, &is_used)| {
                let rules = suppression.selector.to_rule_set();
                !is_used
                    && !rules.contains(Rule::UnusedAllow)
                    && rules.without(checked_rules) == RuleSet::default()
            });
        let mut unused = Vec::from_iter(
            unused.map(|(suppression, _)| rules::report_unused_suppression(context, suppression)),
        );
        self.remove_suppressed(context, &mut unused);
        crate::diagnostic::collect_limited(unused.into_iter())
    }

    /// Marks the suppressions of `rule` that contain `cell` as used; returns whether any exists.
    fn mark_used(&mut self, rule: Rule, cell: Vector) -> bool {
        let indices = self.indices_by_rule.get(&rule).into_iter().flatten();
        let matching = indices.filter(|&&index| self.suppressions[index].cells.contains(cell));
        matching.map(|&index| self.is_used[index] = true).count() > 0
    }
}

/// The minimal suppressions for `finding`: the bounding box of its ranges, and each other cell with
/// the same cause.
pub fn create_minimal_suppressions(source: &Source, finding: &Diagnostic) -> Vec<Annotation> {
    let endpoints =
        finding.ranges().filter(|it| !it.is_empty()).flat_map(|it| [it.start, it.end - 1]);
    let corners = endpoints.filter_map(|offset| source.get_position(offset)).map(Region::from_cell);
    let bounding_box =
        corners.fold(Region::from_cell(finding.position), |hull, corner| hull.union(&corner));
    let other_cells = finding.duplicate_cells.iter().filter(|&&cell| !bounding_box.contains(cell));
    let regions =
        std::iter::once(bounding_box).chain(other_cells.map(|&cell| Region::from_cell(cell)));
    regions
        .map(|cells| Annotation::Suppression {
            region: cells,
            rule: finding.rule.name().to_owned(),
        })
        .collect()
}
