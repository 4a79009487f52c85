//! `usage`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use turnlog::api::{CacheMiss, MissCause, ReadCacheReport, ReadUsage, TotalUsage, UsageFigure, UsageReport};
use turnlog::{Address, Settings, Turnlog};

use super::global::Global;
use super::import::import_quietly;
use super::list::WholeListing;
use super::reading::is_standard_input;
use super::terminal::{self, counted, grouped};
use super::warnings::warn;
use super::{table, time};

const UNKNOWN: &str = "?";

#[derive(clap::Args)]
pub struct Options {
    /// A file, which is not stored ("-" is standard input), or else a thread [default: all sessions]
    #[arg(value_name = "FILE|THREAD")]
    subject: Option<PathBuf>,
    /// From this time on: so long ago (90m, 12h, 30d, 2w), a date in UTC, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<u64>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    until: Option<u64>,
    /// Name each request that missed the provider's cache, with its cause and its price
    #[arg(long)]
    cache: bool,
}

/// The cache reports of one session or several, joined.
#[derive(Default, Serialize)]
struct Misses {
    misses: Vec<Miss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<u64>,
}

#[derive(Serialize)]
struct Miss {
    /// Unless one thread was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<Address>,
    #[serde(flatten)]
    own: CacheMiss,
}

pub async fn usage(global: &Global, Options { subject, since, until, cache }: Options) -> Result<()> {
    let (log, thread) = match subject {
        Some(path) if is_standard_input(&path) || (path.exists() && !path.is_dir()) => {
            let log = global.log_in_memory()?;
            import_quietly(global, &log, &path).await?;
            (log, None)
        }
        thread => (global.log().await?, thread.map(|thread| thread.to_string_lossy().into_owned())),
    };
    let mut of_cache = ReadCacheReport::default();
    (of_cache.since, of_cache.until) = (since, until);
    let mut misses = Misses::default();
    let report = if let Some(thread) = thread {
        let session = global.session(&log, thread.clone()).await;
        let session = session.with_context(|| format!("{thread} is no file, so it was taken for a thread"))?;
        if cache {
            misses.add(session.run(of_cache).await?, None);
        }
        let mut command = ReadUsage::default();
        (command.since, command.until) = (since, until);
        session.run(command).await?
    } else {
        if cache {
            misses.add_all(global, &log, of_cache).await?;
        }
        let mut command = TotalUsage::default().scope(global.scope());
        (command.since, command.until) = (since, until);
        log.run(command).await?
    };
    match (global.json, cache) {
        (true, true) => terminal::print_json(&misses),
        (true, false) => terminal::print_json(&report),
        (false, _) => {
            print_usage(&report)?;
            if cache && report.total.requests > 0 { misses.print(report.total.cost) } else { Ok(()) }
        }
    }
}

fn print_usage(UsageReport { total, groups, uncounted, damaged, .. }: &UsageReport) -> Result<()> {
    let row = |model: &str, purpose: &str, figure: &UsageFigure| {
        let UsageFigure { requests, input, cached, cache_write, output, cost, .. } = *figure;
        let [requests, all, read, written, output] = [requests, input, cached, cache_write, output].map(grouped);
        let read = format!("{read} {:>4}", percent(cached as f64, input as f64));
        vec![model.into(), purpose.into(), requests, all, read, written, output, dollars(cost)]
    };
    let mut rows: Vec<_> = groups
        .iter()
        .map(|own| row(own.model.as_deref().unwrap_or(UNKNOWN), own.purpose.as_str(), &own.figure))
        .collect();
    if groups.len() > 1 {
        rows.push(row("Total", "", total));
    }
    if groups.is_empty() {
        terminal::note("No billed requests.");
    } else {
        table::print(&["Model", "Purpose", ">Requests", ">Input", ">Cached", ">Written", ">Output", ">Cost"], rows)?;
    }
    if total.cost.is_none() {
        let known: f64 = groups.iter().filter_map(|group| group.figure.cost).sum();
        let rest = if known > 0.0 { format!(" The others cost {}.", dollars(Some(known))) } else { String::new() };
        terminal::note(&format!("Models marked {UNKNOWN} have no known price; --catalog FILE can give one.{rest}"));
    }
    if *uncounted > 0 {
        terminal::note(&format!(
            "The provider gave no count of {}.",
            counted(*uncounted, "more request", "more requests")
        ));
    }
    if *damaged > 0 {
        warn(&format!("{} damaged, so the figures may be too low.", counted(*damaged, "session is", "sessions are")));
    }
    Ok(())
}

