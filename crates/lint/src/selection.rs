//! Rule sets and rule selection.

use std::str::FromStr;

use crate::{Level, Rule};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSet(u64);

impl RuleSet {
    pub fn contains(self, rule: Rule) -> bool {
        self.0 & 1 << rule as u32 != 0
    }

    /// The rules up to and including `last`, and the rules after it.
    pub(crate) fn split_after(self, last: Rule) -> (Self, Self) {
        let early_rules: Self = self.iter().filter(|&rule| rule <= last).collect();
        (early_rules, self.without(early_rules))
    }

    pub fn iter(self) -> impl Iterator<Item = Rule> {
        Rule::ALL.iter().copied().filter(move |&rule| self.contains(rule))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Rule> for RuleSet {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self(rules.into_iter().fold(0, |bits, rule| bits | 1 << rule as u32))
    }
}

impl FromIterator<Selector> for RuleSet {
    fn from_iter<I: IntoIterator<Item = Selector>>(selectors: I) -> Self {
        selectors.into_iter().map(Selector::to_rule_set).fold(Self::default(), Self::union)
    }
}

/// The name of a rule or of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    Rule(Rule),
    /// The errors and warnings.
    Default,
    Hints,
    Portability,
    All,
}

impl Selector {
    pub fn iter_all() -> impl Iterator<Item = Self> {
        let groups = [Self::Default, Self::Hints, Self::Portability, Self::All];
        Rule::ALL.iter().copied().map(Self::Rule).chain(groups)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Rule(rule) => rule.name(),
            Self::Default => "default",
            Self::Hints => "hints",
            Self::Portability => "portability",
            Self::All => "all",
        }
    }

    pub fn to_rule_set(self) -> RuleSet {
        let is_member = |rule: &Rule| match self {
            Self::Rule(selected_rule) => *rule == selected_rule,
            Self::Default => matches!(rule.level(), Level::Error | Level::Warning),
            Self::Hints => rule.level() == Level::Hint,
            Self::Portability => rule.level() == Level::Portability,
            Self::All => true,
        };
        Rule::ALL.iter().copied().filter(is_member).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownRule {
    #[error("there is no such rule; did you mean `{0}`?")]
    WithSuggestion(&'static str),
    #[error("there is no such rule; `funge explain` lists them")]
    WithoutSuggestion,
}

impl FromStr for Selector {
    type Err = UnknownRule;
    fn from_str(text: &str) -> Result<Self, UnknownRule> {
        const MAX_MISSPELLED_NAME_BYTES: usize = 64;
        Self::iter_all().find(|selector| selector.name() == text).ok_or_else(|| {
            if text.len() > MAX_MISSPELLED_NAME_BYTES {
                return UnknownRule::WithoutSuggestion;
            }
            let compute_similarity =
                |name: &&str| (strsim::sorensen_dice(name, text) * 100.0) as u32;
            let closest_name = Self::iter_all().map(Self::name).max_by_key(compute_similarity);
            closest_name
                .filter(|name| compute_similarity(name) >= 50)
                .map_or(UnknownRule::WithoutSuggestion, UnknownRule::WithSuggestion)
        })
    }
}

/// The rule selection, merged from configuration layers in ascending order of precedence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleSelection {
    selected: Option<RuleSet>,
    added: RuleSet,
    ignored: RuleSet,
}

impl RuleSelection {
    /// Applies one configuration layer. Within a layer, `ignore` takes precedence.
    pub fn apply_layer(
        &mut self,
        select: Option<&[Selector]>,
        extend: &[Selector],
        ignore: &[Selector],
    ) {
        let to_rule_set = |selectors: &[Selector]| selectors.iter().copied().collect::<RuleSet>();
        if let Some(select) = select {
            self.selected = Some(to_rule_set(select));
            self.added = RuleSet::default();
        }
        // A rule's name overrides a lower layer's `ignore`; its group's name does not.
        let named_rules = select.unwrap_or_default().iter().chain(extend).copied();
        let named_rules =
            named_rules.filter(|selector| matches!(selector, Selector::Rule(_))).collect();
        self.added = self.added.union(to_rule_set(extend));
        self.ignored = self.ignored.without(named_rules).union(to_rule_set(ignore));
    }

    pub(crate) fn is_ignored(self, rule: Rule) -> bool {
        self.ignored.contains(rule)
    }

    /// `hints` adds the hints that are not ignored, as editors and `--hints` do.
    pub fn to_rule_set(self, hints: bool) -> RuleSet {
        let hints = if hints { Selector::Hints.to_rule_set() } else { RuleSet::default() };
        let selected = self.selected.unwrap_or_else(|| Selector::Default.to_rule_set());
        selected.union(self.added).union(hints).without(self.ignored)
    }
}
