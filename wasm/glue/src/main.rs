//! `turnlog-glue MODULE.wasm FOLDER [--shrink]` does the one job that we need of the wasm-bindgen CLI, and builds far
//! sooner. With `--shrink` it also makes the module smaller when gzipped, which wasm-opt does not.

mod copies;
mod order;
mod panics;

use std::path::Path;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (module, folder, shrinks) = match arguments.as_slice() {
        [module, folder] => (module, folder, false),
        [module, folder, flag] if flag == "--shrink" => (module, folder, true),
        _ => bail!("usage: turnlog-glue MODULE.wasm FOLDER [--shrink]"),
    };
    let mut output = Bindgen::new()
        .input_path(module)
        .out_name("turnlog")
        .web(true)?
        .typescript(false)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .remove_name_section(shrinks)
        .reset_state_function(true)
        .generate_output()?;
    output.emit(folder)?;
    copies::keep_short_ones_inside(output.wasm_mut());
    if shrinks {
        panics::reduce_to_traps(output.wasm_mut());
    }
    let mut wasm = output.wasm_mut().emit_wasm();
    if shrinks {
        wasm = order::by_likeness(&wasm)?;
    }
    wasmparser::validate(&wasm)?;
    std::fs::write(Path::new(folder).join("turnlog_bg.wasm"), wasm)?;
    Ok(())
}
