//! A test program and its run configuration.

use funge_core::vm::Options;
use funge_core::vm::fingerprints::FINGERPRINTS;
use funge_core::vm::host::MemoryHost;
use funge_core::{Dialect, Language, Source, Text, Vector, Vm};

pub struct Case {
    pub text: String,
    pub dialect: Dialect,
    /// Loaded before the first step.
    pub fingerprint: Option<&'static str>,
    /// The start positions of additional threads, whose delta is east.
    pub thread_positions: Vec<Vector>,
    pub options: Options,
    pub input: Vec<u8>,
    /// The threshold of `StressPolicy`. `None` selects `AdaptivePolicy`, as in `funge run`.
    pub threshold: Option<u64>,
    pub back_off: u64,
    pub max_instruction_count: usize,
    pub batch_steps: u64,
}

impl Case {
    pub fn new(text: &str, language: Language) -> Self {
        Self {
            text: text.to_owned(),
            dialect: language.into(),
            fingerprint: None,
            thread_positions: Vec::new(),
            options: Options { max_steps: 1_000_000, ..Options::default() },
            input: Vec::new(),
            threshold: Some(1000),
            back_off: 0,
            max_instruction_count: 20_000,
            batch_steps: u64::MAX,
        }
    }

    pub fn create_vm(&self) -> (Vm, MemoryHost) {
        let source = Source::new(Text::decode(&self.text).unwrap(), self.dialect);
        let mut vm = Vm::new(&source, self.options.clone());
        let fingerprints = FINGERPRINTS.iter().filter(|it| Some(it.name) == self.fingerprint);
        fingerprints.for_each(|fingerprint| vm.thread.bindings.load(fingerprint));
        for (&position, id) in self.thread_positions.iter().zip(1..) {
            let mut thread = vm.thread.clone();
            (thread.id, thread.cursor.position) = (id, position);
            vm.waiting_threads.push_back(thread);
        }
        (vm, MemoryHost::with_input(&*self.input))
    }
}
