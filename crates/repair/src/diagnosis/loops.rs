//! Describes the loop that a stopped run is in, from a sample of its next steps.

use funge_core::syntax::instruction::{Kind, Op};
use funge_core::syntax::text::format_count;
use funge_core::vm::{Observer, Stop};
use funge_core::{Language, Region, Source, Vector, Vm};
use rustc_hash::FxHashMap;

use super::overwrites::{MAX_NOTE_COUNT, describe_overwrite};
use super::provenance::{Origin, ProvenanceTracker, Step};
use super::{Note, RecordedInput, ReplayHost, format_cell};

pub(super) const SAMPLE_STEPS: u64 = 50_000;
const MAX_BRANCH_NOTES: usize = 3;
/// The number of consecutive operands of a branch that are shown.
const SHOWN_OPERAND_COUNT: usize = 3;

/// The executions of one cell in one direction.
struct Site {
    first: Step,
    last: Step,
    first_index: u64,
    last_index: u64,
    execution_count: u64,
    /// The first operands.
    operands: Vec<i64>,
    operand_range: (i64, i64),
    /// The origin of the first operand that has a known one.
    origin: Origin,
    /// The delta after the first execution.
    exit_delta: Option<Vector>,
    has_several_exits: bool,
    has_consumed_input: bool,
}

#[derive(Default)]
struct Sample {
    sites: FxHashMap<(Vector, Vector), Site>,
    step_count: u64,
}

/// Follows the current thread of `vm`. `overwrites` are the notes that must not be repeated.
pub(super) fn describe_loop(
    source: &Source,
    vm: &mut Vm,
    input: RecordedInput<'_>,
    overwrites: &[Note],
) -> Vec<Note> {
    let (position, language) = (vm.thread.cursor.position, vm.dialect().language);
    let (sample, stop) = Sample::record(vm, input);
    let is_random = |site: &Site| {
        site.last.get_instruction(language).is_some_and(|instruction| instruction.op == Op::Random)
    };
    // The sample's random choices differ from those of the run.
    if matches!(stop, Stop::Exited(_)) && !sample.sites.values().any(is_random) {
        let steps = format_count(vm.step_count as usize, "more step");
        return vec![Note { position, message: format!("the program would end after {steps}") }];
    }
    // The loop is what is executed repeatedly, and still in the second half of the sample.
    let mut sites = Vec::from_iter(sample.sites.values().filter(|site| {
        site.execution_count > 1 && site.last_index >= sample.step_count / 2 && stop == Stop::Paused
    }));
    sites.sort_by_key(|site| (site.execution_count, site.first.cursor.position, site.first_index));
    let get_kind = |site: &Site| site.last.get_instruction(language).map(|it| it.kind);
    let is_exit = |site: &&Site| get_kind(site) == Some(Kind::Branch) && !site.has_several_exits;
    let exits = Vec::from_iter(sites.iter().copied().filter(is_exit));
    let Some(&header) = exits.first().or(sites.first()) else { return Vec::new() };

    let mut notes = vec![describe_iteration(header, &sites, vm.waiting_threads.len())];
    if sites.iter().all(|site| get_kind(site) != Some(Kind::Branch)) {
        notes[0].message += "; it has no branch instruction";
    }
    notes.extend(exits.iter().take(MAX_BRANCH_NOTES).map(|site| site.describe_branch(language)));
    let failed_reads = sites.iter().filter(|site| {
        let instruction = site.last.get_instruction(language);
        !site.has_consumed_input
            && instruction.is_some_and(|it| it.is_input_or_output() && it.may_reflect)
    });
    notes.extend(failed_reads.take(1).map(|site| {
        let effect = if language.is_98() { "reflects" } else { "pushes -1" };
        let message = format!("{} finds no more input, and {effect}", format_cell(site.last.cell));
        Note { position: site.last.cursor.position, message }
    }));
    let overwritten_cells = (sites.iter().map(|site| site.last))
        .filter(|step| step.cursor.mode == funge_core::vm::step::Mode::Code)
        .filter_map(|step| describe_overwrite(source, step.cursor.position, step.cell, None));
    let mut described = Vec::from_iter(overwrites.iter().map(|note| note.position));
    for note in overwritten_cells {
        if described.len() < MAX_NOTE_COUNT && !described.contains(&note.position) {
            described.push(note.position);
            notes.push(note);
        }
    }
    notes
}

