//! `turnlog-glue MODULE.wasm FOLDER [--strip]` does the one job that we need of the wasm-bindgen CLI, and builds far
//! sooner. `--strip` leaves out the functions' names, which only a profile needs.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (module, folder, strips) = match arguments.as_slice() {
        [module, folder] => (module, folder, false),
        [module, folder, flag] if flag == "--strip" => (module, folder, true),
        _ => bail!("usage: turnlog-glue MODULE.wasm FOLDER [--strip]"),
    };
    Bindgen::new()
        .input_path(module)
        .out_name("turnlog")
        .web(true)?
        .typescript(false)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .remove_name_section(strips)
        .reset_state_function(true)
        .generate(folder)
}
