//! `run`: an agent's CLI on a thread. The core decides; this starts the process, keeps the ledger and shows progress.

mod display;
mod ledger;
mod options;
mod process;
mod program;

use std::collections::VecDeque;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;
use turnlog::api::{
    FinishRun, FinishedRun, Launch, LedgerSession, RecordOutput, RememberSession, RunOutcome, RunState, StartRun,
    StartedRun,
};
use turnlog::{Code, Error, Session, Settings, Turnlog};

use self::display::Progress;
use self::ledger::{Claim, Ledger};
pub use self::options::Options;
use self::process::{Output, Process};
use super::global::Global;
use super::interrupts::Interrupts;
use super::options::rehearsal;
use super::warnings::{open_and_warn, warn};
use super::{Exit, terminal};

/// A program's complaint is often followed by its usage or by a stack trace.
const REMARKS_KEPT: usize = 20;

struct Run {
    log: Turnlog,
    session: Session,
    ledger: Ledger,
    cancelled: CancellationToken,
}

/// One start of the agent's process.
struct Attempt {
    state: RunState,
    progress: Progress,
    claims: Vec<Claim>,
    /// The last lines of its standard error.
    remarks: VecDeque<String>,
}

pub async fn run(global: &Global, options: Options) -> Result<Exit> {
    let (command, ledger, log) = (options.command()?, Ledger::of_this_user()?, global.log().await?);
    rehearsal(&log, Settings::default()).await?.run(command.clone()).await?;
    let settings = if options.secrets { Settings::default().secrets(true) } else { Settings::default() };
    let session = open_and_warn(log.open(global.address(options.thread), settings)).await?;
    let (mut interrupts, cancelled) = (Interrupts::new()?, CancellationToken::new());
    let cancel = cancelled.clone();
    tokio::spawn(async move {
        interrupts.next().await;
        cancel.cancel();
    });
    let run = Run { log, session, ledger, cancelled };
    let outcome = run.complete(command).await;
    run.session.close().await;
    display::report(outcome?, global.json)
}

fn busy(what: &str) -> Error {
    Error::new(Code::WriteConflict, format!("Another run is still under way {what}. Wait for it to end, or cancel it."))
}

impl Run {
    async fn complete(&self, command: StartRun) -> Result<RunOutcome> {
        // Two agents at once would interleave their calls and results.
        let _claim = self.ledger.claim_thread(&self.session.opened().log_id).ok_or_else(|| busy("on this thread"))?;
        let mut started = self.session.run(command.ledger(self.ledger.read()).running(self.ledger.running())).await?;
        display::announce(&started.launch);
        loop {
            let FinishedRun { outcome, again, .. } = self.attempt(started).await?;
            let Some(again) = again else { return Ok(outcome) };
            terminal::note("turnlog: The resume failed with no result. Running once more from scratch.");
            started = again;
        }
    }

    async fn attempt(&self, StartedRun { launch, state, .. }: StartedRun) -> Result<FinishedRun> {
        let mut attempt =
            Attempt { state, progress: Progress::default(), claims: Vec::new(), remarks: VecDeque::new() };
        let exit_code = self.drive(&mut attempt, launch).await;
        let mut finish = FinishRun::new(attempt.state).cancelled(self.cancelled.is_cancelled());
        finish.exit_code = exit_code.as_ref().ok().map(|&code| code.into());
        finish.error = Some(match &exit_code {
            Ok(_) => Vec::from(attempt.remarks).join("\n"),
            Err(error) => format!("{error:#}"),
        });
        // The turn is ended even if the agent could not be started or recorded.
        let finished = self.session.run(finish).await;
        exit_code?;
        let finished = finished?;
        attempt.progress.end(&finished.outcome);
        Ok(finished)
    }

    /// Gives the agent's exit code.
    async fn drive(&self, attempt: &mut Attempt, Launch { command, stdin, resume, .. }: Launch) -> Result<u32> {
        if let Some(id) = resume {
            attempt.claims.push(self.ledger.claim_session(&id).ok_or_else(|| busy("in the agent's session"))?);
        }
        let stop = self.cancelled.child_token();
        let Process { mut output, exit_code } = Process::start(&command, stdin, stop.clone()).with_context(|| {
            let program = command.first().map_or("", String::as_str);
            format!("Cannot start {program:?}. Install it, or configure the agent's `program`")
        })?;
        let mut recorded = Ok(());
        while recorded.is_ok()
            && let Some(output) = output.recv().await
        {
            recorded = self.take_output(attempt, output).await;
        }
        // An agent must not work on with nobody recording it.
        if recorded.is_err() {
            stop.cancel();
        }
        recorded.and(exit_code.await?.context("Cannot wait for the agent"))
    }

    async fn take_output(&self, attempt: &mut Attempt, output: Output) -> Result<()> {
        let lines = match output {
            Output::Lines(lines) => lines,
            Output::Remarks(remarks) => {
                for line in remarks.lines() {
                    terminal::note(&format!("  ! {line}"));
                    attempt.remarks.push_back(line.into());
                }
                attempt.remarks.drain(..attempt.remarks.len().saturating_sub(REMARKS_KEPT));
                return Ok(());
            }
        };
        let recorded = self.session.run(RecordOutput::new(attempt.state.clone(), lines)).await?;
        attempt.state = recorded.state;
        if let Some(started) = recorded.started {
            // Claimed before the ledger lets anybody resume it. A resumed one is claimed already.
            attempt.claims.extend(self.ledger.claim_session(&started.id));
            // Without the ledger the next run starts afresh, which is no reason to stop this one.
            if let Err(error) = self.remember(&started).await {
                warn(&format!("{error:#}. This session cannot be resumed."));
            }
            terminal::note(&format!("turnlog: {} session {}", started.agent, started.id));
        }
        recorded.progress.into_iter().for_each(|step| attempt.progress.show(step));
        Ok(())
    }

    async fn remember(&self, started: &LedgerSession) -> Result<()> {
        let command = RememberSession::from(started.clone());
        self.ledger.update(async |ledger| Ok(self.log.run(command.ledger(ledger)).await?.ledger)).await
    }
}
