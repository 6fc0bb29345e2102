use super::define::{fixed_or_reflect, stack_or_reflect};
use super::operands::Outcome;
use crate::vm::host::Request;
use crate::vm::{Context, Stop};

fingerprint! { "EVAR" "Environment variables" needs Env:
    b'G' "Get a variable; empty if unset" ({name}) -> ({value}) needs Env
        => stack_or_reflect(get_variable);
    b'N' "Count the variables" () -> (n) needs Env => fixed_or_reflect(0, 1, count_variables);
    b'P' "Set a variable" ({"name=value"}) -> () needs Env => stack_or_reflect(set_variable);
    b'V' "Get the nth variable" (n) -> ({"name=value"}) needs Env => stack_or_reflect(get_nth_variable);
}

/// Returns the `NAME=VALUE` entries; `None` if the request fails.
fn read_variables(cx: &mut Context<'_>) -> Result<Option<Vec<Vec<u8>>>, Stop> {
    let Some(environment) = cx.request_data(Request::Environment)?.into_bytes() else {
        return Ok(None);
    };
    cx.charge_value_steps(environment.len())?;
    let entries = environment.split(|&byte| byte == 0).filter(|entry| !entry.is_empty());
    Ok(Some(entries.map(<[u8]>::to_vec).collect()))
}

fn get_variable(cx: &mut Context<'_>) -> Outcome {
    let name = cx.pop_text()?;
    let Some(variables) = read_variables(cx)? else { return Ok(false) };
    let value = variables.iter().find_map(|entry| entry.strip_prefix(&*name)?.strip_prefix(b"="));
    cx.push_string(value.unwrap_or_default())
}

fn count_variables(cx: &mut Context<'_>) -> Outcome {
    let count = read_variables(cx)?.map(|variables| [variables.len() as i64]);
    cx.push_or_reflect(count)
}

fn get_nth_variable(cx: &mut Context<'_>) -> Outcome {
    let Ok(index) = usize::try_from(cx.pop()) else { return Ok(false) };
    let entry = read_variables(cx)?.and_then(|variables| variables.into_iter().nth(index));
    entry.map_or(Ok(false), |entry| cx.push_string(&entry))
}

fn set_variable(cx: &mut Context<'_>) -> Outcome {
    let entry = cx.pop_text()?;
    let Some(separator_index) = memchr::memchr(b'=', &entry) else { return Ok(false) };
    cx.vm.fingerprint_state.system_strings = None;
    cx.try_request(Request::SetVariable {
        name: &entry[..separator_index],
        value: &entry[separator_index + 1..],
    })
}
