//! What a case did, and its comparison with the committed record.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

const DIFFERENCES_SHOWN_MAX: usize = 25;
const COLUMNS: [&str; 6] = ["stored", "caches", "requests", "results", "events", "wording"];

/// In the order of [`COLUMNS`].
#[derive(Clone, Copy)]
pub enum Column {
    /// Records, cards, durable values and exports, byte for byte.
    Stored,
    /// Values that a store may lose, such as snapshots, byte for byte.
    Caches,
    /// Bodies and SDK parameters byte for byte, with their paths, headers and token counts.
    Requests,
    /// Results, errors' codes and details, requests' reports and callbacks' arguments, by value.
    Results,
    /// By value.
    Events,
    /// Errors' messages.
    Wording,
}

#[derive(Default)]
pub struct Trace {
    columns: [String; COLUMNS.len()],
    /// Stands before each line, to say which command caused it.
    pub label: String,
}

impl Trace {
    pub fn text(&mut self, column: Column, text: &str) {
        self.columns[column as usize].extend([&self.label, " ", text, "\n"]);
    }

    /// Neither the order of keys nor the spelling of numbers counts.
    pub fn value(&mut self, column: Column, value: &Value) {
        let mut value = value.clone();
        value.sort_all_objects();
        respell_numbers(&mut value);
        self.text(column, &value.to_string());
    }

    fn hashes(&self) -> String {
        self.columns.each_ref().map(|text| format!("{:08x}", xxh3_64(text.as_bytes()) as u32)).join(" ")
    }

    fn dump(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        for (column, text) in COLUMNS.iter().zip(&self.columns) {
            fs::write(folder.join(column), text).unwrap();
        }
    }
}

fn respell_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(respell_numbers),
        Value::Object(fields) => fields.values_mut().for_each(respell_numbers),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| (*float as i64) as f64 == *float) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

/// The cases of one file in `records/`.
pub struct Suite {
    name: &'static str,
    filter: Option<String>,
    hashes: BTreeMap<String, String>,
}

impl Suite {
    pub fn new(name: &'static str) -> Self {
        Self { name, filter: env::var("TURNLOG_CASE").ok(), hashes: BTreeMap::new() }
    }

    pub fn case(&mut self, name: &str, run: impl FnOnce(&mut Trace)) {
        if self.filter.as_ref().is_some_and(|filter| !name.contains(filter)) {
            return;
        }
        let mut trace = Trace::default();
        run(&mut trace);
        if let Some(folder) = env::var_os("TURNLOG_DUMP") {
            trace.dump(&Path::new(&folder).join(self.name).join(name));
        }
        self.hashes.insert(name.into(), trace.hashes());
    }

    pub fn assert_unchanged(self) {
        let path = format!("{}/tests/frozen/records/{}.txt", env!("CARGO_MANIFEST_DIR"), self.name);
        if env::var_os("TURNLOG_UPDATE").is_some() {
            assert!(self.filter.is_none(), "TURNLOG_UPDATE needs every case: unset TURNLOG_CASE");
            let lines: String = self.hashes.iter().map(|(name, hashes)| format!("{hashes} {name}\n")).collect();
            let heading = COLUMNS.map(|column| format!("{column:8}")).join(" ");
            return fs::write(path, format!("{heading} case\n{lines}")).unwrap();
        }
        let differences = self.differences(&fs::read_to_string(path).unwrap());
        assert!(
            differences.is_empty(),
            "{} of {} cases of {} differ. core/tests/frozen/main.rs says how to see the text.\n{}",
            differences.len(),
            self.hashes.len(),
            self.name,
            differences[..differences.len().min(DIFFERENCES_SHOWN_MAX)].join("\n")
        );
    }

    fn differences(&self, records: &str) -> Vec<String> {
        let lines = records.lines().skip(1).filter_map(|line| line.rsplit_once(' '));
        let mut recorded: BTreeMap<_, _> = lines.map(|(hashes, name)| (name, hashes)).collect();
        let mut differences = Vec::new();
        for (name, hashes) in &self.hashes {
            let Some(expected) = recorded.remove(name.as_str()) else {
                differences.push(format!("{name}: has no record"));
                continue;
            };
            let pairs = hashes.split(' ').zip(expected.split(' ')).zip(COLUMNS);
            let changed: Vec<_> = pairs.filter(|((own, expected), _)| own != expected).map(|(_, name)| name).collect();
            if !changed.is_empty() {
                differences.push(format!("{name}: {}", changed.join(", ")));
            }
        }
        if self.filter.is_none() {
            differences.extend(recorded.keys().map(|name| format!("{name}: did not run")));
        }
        differences
    }
}
