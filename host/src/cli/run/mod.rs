//! `run`: an agent's CLI on a thread. The core decides; this starts the process, keeps the ledger and shows progress.

mod display;
mod ledger;
mod options;
mod process;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;
use turnlog::{Code, Error, Session, Turnlog};

use self::display::{Outcome, Progress, Step};
use self::ledger::{Claim, Ledger};
pub use self::options::Options;
use self::process::{Output, Process};
use super::global::Global;
use super::interrupts::Interrupts;
use super::warnings::{open_on, rehearsal, warn};
use super::{Exit, terminal};
use crate::args::Args;
use crate::results;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    command: Vec<String>,
    stdin: String,
    resume: Option<String>,
    refused: Option<String>,
    read_only: bool,
    state: Box<RawValue>,
}

#[derive(Deserialize)]
struct Recorded {
    state: Box<RawValue>,
    started: Option<Started>,
    progress: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Started {
    agent: String,
    id: String,
    read_only: bool,
}

struct Run {
    log: Turnlog,
    session: Session,
    ledger: Ledger,
    cancelled: CancellationToken,
}

/// One start of the agent's process.
struct Attempt {
    state: Box<RawValue>,
    progress: Progress,
    claims: Vec<Claim>,
}

pub async fn run(global: &Global, options: Options) -> Result<Exit> {
    let (args, ledger, log) = (options.args()?, Ledger::of_this_user()?, global.log().await?);
    rehearsal(&log, Args::new()).await?.run_json("agentStart", args.text()).await?;
    let session = open_on(&log, Args::new().field("address", global.address(options.thread))).await?;
    let (mut interrupts, cancelled) = (Interrupts::new()?, CancellationToken::new());
    let cancel = cancelled.clone();
    tokio::spawn(async move {
        interrupts.next().await;
        cancel.cancel();
    });
    let run = Run { log, session, ledger, cancelled };
    let outcome = run.complete(args).await;
    run.session.close().await;
    display::report(outcome?, global.json)
}

fn busy(what: &str) -> Error {
    Error::new(Code::WriteConflict, format!("Another run is still under way {what}. Wait for it to end, or cancel it."))
}

impl Run {
    async fn complete(&self, args: Args) -> Result<Outcome> {
        // Two agents at once would interleave their calls and results.
        let _claim = self
            .ledger
            .claim_thread(
                results::read::<serde_json::Value>(self.session.opened())?["logId"].as_str().unwrap_or_default(),
            )
            .ok_or_else(|| busy("on this thread"))?;
        let args = args.field("ledger", self.ledger.read()).field("running", self.ledger.running());
        let mut launch: Launch = results::read(&self.session.run_json("agentStart", args.text()).await?)?;
        display::announce(&launch);
        loop {
            let mut outcome = self.attempt(launch).await?;
            let Some(again) = outcome.again.take() else { return Ok(outcome) };
            terminal::note("turnlog: The resume failed with no result. Running once more from scratch.");
            launch = again;
        }
    }

    async fn attempt(&self, Launch { command, stdin, resume, state, .. }: Launch) -> Result<Outcome> {
        let mut attempt = Attempt { state, progress: Progress::default(), claims: Vec::new() };
        let exit_code = self.drive(&mut attempt, &command, stdin, resume).await;
        let args = Args::new().field("state", attempt.state).optional("exitCode", exit_code.as_ref().ok());
        let args = args.field("cancelled", self.cancelled.is_cancelled());
        let finished = self.session.run_json("agentFinish", args.text()).await;
        exit_code?;
        let outcome = results::read(&finished?)?;
        attempt.progress.end(&outcome);
        Ok(outcome)
    }

    /// Gives the agent's exit code.
    async fn drive(
        &self,
        attempt: &mut Attempt,
        command: &[String],
        stdin: String,
        resume: Option<String>,
    ) -> Result<u32> {
        if let Some(id) = resume {
            attempt.claims.push(self.ledger.claim_session(&id).ok_or_else(|| busy("in the agent's session"))?);
        }
        let stop = self.cancelled.child_token();
        let Process { mut output, exit_code } = Process::start(command, stdin, stop.clone()).with_context(|| {
            let program = command.first().map_or("", String::as_str);
            format!("Cannot start {program:?}. Install it, or configure the agent's `program`")
        })?;
        let mut recorded = Ok(());
        while recorded.is_ok()
            && let Some(output) = output.recv().await
        {
            recorded = self.record(attempt, output).await;
        }
        // An agent must not work on with nobody recording it.
        if recorded.is_err() {
            stop.cancel();
        }
        recorded.and(exit_code.await?.context("Cannot wait for the agent"))
    }

    async fn record(&self, attempt: &mut Attempt, output: Output) -> Result<()> {
        let lines = match output {
            Output::Lines(lines) => lines,
            Output::Remarks(remarks) => {
                remarks.lines().for_each(|line| terminal::note(&format!("  ! {line}")));
                return Ok(());
            }
        };
        let args = Args::new().field("state", &attempt.state).field("output", lines);
        let recorded: Recorded = results::read(&self.session.run_json("agentRecord", args.text()).await?)?;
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

    async fn remember(&self, Started { agent, id, read_only }: &Started) -> Result<()> {
        #[derive(Deserialize)]
        struct Remembered {
            ledger: String,
        }
        let args = Args::new().field("agent", agent).field("id", id).field("readOnly", read_only);
        let change = async |ledger: String| {
            let done = self.log.run_json("agentRemember", args.field("ledger", ledger).text()).await?;
            Ok(results::read::<Remembered>(&done)?.ledger)
        };
        self.ledger.update(change).await
    }
}
