//! One log as a plain list, and what the promises say of it. It replays the whole list for every question.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::cluster::{Tally, count};
use crate::wire::{self, Part};
use crate::workload::{IMPORTED_MARK, OUTPUT_TOKENS, marks};
use crate::{judge, media, one_off};

const REWRITES: [&str; 7] = ["compaction", "mask", "settings", "rewind", "switch", "remedy", "pin"];
const SNAPSHOT_BYTES_MAX: usize = 4096;

struct StoredEntry {
    json: Value,
    kind: String,
    mark: Option<usize>,
    /// All the marks in its body.
    marks: Vec<usize>,
    files: Vec<&'static media::File>,
}

struct Sent {
    head: u64,
    target: [Value; 3],
    messages: Vec<Value>,
}

#[derive(Default)]
pub struct Model {
    entries: Vec<StoredEntry>,
    sent: Vec<Sent>,
    runs: BTreeMap<String, usize>,
    /// The SHA-256 of each blob that the store has at some time lost or damaged.
    pub spoiled: BTreeSet<&'static str>,
}

impl StoredEntry {
    fn is_context(&self) -> bool {
        let json = &self.json;
        let is_sent = json["audience"] != "user" && json["aside"].is_null() && json["leftOut"].is_null();
        self.kind == "delivery" || (self.kind == "message" && is_sent)
    }

    fn is_row(&self) -> bool {
        self.kind == "compaction" || (self.kind == "message" && self.json["audience"] != "model")
    }

    fn can_have_versions(&self) -> bool {
        self.kind == "message" && self.is_row() && self.json["aside"].is_null() && self.json["leftOut"].is_null()
    }
}

fn stored_parts(record: &Value) -> Vec<Part<'_>> {
    let dialect = record["dialect"].as_str().unwrap();
    let items = record["body"].as_array().map_or(std::slice::from_ref(&record["body"]), Vec::as_slice);
    items.iter().flat_map(|item| wire::read(dialect, item).parts).collect()
}

impl Model {
    pub fn head(&self) -> u64 {
        self.entries.len() as u64
    }

    fn at(&self, seq: u64) -> &StoredEntry {
        &self.entries[seq as usize - 1]
    }

    /// `seq`, and the entries that lead to it, newest first. A rewind or a switch goes on from its `to`.
    fn path(&self, seq: u64) -> impl Iterator<Item = u64> {
        let parent = |seq: &u64| (*seq > 0).then(|| self.at(*seq).json["to"].as_u64().unwrap_or(seq - 1));
        std::iter::successors(Some(seq), parent).filter(|seq| *seq > 0)
    }

    /// The `seq`s that stand when the log ends at `head`.
    fn standing(&self, head: u64) -> Vec<u64> {
        let mut standing: Vec<_> = self.path(head).collect();
        standing.reverse();
        standing
    }

    /// The messages up to `head` that follow the same message as `seq`, but for those that a duplicate has replaced.
    fn versions(&self, head: u64, seq: u64) -> Vec<u64> {
        let before = |seq: u64| self.path(seq).skip(1).find(|seq| self.at(*seq).can_have_versions());
        let is_replaced = |own: u64| {
            let mut lists = (own..=head).filter_map(|seq| self.at(seq).json["versions"].as_array());
            lists.any(|list| list.chunks(2).any(|pair| pair[0] == own && pair[1] == 0))
        };
        let after = before(seq);
        let later = (after.unwrap_or(0) + 1..=head).filter(|other| self.at(*other).can_have_versions());
        later.filter(|other| before(*other) == after && !is_replaced(*other)).collect()
    }

    /// The messages that have been undone. Many are versions.
    pub fn undone_messages(&self) -> Vec<u64> {
        let standing = self.standing(self.head());
        (1..=self.head()).filter(|seq| self.at(*seq).can_have_versions() && !standing.contains(seq)).collect()
    }

    /// Promise 1: a switch goes back to where its version was last left.
    fn assert_restores(&self, switch: &Value) {
        let (version, to) = (switch["version"].as_u64().unwrap(), switch["to"].as_u64().unwrap());
        let tip = (1..=self.head()).rev().find(|head| self.path(*head).any(|seq| seq == version)).unwrap();
        let kept = |head| self.path(head).filter(|seq| !matches!(&*self.at(*seq).kind, "switch" | "receipt"));
        assert!(kept(to).eq(kept(tip)), "promise 1: {version} was left at {tip}: {switch}");
    }