/// One iteration lasts from one execution of `header` to the next.
fn describe_iteration(header: &Site, sites: &[&Site], other_thread_count: usize) -> Note {
    let cells = sites.iter().map(|site| Region::from_cell(site.first.cursor.position));
    let position = sites.iter().map(|site| site.first.cursor.position).min().unwrap_or_default();
    let Region { min, max } = cells.fold(Region::from_cell(position), |a, b| a.union(&b));
    let iteration_count = header.execution_count - 1;
    let format_average = |total: u64, noun: &str| match total % iteration_count {
        0 => format_count((total / iteration_count) as usize, noun),
        _ => format!("about {:.1} {noun}s", total as f64 / iteration_count as f64),
    };
    let steps = format_average(header.last_index - header.first_index, "step");
    let growth = match header.last.depth as i64 - header.first.depth as i64 {
        // A smaller change is no trend.
        total if total.unsigned_abs() * 20 < iteration_count => "keeps its depth".to_owned(),
        total @ 0.. => format!("grows by {}", format_average(total as u64, "value")),
        total => format!("shrinks by {}", format_average(total.unsigned_abs(), "value")),
    };
    let subject = match other_thread_count {
        0 => "the program".to_owned(),
        count => format!("thread {}, one of {},", header.first.thread_id, count + 1),
    };
    let message = format!(
        "{subject} is in a loop within {min} to {max}; each iteration takes {steps}, and the stack {growth}"
    );
    Note { position, message }
}

impl Sample {
    fn record(vm: &mut Vm, input: RecordedInput<'_>) -> (Self, Stop) {
        let (mut sample, mut tracker) = (Self::default(), ProvenanceTracker::default());
        let (mut host, thread_id) = (ReplayHost(input), vm.thread.id);
        let mut stop = Stop::Paused;
        while stop == Stop::Paused && vm.step_count < SAMPLE_STEPS {
            let input_offset = vm.console.input_offset;
            stop = vm.run_for(1, &mut host, &mut tracker as &mut dyn Observer);
            let Some(step) = tracker.last_step.filter(|it| it.thread_id == thread_id) else {
                continue;
            };
            let mut threads = [&vm.thread].into_iter().chain(vm.waiting_threads.back());
            let exit_delta = threads.find(|it| it.id == thread_id).map(|it| it.cursor.delta);
            let site = sample.add_step(step, exit_delta);
            site.has_consumed_input |= vm.console.input_offset > input_offset;
            if matches!(site.origin, Origin::Unknown) {
                site.origin = tracker.get_operand_origin();
            }
        }
        (sample, stop)
    }

    fn add_step(&mut self, step: Step, exit_delta: Option<Vector>) -> &mut Site {
        let (index, operand) = (self.step_count, step.operands[0]);
        self.step_count += 1;
        let site = self.sites.entry((step.cursor.position, step.cursor.delta)).or_insert(Site {
            first: step,
            last: step,
            first_index: index,
            last_index: index,
            execution_count: 0,
            operands: Vec::new(),
            operand_range: (operand, operand),
            origin: Origin::Unknown,
            exit_delta,
            has_several_exits: false,
            has_consumed_input: false,
        });
        (site.last, site.last_index) = (step, index);
        site.execution_count += 1;
        site.has_several_exits |= site.exit_delta != exit_delta;
        site.operand_range = (site.operand_range.0.min(operand), site.operand_range.1.max(operand));
        if site.operands.len() < SHOWN_OPERAND_COUNT {
            site.operands.push(operand);
        }
        site
    }
}

impl Site {
    fn describe_branch(&self, language: Language) -> Note {
        let direction = self.exit_delta.and_then(Vector::get_direction_name).unwrap_or("one way");
        let operand_count =
            self.last.get_instruction(language).map_or(0, |it| it.signature.pops.len());
        let reason = match (operand_count, self.first.operands) {
            (2, [b, a]) => format!("it compares {a} with {b}, and their order does not change"),
            _ => self.describe_operands(),
        };
        let origin = self.origin.describe(language).map(|it| format!("; the value {it}"));
        let (cell, origin) = (format_cell(self.last.cell), origin.unwrap_or_default());
        let message = format!("{cell} keeps going {direction}: {reason}{origin}");
        Note { position: self.last.cursor.position, message }
    }

    fn describe_operands(&self) -> String {
        let (first, last) = (i128::from(self.operands[0]), i128::from(self.last.operands[0]));
        if self.operand_range.0 == self.operand_range.1 {
            return format!("it always tests {first}");
        }
        let increment = i128::from(self.operands[1]) - first;
        let is_linear =
            increment != 0 && last - first == increment * i128::from(self.execution_count - 1);
        let trend = match is_linear {
            true if first.signum() == increment.signum() => "which moves away from 0".to_owned(),
            true if first % increment == 0 => {
                format!("which reaches 0 after {} more iterations", -first / increment)
            }
            true => "which steps over 0".to_owned(),
            false => format!("with no 0 in {} iterations", self.execution_count),
        };
        let operands = Vec::from_iter(self.operands.iter().map(i64::to_string));
        format!("it tests {}, ..., {trend}", operands.join(", "))
    }
}
