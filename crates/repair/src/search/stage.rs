//! Runs candidates in stages of increasing length, within the budget.

use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, Options};
use funge_core::{Source, Text, Vector, Vm};

use super::candidates::{CharacterSet, Family, TIER_COUNT};
use super::edit::CellEdit;
use super::usage::CellUsage;
use super::{Baseline, MAX_CYCLE_STEPS, Outcome, Repair, SearchResult, cycle, ranking};
use crate::test_run::{TestRun, Verdict};

/// The steps without output that a candidate gets in the first stage, and their growth per stage.
const INITIAL_SILENT_STEPS: u64 = 512;
const SILENT_STEPS_GROWTH: u64 = 6;
/// A candidate's whole run is limited to this multiple of its silent steps.
const TOTAL_STEPS_FACTOR: u64 = 64;
/// Multiplies the estimated cost of each tier's next stage. The cheapest stage runs next.
const TIER_WEIGHTS: [u64; TIER_COUNT] = [1, 2, 2, 4];
/// After the first repair, the search for a better one uses at most this many more steps, or as
/// many as it has used so far.
const MIN_RANKING_STEPS: u64 = 30_000_000;
const MAX_REPAIR_COUNT: usize = 2_000;
/// The charges, in steps, for cloning a VM and for an observed step.
const CLONE_STEPS: u64 = 64;
const CLONED_BYTES_PER_STEP: usize = 128;
const OBSERVED_STEP_COST: u64 = 3;
/// Any non-blank value, which stops the shared run at the new cell.
const PLACEHOLDER: u8 = b'0';

pub(super) struct Tier {
    families: Vec<Family>,
    /// The limit of the next stage.
    silent_steps: u64,
}

pub(super) struct Search<'a> {
    source: &'a Source,
    /// The test on which candidates run first is at index 0.
    baselines: &'a [Baseline<'a>],
    options: Options,
    step_count: u64,
    budget: u64,
    on_progress: &'a mut dyn FnMut(u64) -> bool,
    is_cancelled: bool,
    repairs: Vec<Repair>,
}

/// Stops a run before it executes `position`, or after it has used that cell in another way.
struct CellWatcher {
    position: Vector,
    is_accessed: bool,
}

impl Tier {
    pub(super) fn new(families: Vec<Family>) -> Self {
        Self { families, silent_steps: INITIAL_SILENT_STEPS }
    }

    fn estimate_cost(&self) -> u64 {
        let counts = self.families.iter().map(|it| (it.values & it.instructions).count_ones() + 1);
        counts.map(u64::from).sum::<u64>().saturating_mul(self.silent_steps)
    }
}

