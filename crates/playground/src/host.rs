//! The browser as a program's host: it provides the clocks, and fails every other request.

use funge_core::vm::Stop;
use funge_core::vm::host::{Host, Reply, Request};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = Date, js_name = now)]
    fn get_unix_time_ms() -> f64;
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn get_monotonic_time_ms() -> f64;
}

pub(crate) struct BrowserHost;

impl Host for BrowserHost {
    /// The page displays the engine's copy, which is rewound with the program.
    fn write(&mut self, _: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    /// The page sends input directly to the engine.
    fn read(&mut self, _: &mut Vec<u8>) -> Result<(), Stop> {
        Err(Stop::NeedsHost)
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        let to_microseconds = |milliseconds: f64| Reply::Number((milliseconds * 1000.0) as i64);
        Ok(match request {
            Request::Clock => to_microseconds(get_unix_time_ms()),
            Request::MonotonicClock => to_microseconds(get_monotonic_time_ms()),
            Request::UtcOffset => Reply::Number(0),
            _ => Reply::Failed,
        })
    }
}
