//! Takes a session's entries from its log, a page at a time.

use std::rc::Rc;

use super::records::{Source, Stored};
use super::{TenantSearch, text_of};
use crate::error::{Code, Result};
use crate::json::ToJson;
use crate::log::glance::Glance;
use crate::log::{Log, Place, Range};
use crate::model::address::Address;
use crate::search::Shortlist;
use crate::search::index::Shape;
use crate::session::recall::ranked::{kept_record_bytes_max, shortlist_size, voice_of};
use crate::session::recall::readable::LABELS;

/// What a search may give of a log. An import or a fork that has not finished gives nothing, as it does not open.
pub fn standing(log: &Log) -> Vec<Range> {
    if log.require_ready().is_ok() { log.state().standing(1, log.head()) } else { Vec::new() }
}

impl TenantSearch<'_> {
    /// One bad log does not hold up a tenant's search.
    pub(super) async fn scan(&mut self, address: &Address, shortlist: &mut Shortlist<Stored>) -> Result<()> {
        let outcome = self.scan_log(&self.scope.at(address.clone()), shortlist).await;
        shortlist.end_conversation();
        match outcome {
            Err(error) if error.code == Code::SessionGone => Ok(()),
            Err(error) if matches!(error.code, Code::LogDamaged | Code::FormatTooNew) => {
                self.io.warn(format!("The session at {} is not searched. {}", address.to_json(), error.message));
                Ok(())
            }
            outcome => outcome,
        }
    }

    async fn scan_log(&mut self, place: &Place, shortlist: &mut Shortlist<Stored>) -> Result<()> {
        let Some(log) = Log::open(self.io, place).await? else { return Ok(()) };
        let source = Rc::new(Source { reader: log.reader.clone(), id: None });
        let (decodes_all, kept_max) = (self.query.may_match(LABELS), kept_record_bytes_max(shortlist_size(self.limit)));
        let mut scan = log.reader.scan_conversation(standing(&log));
        while let Some((seq, record)) = scan.next_record(self.io).await? {
            let (evidence, record) = match Glance::of(&record) {
                Some(glance) if !decodes_all && !self.query.may_match(glance.body) => {
                    let shape =
                        Shape { bytes: self.simplifier.plain(glance.body).len(), voice: voice_of(glance.role.into()) };
                    (self.query.count("", shape), Some(record).filter(|record| record.len() <= kept_max))
                }
                _ => {
                    let entry = log.reader.decode(self.io, seq, record).await?;
                    let Some((text, shape)) = text_of(&entry, &mut self.simplifier) else { continue };
                    let record = Some(entry.record.raw()).filter(|record| record.len() <= kept_max);
                    (self.query.count(&text, shape), record.map(String::from))
                }
            };
            shortlist.push(evidence, Some(Stored { source: source.clone(), seq, bytes: 0, record }));
        }
        Ok(())
    }
}
