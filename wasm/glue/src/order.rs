//! Puts functions that are alike side by side, since gzip looks only 32 KB back.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;

use anyhow::Result;
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{CodeSectionReader, FunctionBody, FunctionSectionReader, Operator, Parser, Payload, TypeRef};

/// Functions are alike by the runs of this many bytes that they share.
const RUN_BYTES: usize = 6;
/// A run that more functions have says nothing about any of them.
const SHARERS_MAX: usize = 200;
const LOOK_BACK_BYTES: usize = 22_000;
/// A call to an index below this takes a byte less.
const SHORT_INDEXES: usize = 128;

pub fn by_likeness(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut imported, mut bodies) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                imported = imports.into_imports().flatten().filter(|it| matches!(it.ty, TypeRef::Func(_))).count();
            }
            Payload::CodeSectionEntry(body) => bodies.push(body),
            _ => {}
        }
    }
    let mut order = most_called(&bodies, imported)?;
    chain(&mut order, &bodies);
    let mut indexes: Vec<u32> = (0..(imported + order.len()) as u32).collect();
    for (new, old) in order.iter().enumerate() {
        indexes[imported + old] = (imported + new) as u32;
    }
    let mut module = Module::new();
    Reorder { order, indexes }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

fn most_called(bodies: &[FunctionBody], imported: usize) -> Result<Vec<usize>> {
    let mut calls = vec![0; imported + bodies.len()];
    for body in bodies {
        for operator in body.get_operators_reader()? {
            if let Operator::Call { function_index } = operator? {
                calls[function_index as usize] += 1;
            }
        }
    }
    let mut order: Vec<_> = (0..bodies.len()).collect();
    order.sort_by_key(|function| Reverse(calls[imported + function]));
    order.truncate(SHORT_INDEXES.saturating_sub(imported));
    Ok(order)
}

/// Completes `order`, each time with the function that shares most with the last few.
fn chain(order: &mut Vec<usize>, bodies: &[FunctionBody]) {
    let (runs, sharers) = shared_runs(bodies);
    let mut left: Vec<_> = (0..bodies.len()).filter(|function| !order.contains(function)).collect();
    let (mut likeness, mut in_reach) = (vec![0_i64; bodies.len()], vec![0_i64; sharers.len()]);
    let mut count = |likeness: &mut [i64], function: usize, change: i64| {
        for &run in &runs[function] {
            let was_in_reach = in_reach[run] > 0;
            in_reach[run] += change;
            if was_in_reach != (in_reach[run] > 0) {
                let weight = 1_000_000 / (100 * sharers[run].len() as i64).isqrt();
                sharers[run].iter().for_each(|sharer| likeness[*sharer] += change * weight);
            }
        }
    };
    let size = |function: usize| bodies[function].as_bytes().len();
    let (mut recent, mut recent_bytes) = (VecDeque::new(), 0);
    while let Some(best) = (0..left.len()).max_by_key(|at| likeness[left[*at]] / (size(left[*at]) as i64 + 60)) {
        let function = left.remove(best);
        order.push(function);
        count(&mut likeness, function, 1);
        while let Some(oldest) = recent.pop_front_if(|_| recent_bytes + size(function) > LOOK_BACK_BYTES) {
            count(&mut likeness, oldest, -1);
            recent_bytes -= size(oldest);
        }
        recent.push_back(function);
        recent_bytes += size(function);
    }
}

/// The runs of each function, and the functions of each run.
fn shared_runs(bodies: &[FunctionBody]) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
    let mut by_bytes = HashMap::<_, Vec<usize>>::new();
    for (function, body) in bodies.iter().enumerate() {
        for run in body.as_bytes().windows(RUN_BYTES) {
            let sharers = by_bytes.entry(run).or_default();
            sharers.extend((sharers.last() != Some(&function)).then_some(function));
        }
    }
    let sharers: Vec<_> = by_bytes.into_values().filter(|sharers| (2..=SHARERS_MAX).contains(&sharers.len())).collect();
    let mut runs = vec![Vec::new(); bodies.len()];
    for (run, sharers) in sharers.iter().enumerate() {
        sharers.iter().for_each(|function| runs[*function].push(run));
    }
    (runs, sharers)
}

struct Reorder {
    /// The old place of each function in the code section, in the new order.
    order: Vec<usize>,
    /// The new index for each old one, imports included.
    indexes: Vec<u32>,
}

type Reencoded<T> = Result<T, reencode::Error>;

impl Reencode for Reorder {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Reencoded<u32> {
        Ok(self.indexes[function as usize])
    }

    fn parse_function_section(&mut self, new: &mut FunctionSection, old: FunctionSectionReader) -> Reencoded<()> {
        let types = old.into_iter().collect::<Result<Vec<_>, _>>()?;
        for function in &self.order {
            new.function(types[*function]);
        }
        Ok(())
    }

    fn parse_code_section(&mut self, new: &mut CodeSection, old: CodeSectionReader) -> Reencoded<()> {
        let bodies = old.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.order.clone().into_iter().try_for_each(|function| self.parse_function_body(new, bodies[function].clone()))
    }
}
