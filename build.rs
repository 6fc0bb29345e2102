//! Sets a link option that reduces start-up time, which dominates a small program's run time.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let get_target_cfg =
        |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_static = get_target_cfg("FEATURE").split(',').any(|feature| feature == "crt-static");
    if get_target_cfg("OS") == "linux" && get_target_cfg("ENV") == "gnu" && !is_static {
        // Linking the unwinder statically saves loading one shared library.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