    /// Promise 1: the version stands once `switchTo` has ended.
    pub fn switched(&self, version: u64, head: u64) {
        assert!(self.path(head).any(|seq| seq == version), "promise 1: {version} does not stand at {head}");
    }

    /// Promise 1: nothing lands twice, and no result is delivered twice.
    pub fn land(&mut self, text: &str, tally: &mut Tally) {
        let json: Value = serde_json::from_str(text).unwrap();
        let kind = json["type"].as_str().unwrap().to_owned();
        let mark = matches!(&*kind, "message" | "subagent-result").then(|| marks(text).next()).flatten();
        assert_eq!(json["seq"], self.head() + 1);
        one_off::assert_unstored(text);
        let earlier = if kind == "subagent-result" { (1..=self.head()).collect() } else { self.standing(self.head()) };
        for other in earlier.into_iter().map(|seq| self.at(seq)) {
            assert!(mark.is_none() || other.mark != mark, "promise 1: stored twice: {text}");
            let delivered = other.json["results"].as_array().into_iter().flatten();
            let is_twice =
                delivered.into_iter().any(|seq| json["results"].as_array().is_some_and(|own| own.contains(seq)));
            assert!(!is_twice, "promise 1: delivered twice: {text}");
        }
        if kind == "switch" {
            self.assert_restores(&json);
        }
        count(tally, if json["leftOut"] == true { "left out" } else { &kind });
        if kind == "compaction" {
            assert!(json["body"]["from"].as_u64() <= json["body"]["to"].as_u64(), "promise 5: backwards: {text}");
        }
        if json["body"]["idle"] == true {
            count(tally, &format!("idle {kind}"));
        }
        let mut files = Vec::new();
        if kind == "message" {
            let parts = stored_parts(&json);
            files.extend(wire::flat(&parts).filter_map(Part::media).map(|(_, data)| media::File::stored_as(data)));
        }
        self.entries.push(StoredEntry { marks: marks(text).collect(), json, kind, mark, files });
    }

    /// Promise 1: what was acknowledged is where it was said to be.
    pub fn acknowledged(&self, seq: u64, given: &str) {
        assert!(seq <= self.head() && self.at(seq).mark == marks(given).next(), "promise 1: not at {seq}: {given}");
    }

