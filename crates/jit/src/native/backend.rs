//! Compiles a graph and its register assignment to executable memory with Cranelift.

use std::mem::ManuallyDrop;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Final, MachBufferFinalized};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use super::{Code, Entry, Frame, SideTables};
use crate::emit::{self, CompilationJob};

/// With the `foreign-targets` feature, tests compile each function for these as well.
const FOREIGN_TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

const CACHE_LINE_SIZE: usize = 64;
/// The alignment that a function's embedded constants require.
const CODE_ALIGNMENT: usize = 16;

pub struct Backend {
    isa: OwnedTargetIsa,
    foreign_isas: Vec<OwnedTargetIsa>,
    context: cranelift_codegen::Context,
    builder: FunctionBuilderContext,
}

/// A function that has been emitted into the backend's context but not yet compiled.
pub struct EmittedFunction {
    tables: SideTables,
    /// The number of Cranelift instructions.
    pub instruction_count: usize,
}

impl Backend {
    /// `None` if Cranelift has no 64-bit code generator for this machine.
    pub fn for_host() -> Option<Self> {
        let mut flags = settings::builder();
        let enable_verifier = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [
            // Optimisation doubles the compile time, and was measured 5% slower on average.
            ("opt_level", "none"),
            ("enable_verifier", enable_verifier),
            ("unwind_info", "false"),
            ("is_pic", "false"),
        ] {
            flags.set(name, value).ok()?;
        }
        let flags = settings::Flags::new(flags);
        let targets = FOREIGN_TARGETS.iter().filter(|_| cfg!(feature = "foreign-targets"));
        let foreign_isas = targets.map(|name| {
            let builder = isa::lookup_by_name(name).expect("`foreign-targets` enables this ISA");
            builder.finish(flags.clone()).expect("the flags are valid for every ISA")
        });
        let foreign_isas = foreign_isas.collect();
        let isa = cranelift_native::builder().ok()?.finish(flags).ok()?;
        let (context, builder) = (cranelift_codegen::Context::new(), FunctionBuilderContext::new());
        (isa.pointer_type() == I64).then_some(Self { isa, foreign_isas, context, builder })
    }

    pub fn emit_function(&mut self, job: &CompilationJob<'_>) -> EmittedFunction {
        self.context.clear();
        let tables = build_function(&mut self.context.func, &mut self.builder, job, &*self.isa);
        EmittedFunction { tables, instruction_count: self.context.func.dfg.num_insts() }
    }

    /// Returns `None` if the system refuses executable memory.
    pub fn compile(&mut self, job: &CompilationJob<'_>, emitted: EmittedFunction) -> Option<Code> {
        let EmittedFunction { tables, .. } = emitted;
        log::debug!(target: "ir", "{}", self.context.func.display());
        let builder = JITBuilder::with_isa(self.isa.clone(), default_libcall_names());
        let mut module = JITModule::new(builder);
        let id = module.declare_anonymous_function(&self.context.func.signature).ok()?;
        let compiled = self.context.compile(&*self.isa, &mut Default::default());
        debug_assert!(compiled.is_ok(), "{:?}", compiled.err());
        let buffer = &compiled.ok()?.buffer;
        is_position_independent(buffer).then_some(())?;
        let mut locations = buffer.get_srclocs_sorted().iter();
        let hottest_loop =
            locations.find(|location| location.loc.bits() == emit::HOTTEST_LOOP_SRCLOC);
        let padding =
            hottest_loop.map_or(0, |location| compute_loop_padding(location.start as usize));
        let bytes = [&[0; CACHE_LINE_SIZE][..padding], buffer.data()].concat();
        module.define_function_bytes(id, CACHE_LINE_SIZE as u64, &bytes, &[]).ok()?;
        module.finalize_definitions().ok()?;
        self.compile_for_foreign_targets(job);

        let CompilationJob { graph, register_assignment: assignment, .. } = job;
        let stack_growths = assignment
            .order
            .iter()
            .map(|&node| assignment.nodes[node].cached_slot_count + graph.nodes[node].max_growth);
        let entries = assignment.iter_entries().map(|node| &assignment.nodes[node]);
        Some(Code {
            // SAFETY: the function was declared with this signature, in the host's convention.
            function: unsafe {
                std::mem::transmute::<*const u8, unsafe extern "C" fn(*mut Frame, usize) -> usize>(
                    module.get_finalized_function(id).add(padding),
                )
            },
            module: ManuallyDrop::new(module),
            entries: entries
                .map(|node| Entry {
                    min_depth: node.min_depth,
                    cached_slot_count: node.cached_slot_count,
                })
                .collect(),
            tables,
            cell_count: job.cell_flags.layout().region().volume() as usize,
            cell_flags: job.cell_flags.as_ptr(),
            headroom: if job.checks_pushes { 0 } else { stack_growths.max().unwrap_or(0) },
            uses_streams: assignment.order.iter().any(|&node| graph.uses_streams(node)),
            invalidates_caches: !job.updates_caches
                && assignment.order.iter().any(|&node| graph.has_store(node)),
            max_overrun_steps: assignment
                .order
                .iter()
                .map(|&node| graph.count_max_steps(node))
                .sum(),
        })
    }

    fn compile_for_foreign_targets(&mut self, job: &CompilationJob<'_>) {
        for isa in &self.foreign_isas {
            self.context.clear();
            build_function(&mut self.context.func, &mut self.builder, job, &**isa);
            match self.context.compile(&**isa, &mut Default::default()) {
                Ok(compiled) => {
                    assert!(is_position_independent(&compiled.buffer), "{}", isa.triple())
                }
                Err(error) => panic!("cannot compile for {}: {:?}", isa.triple(), error.inner),
            }
        }
    }
}

/// Whether the code can run at any multiple of [`CODE_ALIGNMENT`].
fn is_position_independent(buffer: &MachBufferFinalized<Final>) -> bool {
    buffer.relocs().is_empty() && buffer.alignment as usize <= CODE_ALIGNMENT
}

/// The padding before a function that aligns the loop at `offset` near the start of a cache line.
/// A short loop that spans two cache lines can take 50% longer.
fn compute_loop_padding(offset: usize) -> usize {
    (offset - offset % CODE_ALIGNMENT).wrapping_neg() % CACHE_LINE_SIZE
}

fn build_function(
    function: &mut Function,
    context: &mut FunctionBuilderContext,
    job: &CompilationJob<'_>,
    isa: &dyn TargetIsa,
) -> SideTables {
    function.signature.call_conv = isa.default_call_conv();
    function.signature.params = vec![AbiParam::new(I64); 2];
    function.signature.returns = vec![AbiParam::new(I64)];
    let mut builder = FunctionBuilder::new(function, context);
    let tables = emit::emit_function(job, &mut builder);
    builder.finalize(isa.frontend_config());
    tables
}
