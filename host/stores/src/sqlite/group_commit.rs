//! Group commit: the changes that arrive during one sync share the next.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tokio::sync::oneshot;

use super::statements::{self, Change};
use crate::Value;

const GROUP_CHANGES_MAX: usize = 256;
const STOPPED: &str = "SQLite's writer has stopped. Open the store again.";

struct Job {
    change: Change,
    reply: oneshot::Sender<Result<bool>>,
}

pub struct GroupCommit {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

impl GroupCommit {
    pub fn start(mut connection: Connection) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let thread = thread::Builder::new().name("turnlog-sqlite".into()).spawn(move || {
            while let Ok(first) = queue.recv() {
                let group = std::iter::once(first).chain(queue.try_iter()).take(GROUP_CHANGES_MAX);
                settle(&mut connection, group.collect());
            }
        })?;
        Ok(Self { jobs: Some(jobs), thread: Some(thread) })
    }

    pub async fn apply(&self, change: Change) -> Result<bool> {
        let (reply, outcome) = oneshot::channel();
        self.jobs.as_ref().and_then(|jobs| jobs.send(Job { change, reply }).ok()).context(STOPPED)?;
        outcome.await.context(STOPPED)?
    }
}

impl Drop for GroupCommit {
    /// Waits for the connection to close, which folds the WAL into the database.
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Commits the group and answers its callers, of whom some may have stopped waiting.
fn settle(connection: &mut Connection, group: Vec<Job>) {
    match commit(connection, &group) {
        Ok(replies) => {
            for (job, reply) in group.into_iter().zip(replies) {
                let _ = job.reply.send(Ok(reply));
            }
        }
        // One bad change rolls the whole group back, so each is tried alone. That would not help with a busy database.
        Err(error) if group.len() > 1 && error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) => {
            for job in group {
                settle(connection, vec![job]);
            }
        }
        Err(error) => {
            for job in group {
                let _ = job.reply.send(Err(anyhow!("{error}")));
            }
        }
    }
}

fn commit(connection: &mut Connection, group: &[Job]) -> rusqlite::Result<Vec<bool>> {
    let is_cache =
        group.iter().all(|job| matches!(job.change, Change::Put(Value { durable: false, .. }) | Change::SetCard(..)));
    connection.execute_batch(if is_cache { "PRAGMA synchronous = NORMAL" } else { "PRAGMA synchronous = FULL" })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let replies = group.iter().map(|job| statements::apply(&transaction, &job.change)).collect::<Result<_, _>>()?;
    transaction.commit()?;
    Ok(replies)
}
