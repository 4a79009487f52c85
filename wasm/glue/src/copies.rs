//! Engines leave WebAssembly for each `memory.copy`, which costs far more than moving a few bytes does. Most copies
//! are that short, so all go through one function that makes those with plain loads and stores.

use walrus::ir::{self, BinaryOp, Instr, InstrSeq, LoadKind, MemArg, StoreKind, Value, VisitorMut};
use walrus::{FunctionBuilder, FunctionId, InstrSeqBuilder, LocalId, MemoryId, Module, ModuleLocals, ValType};

/// A copy of up to this many bytes stays in WebAssembly.
const SHORT_BYTES_MAX: i32 = 128;
const VECTOR_BYTES: i32 = 16;

pub fn keep_short_ones_inside(module: &mut Module) {
    let Some(memory) = module.memories.iter().next().map(walrus::Memory::id) else { return };
    let copy = add_function(module, memory);
    for (_, function) in module.funcs.iter_local_mut().filter(|(id, _)| *id != copy) {
        let entry = function.entry_block();
        ir::dfs_pre_order_mut(&mut Redirect { memory, copy }, function, entry);
    }
}

struct Redirect {
    memory: MemoryId,
    copy: FunctionId,
}

impl VisitorMut for Redirect {
    fn start_instr_seq_mut(&mut self, InstrSeq { instrs, .. }: &mut InstrSeq) {
        for at in 0..instrs.len() {
            if !matches!(instrs[at].0, Instr::MemoryCopy(_)) {
                continue;
            }
            // The scans of text load each block this way.
            if let [.., (length @ Instr::Const(ir::Const { value: Value::I32(VECTOR_BYTES) }), _)] = &mut instrs[..at] {
                let (_, load, store) = kinds(VECTOR_BYTES);
                *length = ir::Load { memory: self.memory, kind: load, arg: place(0) }.into();
                instrs[at].0 = ir::Store { memory: self.memory, kind: store, arg: place(0) }.into();
            } else {
                instrs[at].0 = ir::Call { func: self.copy }.into();
            }
        }
    }
}

fn add_function(module: &mut Module, memory: MemoryId) -> FunctionId {
    let parameters @ [target, source, length] = [ValType::I32; 3].map(|kind| module.locals.add(kind));
    let mut function = FunctionBuilder::new(&mut module.types, &[ValType::I32; 3], &[]);
    let mut body = function.name("copy".into()).func_body();
    let is_at_least = |body: &mut InstrSeqBuilder, bytes: i32| {
        body.local_get(length).i32_const(bytes).binop(BinaryOp::I32GeU);
    };
    let long = |then: &mut InstrSeqBuilder| {
        then.local_get(target).local_get(source).local_get(length).memory_copy(memory, memory).return_();
    };
    is_at_least(&mut body, SHORT_BYTES_MAX + 1);
    body.if_else(None, long, |_| {});
    for half in (0..SHORT_BYTES_MAX.ilog2()).rev().map(|power| 1 << power) {
        is_at_least(&mut body, half);
        body.if_else(None, |then| copy_both_ends(then, &mut module.locals, memory, parameters, half), |_| {});
    }
    function.finish(parameters.into(), &mut module.funcs)
}

/// Copies the first and the last `half` bytes, which between them cover all. The two places may overlap, so every
/// load comes before the first store.
fn copy_both_ends(
    body: &mut InstrSeqBuilder,
    locals: &mut ModuleLocals,
    memory: MemoryId,
    [target, source, length]: [LocalId; 3],
    half: i32,
) {
    let width = half.min(VECTOR_BYTES);
    let (kind, load, store) = kinds(width);
    let address = |body: &mut InstrSeqBuilder, start: LocalId, is_last: bool| {
        body.local_get(start);
        if is_last {
            body.local_get(length).binop(BinaryOp::I32Add).i32_const(half).binop(BinaryOp::I32Sub);
        }
    };
    let offsets = (0..half / width).map(|index| (index * width).cast_unsigned());
    let moves = offsets.flat_map(|offset| [false, true].map(|is_last| (is_last, place(offset))));
    let moves: Vec<_> = moves.map(|(is_last, place)| (is_last, place, locals.add(kind))).collect();
    for &(is_last, place, value) in &moves {
        address(body, source, is_last);
        body.load(memory, load, place).local_set(value);
    }
    for &(is_last, place, value) in &moves {
        address(body, target, is_last);
        body.local_get(value).store(memory, store, place);
    }
    body.return_();
}

fn place(offset: u32) -> MemArg {
    MemArg { align: 1, offset: offset.into() }
}

fn kinds(width: i32) -> (ValType, LoadKind, StoreKind) {
    let (kind, atomic) = (ir::ExtendedLoad::ZeroExtend, false);
    match width {
        1 => (ValType::I32, LoadKind::I32_8 { kind }, StoreKind::I32_8 { atomic }),
        2 => (ValType::I32, LoadKind::I32_16 { kind }, StoreKind::I32_16 { atomic }),
        4 => (ValType::I32, LoadKind::I32 { atomic }, StoreKind::I32 { atomic }),
        8 => (ValType::I64, LoadKind::I64 { atomic }, StoreKind::I64 { atomic }),
        _ => (ValType::V128, LoadKind::V128, StoreKind::V128),
    }
}
