//! Sorts the pieces of streamed calls, which hosts number and name in many ways.

use crate::json::Json;
use crate::provider::response::arguments::objects;
use crate::provider::response::partial::{Partial, escaped};
use crate::provider::response::stream::Live;

#[derive(Default)]
pub struct Calls {
    calls: Vec<Call>,
    /// How many of them the user has been told of.
    announced: usize,
}

#[derive(Default)]
struct Call {
    index: Json,
    fields: Partial,
    name: String,
    /// How many pieces had a name.
    times_named: usize,
    has_input: bool,
}

impl Calls {
    /// The call that a piece belongs to, unless it starts one.
    fn continued(&self, index: &Json, id: &Json, name: &Json, arguments: &Json) -> Option<usize> {
        let (has_id, has_name) = (!id.text().is_empty(), !name.text().is_empty());
        let goes_on = arguments.text().trim_start().starts_with(|first| first != '{');
        let is_at_index = |call: &Call| index.is_null() || call.index == *index;
        let has_the_id = |call: &Call| has_id && call.fields.get("id") == *id;
        // Some hosts give one id to all calls, so another name after the arguments starts a call all the same.
        let fits_name = |call: &Call| !has_name || name.is(&call.name) || call.name.is_empty() || !call.has_input;
        let by_both = self.calls.iter().rposition(|call| has_the_id(call) && is_at_index(call) && fits_name(call));
        // Some give every call the index 0, or none. Others make a new id for each piece.
        let by_index = self.calls.iter().rposition(is_at_index).filter(|at| {
            let call = &self.calls[*at];
            let own_id = call.fields.get("id");
            match (has_name, has_id) {
                (false, _) => true,
                _ if goes_on && name.is(&call.name) => true,
                (true, true) => own_id.is_null() && !call.has_input,
                (true, false) if index.is_null() => own_id.is_string() && !call.has_input,
                (true, false) => fits_name(call),
            }
        });
        // Others again count the index up with each piece of one call.
        let by_id = || self.calls.iter().rposition(has_the_id).filter(|_| !has_name || goes_on);
        by_both.or(by_index).or_else(by_id).or(self.calls.len().checked_sub(1).filter(|_| !has_id && !has_name))
    }

    pub fn add(&mut self, delta: &Json, live: &mut Live) {
        let [index, id, function] = delta.fields(["index", "id", "function"]);
        let [name, mut arguments] = function.fields(["name", "arguments"]);
        let name = name.present().unwrap_or_else(|| delta.get("custom").get("name"));
        let mut delta = delta.clone();
        if arguments.is_object() {
            arguments = Json::of(arguments.raw());
            delta = delta.with("function", &function.with("arguments", &arguments));
        }
        let at = self.continued(&index, &id, &name, &arguments).unwrap_or_else(|| {
            self.calls.push(Call { index, ..Call::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        call.has_input |= !escaped(&arguments).is_empty();
        let has_own_id = call.fields.get("id").is_string();
        call.fields.merge(&delta.retain(|key| key != "index" && !(key == "id" && has_own_id)));
        if !name.text().is_empty() {
            // A name may come in pieces, or again with each piece of the arguments.
            if name.text().starts_with(&call.name) {
                call.name.clear();
            }
            call.name += &name.text();
            call.times_named += 1;
            call.fields
                .field(if function.is_object() { "function" } else { "custom" })
                .set("name", &Json::of(&call.name));
        }
        if call.has_input && !call.name.is_empty() {
            self.announce(at + 1, live);
        }
    }

    pub fn announce_all(&mut self, live: &mut Live) {
        self.announce(self.calls.len(), live);
    }

    /// Tells of the first `count` calls. A name is whole only once its arguments have begun.
    fn announce(&mut self, count: usize, live: &mut Live) {
        for call in self.calls.iter().take(count).skip(self.announced) {
            live.call(&call.fields.get("id"), &Json::of(&call.name));
        }
        self.announced = self.announced.max(count);
    }

    /// `is_whole` says that the response came to an ordinary end.
    pub fn json(&self, is_whole: bool) -> Vec<Json> {
        self.calls.iter().flat_map(|call| call.json(is_whole)).collect()
    }
}

impl Call {
    /// Parallel calls of one tool may have nothing to tell them apart but that each was named, and has its own object.
    fn json(&self, is_whole: bool) -> Vec<Json> {
        let call = self.fields.json();
        let [kind, function] = call.fields(["type", "function"]);
        let call = if kind.is_null() { call.with("type", "function") } else { call };
        let with = |arguments: &str| call.with("function", &function.with("arguments", arguments));
        let arguments = function.get("arguments");
        if function.is_object() && arguments.text().is_empty() {
            // A call that takes no arguments may stream none, but one that was cut off must not look whole.
            return vec![with(if is_whole { "{}" } else { "" })];
        }
        let objects = if is_whole && self.times_named > 1 { objects(&arguments.text()) } else { Vec::new() };
        if (2..=self.times_named).contains(&objects.len()) {
            return objects.iter().map(|object| with(object.raw())).collect();
        }
        vec![call]
    }
}