    /// What the model said in that entry, without its reasoning.
    pub fn answer_at(&self, seq: u64) -> String {
        let json = &self.at(seq).json;
        let parts = if json["role"] == "assistant" { stored_parts(json) } else { Vec::new() };
        parts.into_iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None }).collect()
    }

    /// The words of the latest reply that made no call, as a client keeps them.
    pub fn latest_words(&self) -> Option<String> {
        let replies = self.standing(self.head()).into_iter().rev().map(|seq| self.at(seq));
        let words = |entry: &StoredEntry| {
            let texts = stored_parts(&entry.json).into_iter().map(|part| match part {
                Part::Text(text) => Some(text),
                Part::Call { .. } => None,
                _ => Some(""),
            });
            texts.collect::<Option<String>>().filter(|words| marks(words).next().is_some())
        };
        replies.filter(|entry| entry.is_context() && entry.json["role"] == "assistant").find_map(words)
    }

    /// Promise 1: the new message that ends a resent list is stored. `land` sees to it that no other is doubled.
    pub fn reconciled(&self, list: &[Value]) {
        let mark = marks(&list[list.len() - 1].to_string()).next();
        assert!(self.entries.iter().any(|entry| entry.mark == mark), "promise 1: {mark:?} of a resent list is lost");
    }

    /// Promise 1: an import that ends has stored its whole list in order, whatever earlier ones left half done.
    pub fn imported(&self, count: usize) {
        let stored: Vec<_> = self.standing(self.head()).into_iter().filter_map(|seq| self.at(seq).mark).collect();
        assert!(
            stored.iter().copied().take(count).eq(IMPORTED_MARK..IMPORTED_MARK + count),
            "promise 1: imported {stored:?}"
        );
    }

    /// Promise 1: a read gives the log as it was at some moment between the call and its answer.
    pub fn shown(&self, began_at: u64, limit: usize, page: &Value) {
        let seqs: Vec<_> = page["rows"].as_array().unwrap().iter().map(|row| row["seq"].as_u64().unwrap()).collect();
        let is_as_of = |head| {
            let rows: Vec<_> = self.standing(head).into_iter().filter(|seq| self.at(*seq).is_row()).collect();
            let has_its_versions = |(seq, row): (&u64, &Value)| {
                let versions = self.at(*seq).can_have_versions().then(|| self.versions(head, *seq));
                row["versions"] == serde_json::json!(versions.filter(|versions| versions.len() > 1))
            };
            page["total"] == rows.len()
                && rows[rows.len().saturating_sub(limit)..] == seqs
                && seqs.iter().zip(page["rows"].as_array().unwrap()).all(has_its_versions)
        };
        assert!(
            (began_at..=self.head()).any(is_as_of),
            "promise 1: the transcript shows {seqs:?} of {}",
            page["total"]
        );
    }

    /// Promise 1: each result is pending until a standing delivery lists it.
    pub fn pending(&self, began_at: u64, listed: &Value) {
        let seqs: Vec<_> = listed.as_array().unwrap().iter().map(|result| result["seq"].as_u64().unwrap()).collect();
        let is_as_of = |head| {
            let lists = self.standing(head).into_iter().filter_map(|seq| self.at(seq).json["results"].as_array());
            let delivered: Vec<_> = lists.flatten().filter_map(Value::as_u64).collect();
            (1..=head)
                .filter(|seq| self.at(*seq).kind == "subagent-result" && !delivered.contains(seq))
                .eq(seqs.iter().copied())
        };
        assert!((began_at..=self.head()).any(is_as_of), "promise 1: the inbox holds {seqs:?}");
    }

    /// Promise 5: the totals are the sum of every count in the log, rewound or not, as it was at some moment of the call.
    pub fn billed(&self, began_at: u64, period: &Value, report: &Value) {
        let period = period["since"].as_u64().unwrap_or(0)..period["until"].as_u64().unwrap_or(u64::MAX);
        let is_as_of = |head: u64| {
            let records = (1..=head).map(|seq| &self.at(seq).json);
            let in_period = records.filter(|json| period.contains(&json["time"].as_u64().unwrap()));
            let holders = in_period.flat_map(|json| {
                let lists = [&json["rounds"], &json["body"]["requests"]].into_iter().filter_map(Value::as_array);
                lists.flatten().chain([json])
            });
            let counts: Vec<_> = holders.map(|holder| &holder["usage"]).filter(|usage| usage.is_object()).collect();
            let sum = |key| counts.iter().map(|usage| usage[key].as_u64().unwrap()).sum::<u64>();
            report["total"]["requests"] == counts.len()
                && ["input", "cached", "output"].iter().all(|key| report["total"][key] == sum(key))
        };
        assert!((began_at..=self.head()).any(is_as_of), "promise 5: {period:?} was billed {report}");
    }

    /// Promise 4: a miss is of a response, and of no more tokens than it did not read from the cache.
    pub fn missed(&self, report: &Value) {
        for miss in report["misses"].as_array().unwrap() {
            let usage = &self.at(miss["seq"].as_u64().unwrap()).json["usage"];
            let unread = usage["input"].as_u64().unwrap() - usage["cached"].as_u64().unwrap();
            assert!(miss["tokens"].as_u64().unwrap() <= unread, "promise 4: {miss} of {usage}");
        }
    }

    /// A tool runs after its start is durable, once unless it is repeatable, and only with its approval.
    pub fn runs(&mut self, call: &Value) {
        let (id, name) = (call["id"].as_str().unwrap(), &call["name"]);
        let place = |entry: &StoredEntry| {
            let is_it = |part: &Part| matches!(part, Part::Call { id: own, .. } if *own == id);
            Some(serde_json::json!([entry.json["seq"], stored_parts(&entry.json).iter().position(is_it)?]))
        };
        let place =
            self.entries.iter().rev().filter(|entry| entry.json["role"] == "assistant").find_map(place).unwrap();
        let on_call = self.entries.iter().filter(|entry| entry.json["call"] == place);
        let verdicts = |verdict: &str| on_call.clone().filter(|entry| entry.json["verdict"] == verdict).count();
        let runs = *self.runs.entry(id.into()).and_modify(|runs| *runs += 1).or_insert(1);
        assert!(runs <= verdicts("started"), "{id} ran with no durable start");
        assert!(name != "invented" && (runs == 1 || name == "fetch"), "{id} must not run");
        assert!(name != "write" || verdicts("approved") > 0, "{id} ran without approval");
        let ruled = on_call.filter(|entry| entry.json["verdict"].is_string()).map(|entry| &entry.json);
        // A denial ends what was shown before it.
        for ruled in ruled.rev().take_while(|ruled| ruled["verdict"] != "denied") {
            assert!(ruled["input"].is_null() || ruled["input"] == call["input"], "{call} is not what {ruled} was on");
        }
    }

    /// Promises 2 to 5, of one request. A dry run or a trial is made from entries that were never written.
    pub fn requested(&mut self, info: &Value, body: &str, window: u64, is_dry: bool, tally: &mut Tally) {
        let (dialect, model) = (info["dialect"].as_str().unwrap(), info["model"].as_str().unwrap());
        let mut parsed: Value = serde_json::from_str(body).unwrap();
        let Value::Array(messages) = parsed[wire::messages_key(dialect)].take() else { panic!("no messages") };
        let read: Vec<_> = messages.iter().map(|message| wire::read(dialect, message)).collect();
        judge::assert_valid(dialect, model, &read);
        let files = media::files_sent(&read);
        media::assert_undisturbed(body);
        files.iter().for_each(|file| count(tally, file.mime));
        // Each " word" is a token by any measure.
        let tokens = info["tokens"].as_u64().unwrap().max(body.matches(" word").count() as u64);
        assert!(info["purpose"] == "summary" || tokens + OUTPUT_TOKENS <= window, "promise 3: {tokens} tokens");
        let is_trial = info["basis"]["trial"].is_array();
        if is_trial {
            count(tally, "trial");
        }
        if info["purpose"] == "summary" && info["report"]["prefix"]["stable"] == true {
            assert!(tokens + OUTPUT_TOKENS <= window, "promise 3: a summary request of {tokens} tokens");
            self.assert_extension([info["dialect"].clone(), info["model"].clone(), parsed["tools"].take()], &messages);
            count(tally, "extension");
        }
        if one_off::is_detour(info) {
            return count(tally, "detour");
        }
        if info["purpose"] == "summary" || is_dry || is_trial {
            return;
        }
        let head = info["basis"]["seq"].as_u64().unwrap();
        self.assert_accounted(head, &info["report"], body, &files);
        self.assert_passages_sent(head, &read, tally);
        // Media that goes or comes back changes a request with no entry to say so.
        if !self.spoiled.is_empty() {
            info["report"]["damage"].get(0).inspect(|_| count(tally, "request without a blob"));
            return;
        }
        let target = [info["dialect"].clone(), info["model"].clone(), parsed["tools"].take()];
        let request =
            Sent { head, target, messages: one_off::lasting(messages).into_iter().map(judge::as_cached).collect() };
        let at = self.sent.partition_point(|sent| sent.head <= head);
        if let Some(earlier) =
            at.checked_sub(1).map(|at| &self.sent[at]).filter(|sent| self.must_extend(sent, &request))
        {
            assert!(
                judge::extends(&request.messages, &earlier.messages),
                "promise 4: {head} does not extend {}",
                earlier.head
            );
            count(tally, if info["basis"]["transient"].is_null() { "extended" } else { "extended with context" });
        }
        assert_ne!(info["report"]["prefix"]["reason"], "unrecorded", "promise 4: at {head}");
        self.sent.insert(at, request);
    }

    /// Promise 4: a summary request that says so begins with a whole request of a turn.
    fn assert_extension(&self, target: [Value; 3], messages: &[Value]) {
        let messages: Vec<_> = messages.iter().cloned().map(judge::as_cached).collect();
        let is_extended = |sent: &Sent| sent.target == target && messages.starts_with(&sent.messages);
        // Trials, and requests that lack a blob, are not on the list.
        let is_list_whole = self.spoiled.is_empty() && self.entries.iter().all(|entry| entry.kind != "remedy");
        assert!(!is_list_whole || self.sent.iter().any(is_extended), "promise 4: a summary extends no request");
    }

    fn must_extend(&self, earlier: &Sent, later: &Sent) -> bool {
        // A response to a still older request takes its place before what was sent since.
        let is_placed_earlier =
            |entry: &StoredEntry| entry.json["basis"]["seq"].as_u64().is_some_and(|seq| seq < earlier.head);
        let mut between = (earlier.head + 1..=later.head).map(|seq| self.at(seq));
        earlier.target == later.target
            && !between.any(|entry| REWRITES.contains(&&*entry.kind) || is_placed_earlier(entry))
    }

    fn assert_accounted(&self, head: u64, report: &Value, body: &str, files: &[&media::File]) {
        let coverage = &report["coverage"];
        let (standing, present) = (self.standing(head), marks(body).collect::<BTreeSet<_>>());
        let first_kept =
            standing.iter().filter_map(|seq| self.at(*seq).json["firstKept"].as_u64()).next_back().unwrap_or(0);
        let mut allowed = BTreeSet::new();
        for (seq, entry) in standing.iter().map(|seq| (*seq, self.at(*seq))).filter(|(_, entry)| entry.is_context()) {
            // A message goes without its media only if the report says so, for a spoiled blob or after a refusal.
            let is_set_aside =
                |repair: &Value| repair["seq"] == seq && matches!(repair["kind"].as_str(), Some("set-aside" | "media"));
            let is_lost = |file: &&media::File| {
                self.spoiled.contains(&*file.sha256) && report["damage"].to_string().contains(&file.sha256)
            };
            let is_accounted = |file: &&media::File| {
                files.contains(file)
                    || report["repairs"].as_array().unwrap().iter().any(is_set_aside)
                        && (entry.files.iter().any(is_lost) || self.entries.iter().any(|entry| entry.kind == "remedy"))
            };
            let holds = |run: &&Value| (run["from"].as_u64().unwrap()..=run["to"].as_u64().unwrap()).contains(&seq);
            let is_true = match coverage.as_array().unwrap().iter().find(holds).and_then(|run| run["state"].as_str()) {
                Some("shown") => {
                    entry.marks.iter().all(|mark| present.contains(mark)) && entry.files.iter().all(is_accounted)
                }
                Some("summarized") => seq < first_kept,
                Some("masked" | "clipped") => true,
                _ => false,
            };
            assert!(is_true, "promise 5: entry {seq} at {head} in {coverage}");
            allowed.extend(&entry.marks);
        }
        assert!(
            present.is_subset(&allowed),
            "promise 5: {:?} must not be sent at {head}",
            present.difference(&allowed)
        );
    }

    /// Each pinned passage of a text is in the request, word for word.
    fn assert_passages_sent(&self, head: u64, sent: &[wire::Message], tally: &mut Tally) {
        let mut pins = BTreeMap::new();
        for seq in self.standing(head) {
            let StoredEntry { json, kind, .. } = self.at(seq);
            if kind == "pin" || json["pinned"] == true {
                pins.insert(json["target"].as_u64().unwrap_or(seq), json["passages"].as_array());
            }
        }
        let sent: Vec<_> = sent.iter().flat_map(|message| wire::flat(&message.parts)).filter_map(Part::text).collect();
        // A response has parts that `wire` does not count.
        for (seq, passages) in pins.into_iter().filter(|(seq, _)| self.at(*seq).json["role"] == "user") {
            let parts = stored_parts(&self.at(seq).json);
            for passage in passages.into_iter().flatten() {
                let number = |at: usize| passage[at].as_u64().map(|number| number as usize);
                let Some(text) = parts[number(0).unwrap()].text() else { continue };
                let words = &text[number(1).unwrap_or(0)..number(2).unwrap_or(text.len())];
                assert!(sent.iter().any(|text| text.contains(words)), "{passage} of {seq} is not sent at {head}");
                count(tally, if sent.contains(&text) { "passage in its message" } else { "passage alone" });
            }
        }
    }

    /// Promise 5: search finds whatever the model was ever sent, unless a rewind took it back.
    pub fn searched(&self, began_at: u64, text: &str, found: &Value) {
        let stays = |seq: &u64| (began_at..=self.head()).all(|head| self.path(head).any(|own| own == *seq));
        let has_mark = |seq: &u64| {
            self.at(*seq).is_context() && self.at(*seq).mark.is_some_and(|mark| Some(mark) == marks(text).next())
        };
        for seq in (1..=began_at).filter(has_mark).filter(stays) {
            assert!(
                found["hits"].as_array().unwrap().iter().any(|hit| hit["seq"] == seq),
                "promise 5: {text} is at {seq}"
            );
        }
    }

    /// Promise 6: a snapshot points at entries and copies none.
    pub fn snapshotted(value: &str) {
        // The log's id is random, and can spell a mark.
        let log_id = value.split_once(r#""log":"#).and_then(|(_, rest)| rest.split(',').next());
        let rest = value.replacen(log_id.unwrap_or_default(), "", 1);
        assert!(value.len() <= SNAPSHOT_BYTES_MAX && marks(&rest).next().is_none(), "promise 6: {value}");
    }
}
