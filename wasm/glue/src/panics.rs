//! A panic in WebAssembly prints nothing and ends in a trap, after which the driver drops the instance. So what leads
//! up to the trap is dead weight. Rust's own `panic = "immediate-abort"` would remove it, but needs a nightly compiler.

use walrus::ir::{self, Instr, InstrSeq, VisitorMut};
use walrus::{ConstExpr, DataKind, Module};

/// A `core::panic::Location` is the address and length of a file's name, a line and a column.
const LOCATION_BYTES: usize = 16;

pub fn reduce_to_traps(module: &mut Module) {
    for (_, function) in module.funcs.iter_local_mut() {
        let entry = function.entry_block();
        ir::dfs_pre_order_mut(&mut TrapAtOnce, function, entry);
    }
    walrus::passes::gc::run(module);
    for id in module.data.iter().map(walrus::Data::id).collect::<Vec<_>>() {
        let data = module.data.get_mut(id);
        if let DataKind::Active { offset: ConstExpr::Value(ir::Value::I32(address)), .. } = data.kind {
            blank_locations(&mut data.value, address as usize);
        }
    }
}

/// Drops the instructions between the last branch and a trap.
struct TrapAtOnce;

impl VisitorMut for TrapAtOnce {
    fn start_instr_seq_mut(&mut self, InstrSeq { instrs, .. }: &mut InstrSeq) {
        if let Some(((Instr::Unreachable(_), _), before)) = instrs.split_last() {
            let straight = before.iter().rev().take_while(|(instruction, _)| cannot_branch(instruction)).count();
            instrs.drain(before.len() - straight..before.len());
        }
    }
}

fn cannot_branch(instruction: &Instr) -> bool {
    use Instr::*;
    matches!(
        instruction,
        Call(_) | Const(_) | LocalGet(_) | LocalSet(_) | LocalTee(_) | Load(_) | Store(_) | Binop(_) | Unop(_)
    )
}

/// Only a panic's message reads a location. Its file's name ends in `.rs` and a zero byte, which no other text does.
fn blank_locations(data: &mut [u8], address: usize) {
    let word = |at: usize| u32::from_le_bytes([data[at], data[at + 1], data[at + 2], data[at + 3]]) as usize;
    let mut unread = Vec::new();
    for at in (address.next_multiple_of(4) - address..data.len().saturating_sub(LOCATION_BYTES)).step_by(4) {
        let Some(name) = word(at).checked_sub(address) else { continue };
        let name = name..name + word(at + 4) + 1;
        let is_name = |text: &[u8]| text.strip_suffix(b".rs\0").is_some_and(|it| it.iter().all(u8::is_ascii_graphic));
        if data.get(name.clone()).is_some_and(is_name) {
            unread.extend([at..at + LOCATION_BYTES, name]);
        }
    }
    unread.into_iter().for_each(|range| data[range].fill(0));
}