impl<'a> Search<'a> {
    pub(super) fn new(
        source: &'a Source,
        baselines: &'a [Baseline<'a>],
        options: Options,
        step_count: u64,
        budget: u64,
        on_progress: &'a mut dyn FnMut(u64) -> bool,
    ) -> Self {
        let (is_cancelled, repairs) = Default::default();
        Self { source, baselines, options, step_count, budget, on_progress, is_cancelled, repairs }
    }

    pub(super) fn run(mut self, mut tiers: [Tier; TIER_COUNT]) -> SearchResult {
        while self.may_continue() {
            // A better repair is unlikely to run much longer than a known one.
            let known_steps = self.repairs.iter().map(|it| it.step_count.saturating_mul(2)).min();
            let max_steps = known_steps.unwrap_or(self.options.max_steps).max(INITIAL_SILENT_STEPS);
            let open_tiers = tiers.iter_mut().zip(TIER_WEIGHTS).filter(|(tier, _)| {
                !tier.families.is_empty() && tier.silent_steps / SILENT_STEPS_GROWTH < max_steps
            });
            match open_tiers
                .min_by_key(|(tier, weight)| tier.estimate_cost().saturating_mul(*weight))
            {
                Some((tier, _)) => self.run_stage(tier),
                None => break,
            }
        }
        self.repairs.sort_by_key(|it| {
            let is_unrelated = !ranking::keeps_instruction_kind(self.source, &it.edit);
            (it.penalty, is_unrelated, it.step_count, it.edit.position)
        });
        let outcome = match () {
            () if self.is_cancelled => Outcome::Cancelled,
            () if !self.repairs.is_empty() => Outcome::Found(self.repairs),
            () if self.step_count >= self.budget => Outcome::BudgetExhausted,
            () => Outcome::NotFound,
        };
        SearchResult { outcome, step_count: self.step_count }
    }

    fn may_continue(&mut self) -> bool {
        self.is_cancelled = self.is_cancelled || !(self.on_progress)(self.step_count);
        !self.is_cancelled && self.step_count < self.budget && self.repairs.len() < MAX_REPAIR_COUNT
    }

    /// Runs each family of `tier`, and keeps those that have unfinished members.
    fn run_stage(&mut self, tier: &mut Tier) {
        let (silent_steps, primary) = (tier.silent_steps, &self.baselines[0]);
        let last_fork_step = tier.families.last().map_or(0, |it| it.fork_step);
        let options = self.limit_steps(last_fork_step, silent_steps);
        let mut prefix = TestRun::new(self.source, options, primary.test);
        let mut is_prefix_correct = true;
        tier.families.retain_mut(|family| {
            if let step_count @ 1.. = family.fork_step.saturating_sub(prefix.vm.step_count)
                && is_prefix_correct
            {
                is_prefix_correct = prefix.run_for(step_count, None) == Verdict::Unfinished;
                self.step_count += step_count;
            }
            is_prefix_correct
                && self.may_continue()
                && self.run_family(family, &prefix, silent_steps)
        });
        tier.silent_steps = silent_steps.saturating_mul(SILENT_STEPS_GROWTH);
    }

    /// Removes the members of `family` that get a verdict. Returns whether any is left.
    fn run_family(&mut self, family: &mut Family, prefix: &TestRun<'a>, silent_steps: u64) -> bool {
        let (edit, position) = (family.edit, family.edit.position);
        let mut shared = self.clone_run(prefix);
        for (position, byte) in edit.list_changes(self.source) {
            set_cell(&mut shared, position, byte);
        }
        if family.values == 0 {
            return self.run_candidate(edit, shared, silent_steps) == Verdict::Unfinished;
        }
        let (mut run, mut watcher) =
            (self.clone_run(&shared), CellWatcher { position, is_accessed: false });
        set_cell(&mut run, position, PLACEHOLDER);
        let verdict = run.run_while_printing(silent_steps, Some(&mut watcher));
        self.step_count += OBSERVED_STEP_COST * (run.vm.step_count - shared.vm.step_count);
        match verdict {
            _ if watcher.is_accessed => {}
            Verdict::ObserverStopped => {
                if run.vm.thread.cursor.mode == Mode::Code {
                    family.values &= family.instructions;
                }
                shared = run;
            }
            Verdict::Unfinished => return !self.is_cyclic(&mut run, silent_steps),
            Verdict::Passed | Verdict::Failed => return false,
        }
        let values = family.values;
        for value in (0..128).filter(|value| values >> value & 1 == 1) {
            if self.step_count >= self.budget {
                break;
            }
            let mut run = self.clone_run(&shared);
            set_cell(&mut run, position, value);
            let verdict = self.run_candidate(CellEdit { value, ..edit }, run, silent_steps);
            family.values &= !(CharacterSet::from(verdict != Verdict::Unfinished) << value);
        }
        family.values != 0
    }

    fn run_candidate(
        &mut self,
        edit: CellEdit,
        mut run: TestRun<'a>,
        silent_steps: u64,
    ) -> Verdict {
        match self.finish_run(&mut run, silent_steps) {
            Verdict::Passed => self.verify_edit(edit, silent_steps + run.vm.step_count),
            verdict => verdict,
        }
    }

    fn finish_run(&mut self, run: &mut TestRun<'a>, silent_steps: u64) -> Verdict {
        let start_step = run.vm.step_count;
        let verdict = run.run_while_printing(silent_steps, None);
        self.step_count += run.vm.step_count - start_step;
        match verdict {
            Verdict::Unfinished if run.vm.step_count >= self.options.max_steps => Verdict::Failed,
            Verdict::Unfinished if self.is_cyclic(run, silent_steps) => Verdict::Failed,
            verdict => verdict,
        }
    }

    /// Runs every test on the edited text, and records the repair if they pass.
    fn verify_edit(&mut self, edit: CellEdit, silent_steps: u64) -> Verdict {
        let Some(text_edits) = edit.to_text_edits(self.source) else { return Verdict::Failed };
        let bytes = funge_fmt::apply_edits(self.source.bytes(), &text_edits);
        let Ok(text) = Text::decode(funge_fmt::encode_file(&bytes)) else { return Verdict::Failed };
        let source = self.source.with_text(text);
        let mut test_steps = Vec::new();
        for baseline in self.baselines {
            let is_finished = baseline.verdict != Verdict::Unfinished;
            let silent_steps = silent_steps + if is_finished { 2 * baseline.step_count } else { 0 };
            let mut run = TestRun::new(&source, self.limit_steps(0, silent_steps), baseline.test);
            self.step_count += 16 * CLONE_STEPS + bytes.len() as u64;
            match self.finish_run(&mut run, silent_steps) {
                Verdict::Passed => test_steps.push(run.vm.step_count),
                verdict => return verdict,
            }
        }
        let mut usage = CellUsage::new(&source);
        for baseline in self.baselines {
            TestRun::new(&source, self.options.clone(), baseline.test)
                .run_for(u64::MAX, Some(&mut usage));
        }
        let step_count = test_steps.iter().sum();
        self.step_count += OBSERVED_STEP_COST * step_count + 16 * bytes.len() as u64;
        if self.repairs.is_empty() {
            self.budget = self.budget.min(self.step_count + self.step_count.max(MIN_RANKING_STEPS));
        }
        let penalty = ranking::compute_penalty(self.source, &edit, &source, &usage);
        let is_same = |other: &&mut Repair| other.source.bytes() == source.bytes();
        match self.repairs.iter_mut().find(is_same) {
            Some(other) if other.penalty <= penalty => {}
            Some(other) => *other = Repair { edit, text_edits, source, penalty, step_count },
            None => self.repairs.push(Repair { edit, text_edits, source, penalty, step_count }),
        }
        Verdict::Passed
    }

    fn is_cyclic(&mut self, run: &mut TestRun<'a>, silent_steps: u64) -> bool {
        let start_step = run.vm.step_count;
        let is_cyclic = cycle::is_cyclic(run, (silent_steps / 4).min(MAX_CYCLE_STEPS));
        self.step_count += OBSERVED_STEP_COST * (run.vm.step_count - start_step);
        is_cyclic
    }

    fn clone_run(&mut self, run: &TestRun<'a>) -> TestRun<'a> {
        let byte_count = run.vm.get_memory_usage() + run.vm.console.input.len();
        self.step_count += CLONE_STEPS + (byte_count / CLONED_BYTES_PER_STEP) as u64;
        run.clone()
    }

    /// One `k` can take any number of steps, so only the VM's own limit bounds a candidate.
    fn limit_steps(&self, start_step: u64, silent_steps: u64) -> Options {
        let step_count = silent_steps.saturating_mul(TOTAL_STEPS_FACTOR).min(self.budget);
        let max_steps = self.options.max_steps.min(start_step.saturating_add(step_count));
        Options { max_steps, ..self.options.clone() }
    }
}

fn set_cell(run: &mut TestRun<'_>, position: Vector, byte: u8) {
    run.vm.space.replace(position, byte.into());
}

impl Observer for CellWatcher {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        !self.is_accessed && vm.thread.cursor.position != self.position
    }

    fn before_repeat(&mut self, _vm: &Vm, position: Vector, _cell: i64) {
        self.is_accessed |= position == self.position;
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        self.is_accessed |= position == self.position;
    }

    fn on_read(&mut self, position: Vector, _value: i64) {
        self.is_accessed |= position == self.position;
    }

    fn on_write(&mut self, position: Vector, _old_value: i64, _stored_value: i64, _value: i64) {
        self.is_accessed |= position == self.position;
    }
}
