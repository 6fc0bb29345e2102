//! `y`. Its values form groups, each listed here from the top of the stack down. A positive operand
//! computes only the group that contains the requested item.

use std::sync::Arc;

use crate::Vector;
use crate::syntax::dialect::WordType;
use crate::vm::fingerprints::operands::Outcome;
use crate::vm::host::{Permission, Request};
use crate::vm::{Context, Stop, Thread, Vm};

const HANDPRINT: i64 = u32::from_be_bytes(*b"FNGE") as i64;
const VERSION: i64 = parse_version_component(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
    + parse_version_component(env!("CARGO_PKG_VERSION_MINOR")) * 100
    + parse_version_component(env!("CARGO_PKG_VERSION_PATCH"));

const SETTING_COUNT: usize = 9;
/// The flags, the paradigm of `=` and the path separator depend on the invocation.
const INVOCATION_SETTING_INDICES: [usize; 3] = [0, 4, 5];

pub(super) fn push_system_info(cx: &mut Context<'_>) -> Outcome {
    match cx.pop() {
        ..=0 => push_all_items(cx)?,
        item_number => {
            let value = pick_item(cx, usize::try_from(item_number - 1).unwrap_or(usize::MAX))?;
            cx.push(value);
        }
    }
    Ok(true)
}

fn push_all_items(cx: &mut Context<'_>) -> Result<(), Stop> {
    let (strings, date_time) = (get_system_strings(cx)?, get_date_time(cx)?);
    let (stack_count, top_size) = (count_stacks(&cx.vm.thread), cx.vm.thread.stack.len());
    cx.charge_value_steps(stack_count)?;
    cx.vm.reserve_stack((strings.len() + stack_count) as u64)?;
    match cx.vm.thread.stack.as_vec_mut() {
        Some(values) => values.extend_from_slice(&strings),
        None => cx.push_all(strings.iter().copied()),
    }
    for depth in (1..stack_count).rev() {
        cx.push(get_stack_size(&cx.vm.thread, depth) as i64);
    }
    cx.push_all([top_size as i64, stack_count as i64]);
    cx.push_all(date_time.into_iter().rev());
    for vector in
        get_bounds(cx.vm).into_iter().rev().chain(get_ip_vectors(&cx.vm.thread).into_iter().rev())
    {
        cx.push_vector(vector);
    }
    cx.push_all(get_settings(cx.vm).into_iter().rev());
    Ok(())
}

fn pick_item(cx: &mut Context<'_>, mut index: usize) -> Result<i64, Stop> {
    let dimension_count = cx.get_dimension_count();
    let get_component = |vectors: &[Vector], index: usize| {
        vectors[index / dimension_count].to_array()[dimension_count - 1 - index % dimension_count]
    };
    // Returns the index within the next group of `length` items, or skips that group.
    let mut locate_in_group = |length: usize| {
        let group_index = (index < length).then_some(index);
        index = index.saturating_sub(length);
        group_index
    };
    if let Some(index) = locate_in_group(SETTING_COUNT) {
        if INVOCATION_SETTING_INDICES.contains(&index) {
            cx.vm.require_invocation_options()?;
        }
        Ok(get_settings(cx.vm)[index])
    } else if let Some(index) = locate_in_group(3 * dimension_count) {
        Ok(get_component(&get_ip_vectors(&cx.vm.thread), index))
    } else if let Some(index) = locate_in_group(2 * dimension_count) {
        Ok(get_component(&get_bounds(cx.vm), index))
    } else if let Some(index) = locate_in_group(2) {
        Ok(get_date_time(cx)?[index])
    } else if locate_in_group(1).is_some() {
        Ok(count_stacks(&cx.vm.thread) as i64)
    } else if let Some(depth) = locate_in_group(count_stacks(&cx.vm.thread)) {
        Ok(get_stack_size(&cx.vm.thread, depth) as i64)
    } else {
        let strings = get_system_strings(cx)?;
        Ok(match locate_in_group(strings.len()) {
            Some(index) => strings[strings.len() - 1 - index],
            None => cx.vm.thread.stack.peek(index),
        })
    }
}

fn get_settings(vm: &Vm) -> [i64; SETTING_COUNT] {
    let allows = |permission| i64::from(vm.options().permissions.allows(permission));
    let [read, write, exec] = [Permission::Read, Permission::Write, Permission::Exec].map(allows);
    let cell_bytes = match vm.dialect().word {
        WordType::I32 => 4,
        WordType::I64 => 8,
    };
    let (flags, paradigm, team_number) = (1 | read << 1 | write << 2 | exec << 3, exec, 0);
    let separator = std::path::MAIN_SEPARATOR as i64;
    let (dimension_count, id) =
        (vm.dialect().language.dimension_count() as i64, vm.thread.id as i64);
    [flags, cell_bytes, HANDPRINT, VERSION, paradigm, separator, dimension_count, id, team_number]
}

fn get_ip_vectors(thread: &Thread) -> [Vector; 3] {
    [thread.cursor.position, thread.cursor.delta, thread.storage_offset]
}

fn get_bounds(vm: &mut Vm) -> [Vector; 2] {
    let bounds = vm.space.get_bounds();
    bounds.map_or([Vector::ZERO; 2], |bounds| [bounds.min, bounds.max - bounds.min])
}

fn get_date_time(cx: &mut Context<'_>) -> Result<[i64; 2], Stop> {
    let now = cx.get_date_time(0)?;
    let pack =
        |high: i64, middle: i8, low: i8| (high * 256 + i64::from(middle)) * 256 + i64::from(low);
    Ok([
        pack(i64::from(now.year()) - 1900, now.month(), now.day()),
        pack(now.hour().into(), now.minute(), now.second()),
    ])
}

fn count_stacks(thread: &Thread) -> usize {
    thread.under_stacks.len() + 1
}

fn get_stack_size(thread: &Thread, depth: usize) -> usize {
    match depth {
        0 => thread.stack.len(),
        _ => thread.under_stacks[thread.under_stacks.len() - depth].len(),
    }
}

/// Returns the arguments and the environment, from the bottom of the stack up.
fn get_system_strings(cx: &mut Context<'_>) -> Result<Arc<[i64]>, Stop> {
    if let Some(strings) = &cx.vm.fingerprint_state.system_strings {
        return Ok(Arc::clone(strings));
    }
    cx.vm.require_invocation_options()?;
    let arguments = cx.vm.options().arguments.iter();
    let mut bytes: Vec<u8> = arguments.flat_map(|text| text.iter().chain(&[0])).copied().collect();
    bytes.extend([0, 0]);
    // Most programs use `y` for other items, so a missing permission is not reported.
    if cx.vm.options().permissions.allows(Permission::Env) {
        bytes.extend(cx.request(Request::Environment)?.into_bytes().unwrap_or_default());
    }
    bytes.push(0);
    cx.charge_allocation(bytes.len() as u64, size_of::<i64>())?;
    let strings = bytes.into_iter().rev().map(i64::from).collect();
    Ok(Arc::clone(cx.vm.fingerprint_state.system_strings.insert(strings)))
}

const fn parse_version_component(digits: &str) -> i64 {
    match i64::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("each component of the package version must be a decimal number"),
    }
}
