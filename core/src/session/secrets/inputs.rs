//! Keeps in memory the inputs of open calls as they were written, so that their tools do not run with replacements.

use crate::json::Json;
use crate::log::entry::{AdmissionEntry, Entry, Kind};
use crate::model::item::CallRef;
use crate::model::message::Role;
use crate::provider::dialect;

/// A call that is closed by an appended message, or never, is forgotten once there are more than these.
const INPUTS_MAX: usize = 256;

/// Each call with `[stored, written]`: an input as the log has it, and as the model or the validator gave it.
pub type WrittenInputs = Vec<(CallRef, Json)>;

/// `entry` has been stored for `written`.
pub fn note(inputs: &mut WrittenInputs, entry: &Entry, written: &Kind) {
    let mut add = |call, stored: &Json, written: &Json| {
        inputs.extend((stored != written).then(|| (call, Json::of(&[stored, written]))));
    };
    match (&entry.kind, written) {
        (Kind::Message(stored), Kind::Message(written)) => {
            if stored.role == Role::Assistant && stored.message != written.message {
                let [new, old] = [stored, written].map(|own| dialect::read(own.dialect, &own.message));
                let Some((new, old)) = new.zip(old) else { return };
                for ((position, new), (_, old)) in new.calls().zip(old.calls()) {
                    add(CallRef { seq: entry.seq, position }, &new.input, &old.input);
                }
            } else if let Some(result) = &stored.result {
                inputs.retain(|(call, _)| *call != result.call);
            }
        }
        (
            Kind::Admission(AdmissionEntry { call, input: Some(stored), .. }),
            Kind::Admission(AdmissionEntry { input: Some(written), .. }),
        ) => add(*call, stored, written),
        _ => {}
    }
    inputs.drain(..inputs.len().saturating_sub(INPUTS_MAX));
}

/// Puts back what `input` was written as, if this handle has stored it.
pub fn restore(inputs: &WrittenInputs, call: CallRef, input: &mut Json) {
    for (_, pair) in inputs.iter().rev().filter(|(own, _)| *own == call) {
        let mut pair = pair.items();
        if pair.next().as_ref() == Some(input) {
            return *input = pair.next().unwrap_or_default();
        }
    }
}