impl Misses {
    fn add(&mut self, report: turnlog::api::CacheReport, address: Option<&Address>) {
        self.misses.extend(report.misses.into_iter().map(|own| Miss { address: address.cloned(), own }));
        self.omitted = Some(self.omitted.unwrap_or(0) + report.omitted).filter(|omitted| *omitted > 0);
    }

    async fn add_all(&mut self, global: &Global, log: &Turnlog, command: ReadCacheReport) -> Result<()> {
        for card in WholeListing::read(global, log, Default::default()).await?.sessions {
            let report = async {
                let session = log.open(card.address.clone(), Settings::default()).create(false).await?;
                let report = session.run(command.clone()).await;
                session.close().await;
                report
            };
            match report.await {
                Ok(report) => self.add(report, Some(&card.address)),
                Err(error) => warn(&terminal::one_line(&format!("{} is left out. {error}", card.address.thread))),
            }
        }
        self.misses.sort_by_key(|miss| miss.own.time);
        Ok(())
    }

    /// `bill` is the cost of all requests.
    fn print(&self, bill: Option<f64>) -> Result<()> {
        if self.misses.is_empty() {
            return terminal::print("\nNo request missed the cache.");
        }
        terminal::print("")?;
        self.print_each()?;
        terminal::print("")?;
        self.print_causes()?;
        let count = counted(self.misses.len() as u64, "miss", "misses");
        match self.misses.iter().map(|miss| miss.own.cost).sum::<Option<f64>>() {
            Some(cost) => {
                let share = bill.map(|bill| format!(", {} of the bill", percent(cost, bill))).unwrap_or_default();
                terminal::print(&format!("\n{count} cost {}{share}.", dollars(Some(cost))))?;
            }
            None => terminal::print(&format!("\n{count}."))?,
        }
        if let Some(omitted) = self.omitted {
            terminal::note(&format!("{} earlier ones are left out. --until reaches them.", grouped(omitted)));
        }
        Ok(())
    }

    fn print_each(&self) -> Result<()> {
        let has_several = self.misses.iter().any(|miss| miss.address != self.misses[0].address);
        let row = |Miss { address, own }: &Miss| {
            let thread = address.as_ref().filter(|_| has_several).map(|address| address.thread.clone());
            let minute = time::timestamp(own.time)[..16].replace('T', " ");
            let [cause, detail] = [own.cause.to_string(), own.detail.clone()];
            thread.into_iter().chain([
                format!("#{}", own.seq),
                minute,
                grouped(own.tokens),
                dollars(own.cost),
                cause,
                detail,
            ])
        };
        let headings = ["Thread", ">Entry", "Time (UTC)", ">Missed", ">Cost", "Cause", ""];
        table::print(
            &headings[usize::from(!has_several)..],
            self.misses.iter().map(|miss| row(miss).collect()).collect(),
        )
    }

    fn print_causes(&self) -> Result<()> {
        let of_cause = |cause: &MissCause| {
            let own: Vec<_> = self.misses.iter().map(|miss| &miss.own).filter(|miss| miss.cause == *cause).collect();
            let tokens = own.iter().fold(0, |sum: u64, miss| sum.saturating_add(miss.tokens));
            let cost = dollars(own.iter().map(|miss| miss.cost).sum());
            let row = vec![cause.to_string(), grouped(own.len() as u64), grouped(tokens), cost, advice(*cause).into()];
            (!own.is_empty()).then_some((tokens, row))
        };
        let mut rows: Vec<_> = MissCause::ALL.iter().filter_map(of_cause).collect();
        rows.sort_by_key(|(tokens, _)| std::cmp::Reverse(*tokens));
        table::print(&["Cause", ">Misses", ">Missed", ">Cost", ""], rows.into_iter().map(|(_, row)| row).collect())
    }
}

fn advice(cause: MissCause) -> &'static str {
    match cause {
        MissCause::System => "Keep what changes out of the system prompt.",
        MissCause::Tools => "Declare all tools from the start.",
        MissCause::Model => "Each model has a cache of its own.",
        MissCause::Compaction | MissCause::Mask => "The price of a smaller context, paid once.",
        MissCause::Idle => "The cache expired. Compact before a break, or ask for a longer one.",
        _ => "The provider lost the entry, or the harness changed the prompt unseen.",
    }
}

/// Small amounts keep the digits that tell them from nothing.
fn dollars(amount: Option<f64>) -> String {
    match amount {
        Some(amount) if amount > 0.0 && amount < 0.005 => format!("${amount:.4}"),
        Some(amount) => format!("${amount:.2}"),
        None => UNKNOWN.into(),
    }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}
