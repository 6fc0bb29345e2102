//! The operations that an instruction can perform on a running program.

use super::{Observer, RuntimeWarning, Stop, Vm};
use crate::Vector;
use crate::vm::host::{Host, Permission, Reply, Request};

/// A VM during a step. These methods enforce the limits and permissions, and notify the observer.
pub struct Context<'a, O: Observer + ?Sized + 'a = dyn Observer + 'a> {
    /// The state of the run; direct access bypasses the observer.
    pub vm: &'a mut Vm,
    /// Performs input, output and system requests.
    pub host: &'a mut dyn Host,
    /// Receives the events of the step.
    pub observer: &'a mut O,
}

impl<O: Observer + ?Sized> Context<'_, O> {
    /// Erases the observer's type, for code that is not instantiated per observer.
    pub(super) fn as_dyn(&mut self) -> Context<'_> {
        Context { vm: self.vm, host: self.host, observer: self.observer.as_observer() }
    }

    /// Pops from the current thread's top stack; 0 if it is empty.
    #[inline(always)]
    pub fn pop(&mut self) -> i64 {
        self.vm.thread.stack.pop()
    }

    /// Pushes `value`, wrapped to the word width.
    #[inline]
    pub fn push(&mut self, value: i64) {
        self.push_word(self.vm.dialect.word.wrap(value));
    }

    #[inline(always)]
    pub(super) fn push_word(&mut self, value: i64) {
        self.vm.checks.record_value(value);
        if !self.vm.thread.stack.try_push(value) {
            grow_and_push(self.vm, value);
        }
    }

    /// Pops one component per dimension, the last axis first; the other components are 0.
    pub fn pop_vector(&mut self) -> Vector {
        let mut axes = [0; 3];
        for axis in (0..self.vm.dialect.language.dimension_count()).rev() {
            axes[axis] = self.pop();
        }
        axes.into()
    }

    /// Pushes one component of `vector` per dimension, x first.
    pub fn push_vector(&mut self, vector: Vector) {
        for &axis in &vector.to_array()[..self.vm.dialect.language.dimension_count()] {
            self.push(axis);
        }
    }

    /// Reads the cell at an absolute position as data; 0 outside the playfield.
    #[inline(always)]
    pub fn read(&mut self, position: Vector) -> i64 {
        let Some(value) = self.vm.space.get(position) else {
            self.report_runtime_warning(RuntimeWarning::OutOfBoundsRead { target: position });
            return 0;
        };
        self.observer.on_read(position, value);
        if !self.vm.checks.allows_load(value) {
            self.check_load(position, value);
        }
        value
    }

    /// Writes the cell at an absolute position; does nothing outside the playfield.
    #[inline(always)]
    pub fn write(&mut self, position: Vector, value: i64) {
        let stored_value = self.vm.dialect.cell.wrap(value);
        let may_allocate = self.vm.space.dense().get_index(position).is_none();
        let Some(old_value) = self.vm.space.replace(position, value) else {
            return self
                .report_runtime_warning(RuntimeWarning::OutOfBoundsWrite { target: position });
        };
        self.observer.on_write(position, old_value, stored_value, value);
        if !self.vm.checks.allows_store(value) {
            self.check_store(position, value, stored_value);
        }
        if may_allocate {
            let charge_result = self.vm.charge_memory(0);
            self.vm.defer_memory_error(charge_result);
        }
    }

    /// Sends `request` to the host. Returns [`Reply::Failed`] if its permission is not granted.
    pub fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        if let Some(permission) = request.get_required_permission()
            && !self.check_permission(permission)?
        {
            return Ok(Reply::Failed);
        }
        self.vm.console.flush(self.host)?;
        self.host.request(request)
    }

    /// Returns whether `permission` is granted, and reports a run-time warning if not.
    pub fn check_permission(&mut self, permission: Permission) -> Result<bool, Stop> {
        let is_allowed = self.vm.options.permissions.allows(permission);
        if !is_allowed {
            self.report_runtime_warning(RuntimeWarning::PermissionDenied(permission));
        }
        Ok(is_allowed)
    }

    /// Reports `warning` to the observer, and to the host if it is the first of its kind.
    #[cold]
    pub fn report_runtime_warning(&mut self, warning: RuntimeWarning) {
        self.observer.on_runtime_warning(warning);
        if !self.vm.has_reported(warning) {
            self.vm.reported_warning_mask |= warning.get_kind_mask();
            self.host.report_runtime_warning(self.vm.thread.cursor.position, warning);
        }
    }
}

#[cold]
fn grow_and_push(vm: &mut Vm, value: i64) {
    if vm.memory_meter.is_exhausted {
        return;
    }
    let reserve_result = vm.reserve_stack(1);
    if reserve_result.is_ok() {
        vm.thread.stack.push(value);
    }
    vm.defer_memory_error(reserve_result);
}
