//! What a process does with its engine's outputs, and the checks on each.

use serde_json::Value;
use turnlog_core::protocol::{Callback, Effect, FailureKind, OperationId, Output, Reply, Request};
use turnlog_core::{Code, Error};

use super::{Cluster, InFlight, Operation, Waiter, count};
use crate::support::{fails, with};
use crate::{media, one_off};

impl Cluster<'_> {
    pub(super) fn observe(&mut self, at: usize, outputs: Vec<Output>) {
        let mut later = Vec::new();
        for output in outputs {
            match output {
                Output::Effect { operation, id, effect, .. } => {
                    let waiter = Waiter { process: at, life: self.processes[at].life, operation, effect: id };
                    let next = match effect {
                        // The core's timer. The longest is for a store that never answers, which this one does.
                        Effect::Call { callback: Callback::Stream, args, timeout_ms, .. } if args == "{}" => {
                            if timeout_ms > Some(1000) {
                                continue;
                            }
                            InFlight::Reply(waiter, fails(FailureKind::Timeout, "the time has passed"))
                        }
                        Effect::Call { callback: Callback::Stream, args, .. }
                            if self.processes[at].operations[&operation].args["live"] == true
                                && self.workload.chance(30) =>
                        {
                            InFlight::Piece(waiter, self.called(waiter, Callback::Stream, &args, None))
                        }
                        // Most pieces come at once, or a run would spend its steps on little else.
                        Effect::Call { callback: Callback::Stream, args, .. } if self.workload.chance(85) => {
                            let piece = self.called(waiter, Callback::Stream, &args, None);
                            later.extend(self.processes[at].engine.resume(id, piece, self.clock));
                            continue;
                        }
                        Effect::Call { callback, args, request, .. } => {
                            InFlight::Reply(waiter, self.called(waiter, callback, &args, request))
                        }
                        Effect::Input => {
                            let input = self.operation(waiter).unwrap().args["input"].take();
                            InFlight::Reply(waiter, Reply::Bytes((!input.is_null()).then(|| input.to_string().into())))
                        }
                        effect => InFlight::Effect(Some(waiter), effect),
                    };
                    self.in_flight.push(next);
                }
                Output::Done { operation, json, request } => self.done(at, operation, &json, request),
                Output::Failed { operation, error } => self.failed(at, operation, &error),
                Output::Settled { operation } => {
                    let Operation { name, spans, .. } = self.processes[at].operations.remove(&operation).unwrap();
                    assert!(spans.is_empty(), "{name} left {spans:?} with no end");
                }
                Output::Event { operation, json } => self.heard(at, operation, json),
            }
        }
        if !later.is_empty() {
            self.observe(at, later);
        }
    }

    fn heard(&mut self, at: usize, id: OperationId, json: String) {
        let operation = self.processes[at].operations.get_mut(&id).unwrap();
        let event: Value = serde_json::from_str(&json).unwrap();
        if event["type"] == "text" {
            operation.heard += event["text"].as_str().unwrap();
        }
        match (event["type"].as_str().unwrap(), event["id"].as_str()) {
            ("request-start" | "tool-start", Some(id)) => assert!(operation.spans.insert(id.into())),
            ("request-end" | "tool-end", Some(id)) => assert!(operation.spans.remove(id), "{json} has no start"),
            _ => return,
        }
        assert_eq!(crate::workload::marks(&json).next(), None, "{json} holds a message's text");
    }

    fn called(&mut self, waiter: Waiter, callback: Callback, args: &str, request: Option<Request>) -> Reply {
        let args: Value = serde_json::from_str(args).unwrap();
        let info = request.map(|request| self.requested(waiter.process, waiter.operation, &request));
        let operation = self.processes[waiter.process].operations.get_mut(&waiter.operation).unwrap();
        if callback == Callback::Stream {
            let pieces = operation.streams.get_mut(&args["stream"].as_u64().unwrap()).unwrap();
            return pieces.pop_front().expect("a stream is not read past its end");
        }
        if args["validate"] == true {
            count(self.tally, "validation");
            return self.workload.validate(&args);
        }
        match callback {
            Callback::Model | Callback::Tool => assert!(!operation.spans.is_empty(), "{callback:?} is in no span"),
            Callback::Summarize => assert!(!operation.spans.is_empty() && operation.functions["summarize"] == true),
            Callback::Policy => assert!(operation.functions["policy"] == true, "the command began with no policy"),
            _ => {}
        }
        if self.workload.validates && matches!(callback, Callback::Policy | Callback::Tool) {
            assert!(args["input"]["default"].is_number(), "{callback:?} got {args}, which was not validated");
        }
        if callback == Callback::Tool {
            self.workload.broken.assert_may_run(&args);
            self.models.get_mut(&operation.log_id).unwrap().runs(&args);
            count(self.tally, "tool run");
        }
        let Some(info) = info else { return self.workload.answer(callback) };
        let answer = self.workload.ask_model(&info, self.tally);
        if info["purpose"] != "summary" {
            (operation.said, operation.heard) = (answer.text, String::new());
        }
        operation.streams.insert(waiter.effect.into(), answer.pieces.into());
        answer.reply
    }

    fn requested(&mut self, at: usize, id: OperationId, request: &Request) -> Value {
        let operation = &self.processes[at].operations[&id];
        let info: Value = serde_json::from_str(&request.info).unwrap();
        let body = &operation.media.body(request);
        if self.is_verbose {
            println!("  {id} requests {}\n    {info}", media::abridged(&body.replace(" word", "")));
        }
        let is_dry = operation.name == "aside" || operation.args["dryRun"] == true;
        // A retry that comes after the conversation has changed is answered by a dry run on the log as it was.
        let is_past = info["basis"]["seq"].as_u64() < Some(self.models[&operation.log_id].head());
        let is_dry = is_dry || (is_past && operation.args["idempotencyKey"].is_string());
        self.workload.dialect = info["dialect"].as_str().unwrap().into();
        self.workload.broken.assert_unsent(body);
        one_off::assert_own(&operation.args, &info, body);
        count(self.tally, &self.workload.dialect);
        let model = self.models.get_mut(&operation.log_id).unwrap();
        model.requested(&info, body, self.workload.window(), is_dry, self.tally);
        info
    }

    fn done(&mut self, at: usize, id: OperationId, json: &str, request: Option<Request>) {
        if let Some(request) = request {
            self.requested(at, id, &request);
        }
        let process = &mut self.processes[at];
        let Operation { name, args, log_id, began_at, media, said, heard, .. } = &process.operations[&id];
        let json = media.splice(json);
        media::assert_undisturbed(&json);
        let result: Value = serde_json::from_str(&json).unwrap();
        count(self.tally, name);
        self.retries.answered(log_id, name, args, result.clone(), self.tally);
        match (*name, self.models.get(log_id)) {
            ("open", _) => process.log_id = result["logId"].as_str().map(String::from),
            ("append" | "inboxPost" | "appendResponse" | "appendToolResult", Some(model)) => {
                model.acknowledged(result["seq"].as_u64().unwrap(), &args.to_string());
            }
            // What the user saw is what is kept, and of a whole answer that is all.
            ("send" | "aside", _) if !result["seq"].is_null() => {
                assert!(result["text"].as_str().unwrap().ends_with(heard), "promise 1: {heard:?} was heard of {json}");
                assert!(said.as_ref().is_none_or(|said| said == heard), "promise 1: {heard:?} was heard of {said:?}");
            }
            ("import", _) => {
                self.models[&self.store.log("imported").id].imported(args["count"].as_u64().unwrap() as usize)
            }
            ("configure", _) => {
                assert_eq!(result["settings"]["model"], args["settings"]["model"]);
                process.functions = with(process.functions.take(), args["functions"].clone());
            }
            ("follow", Some(model)) => process.follower.told(&result, model, self.tally),
            ("reconcile", Some(model)) => model.reconciled(args["messages"].as_array().unwrap()),
            ("transcript", Some(model)) => model.shown(*began_at, args["limit"].as_u64().unwrap() as usize, &result),
            ("switchTo", Some(model)) => model.switched(args["seq"].as_u64().unwrap(), result["seq"].as_u64().unwrap()),
            ("usage", Some(model)) => model.billed(*began_at, args, &result),
            ("totalUsage", Some(model)) if self.has_one_life => model.billed(*began_at, args, &result),
            ("cacheReport", Some(model)) => model.missed(&result),
            ("inboxPending", Some(model)) => model.pending(*began_at, &result),
            ("search", Some(model)) => model.searched(*began_at, args["text"].as_str().unwrap(), &result),
            _ => {}
        }
    }

    fn failed(&mut self, at: usize, id: OperationId, error: &Error) {
        use Code::*;
        let process = &mut self.processes[at];
        let operation = &process.operations[&id];
        if self.is_verbose {
            println!("  {id} fails: {error}");
        }
        let is_replaced = self.store.logs.values().all(|log| log.id != operation.log_id);
        let is_expected = match error.code {
            StoreFailed | CallbackFailed => operation.met_fault,
            SessionGone => is_replaced || operation.name == "open",
            // Only pins and `context` can leave too little room.
            ContextOverflow if error.message.contains("`context` takes") => operation.args["context"].is_string(),
            ContextOverflow => !error.details.as_ref().unwrap().contains(r#""pinned":0,"#),
            // The list may end with another item by now, in any dialect.
            WriteConflict | InvalidMessage if operation.name == "editItems" => {
                operation.args["expected"][0].is_object()
            }
            WriteConflict if operation.name == "publish" => true,
            WriteConflict | SessionIncomplete => operation.name == "import",
            InvalidArgument if matches!(operation.name, "pin" | "unpin") => error.message.contains("can be pinned are"),
            InvalidArgument if operation.name == "configure" => operation.args["settings"]["window"] == 0,
            InvalidResponse => operation.name == "appendResponse",
            SessionNotFound | SessionExists | UnknownEntry | EmptyContext | UnknownCall | ApprovalPending
            | StaleApproval | ProviderError | Aborted => true,
            _ => false,
        };
        assert!(is_expected, "{} failed with {error:?}", operation.name);
        count(self.tally, &format!("{:?}", error.code));
        process.log_id.take_if(|log_id| error.code == SessionGone && *log_id == operation.log_id);
    }
}
