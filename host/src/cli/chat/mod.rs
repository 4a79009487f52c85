//! `chat`: a conversation with an endpoint. Answers go to standard output, and all else to standard error.

mod display;
mod input;
mod options;

use std::io::IsTerminal;

use anyhow::{Result, bail};
use tokio::io::BufReader;
use tokio_util::sync::CancellationToken;
use turnlog::api::{Compact, CompactionResult, SendRequest, Stop};
use turnlog::{Call, Code, Endpoint, Error, Json, Session, Settings};

use self::input::read_message;
pub use self::options::Options;
use super::Exit;
use super::errors::{from_endpoint, usage};
use super::global::Global;
use super::interrupts::Interrupts;
use super::options::rehearsal;
use super::terminal::{self, counted};
use super::warnings::open_and_warn;

const HELP: &str = "\
/btw QUESTION   ask on the side: the model sees the conversation, and will not remember this
/retry          ask again after a failure
/compact [HOW]  compact now
/exit           leave, as Ctrl-D does; Ctrl-C stops an answer
End a line with \\ to go on in the next. Begin with // to send a leading /.";

struct Chat {
    session: Session,
    endpoint: Endpoint,
    json: bool,
}

pub async fn chat(global: &Global, options: Options) -> Result<Exit> {
    let chat = Chat::open(global, options).await?;
    let exit = chat.converse(global).await;
    chat.session.close().await;
    exit
}

impl Chat {
    async fn open(global: &Global, options: Options) -> Result<Self> {
        let address = global.address(options.thread.clone().unwrap_or_else(|| "ephemeral".into()));
        let mut log = if options.ephemeral { global.log_in_memory()? } else { global.log().await? };
        let (rows, recorded) = match log.open(&address, Settings::default()).create(false).await {
            Ok(session) => session.stats().await.map(|stats| (stats.rows, stats.settings))?,
            Err(error) if error.code == Code::SessionNotFound => (0, Json::NULL),
            Err(error) => return Err(error.into()),
        };
        let ((target, settings), endpoint) = (options.settings(&recorded)?, options.endpoint()?);
        rehearsal(&log, settings.clone()).await?.prepare().with(|prepare| prepare.say("Hello.")).await?;
        if !options.digest {
            log = log.summarizer(target.summarizer(), endpoint.clone());
        }
        let session = open_and_warn(options.summarizer.apply_to(log).await?.open(&address, settings)).await?;
        if rows > 0 && !global.json {
            let (rows, gauge) = (counted(rows, "row", "rows"), display::gauge(&session.stats().await?, 0));
            terminal::note(&format!("Resumed {}, which has {rows}. {gauge}", terminal::one_line(&address.thread)));
        }
        Ok(Self { session, endpoint, json: global.json })
    }

    async fn converse(&self, global: &Global) -> Result<Exit> {
        let is_interactive = std::io::stdin().is_terminal();
        let (mut input, mut interrupts) = (BufReader::new(tokio::io::stdin()), Interrupts::new()?);
        let mut exit = Exit::Done;
        if is_interactive {
            terminal::note("/help lists the commands.");
        }
        loop {
            let message = tokio::select! {
                message = read_message(&mut input, is_interactive) => message?,
                _ = interrupts.next() => return Ok(Exit::Cancelled),
            };
            let Some(message) = message.filter(|message| message.trim() != "/exit") else {
                return Ok(exit);
            };
            let abort = CancellationToken::new();
            let mut answering = std::pin::pin!(self.obey(&message, &abort));
            let (answered, goes_on) = tokio::select! {
                answered = &mut answering => (answered, true),
                is_ctrl_c = interrupts.next() => {
                    abort.cancel();
                    (answering.await, is_ctrl_c && is_interactive)
                }
            };
            match answered {
                Err(error) if error.is::<terminal::ReaderGone>() => return Ok(exit),
                // A script stops at a failure, because its later messages depend on the earlier ones.
                Err(error) if !is_interactive && goes_on => return Err(error),
                Err(error) => exit = global.report(&error),
                Ok(()) => exit = Exit::Done,
            }
            if !goes_on {
                return Ok(Exit::Cancelled);
            }
        }
    }

    async fn obey(&self, message: &str, abort: &CancellationToken) -> Result<()> {
        let (word, rest) = message.split_once(char::is_whitespace).unwrap_or((message, ""));
        let is_command = word.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic));
        match word {
            _ if message.trim().is_empty() => {}
            "/btw" if rest.trim().is_empty() => bail!(usage("/btw needs a question, as in: /btw What was the port?")),
            "/btw" => self.aside(rest.trim(), abort).await?,
            "/retry" if !self.awaits_answer().await? => {
                bail!(usage("There is nothing to retry: no message waits for an answer. Send a new one."))
            }
            "/retry" => self.send(SendRequest::default(), abort).await?,
            "/compact" => {
                let mut command = Compact::default();
                command.instructions = Some(rest.trim().to_owned()).filter(|how| !how.is_empty());
                let compacted = self.shown(self.session.run(command), abort).await?;
                // Any other outcome has been shown by its event.
                if matches!(compacted, CompactionResult::Skipped { .. }) {
                    display::compaction(&compacted);
                }
            }
            "/help" => terminal::note(HELP),
            _ if is_command => {
                bail!(usage(format!("There is no command {word}. /help lists them.")))
            }
            _ => {
                let text = if message.starts_with("//") { &message[1..] } else { message };
                self.send(SendRequest::default().say(text), abort).await?;
            }
        }
        Ok(())
    }

    async fn send(&self, command: SendRequest, abort: &CancellationToken) -> Result<()> {
        let sent = self.shown(self.session.run(command).model(self.endpoint.clone()), abort).await;
        let step = self.end_answer(sent, "Your message is kept, and /retry sends it.")?;
        if self.json {
            return terminal::print_json(&step);
        }
        self.show_ending(&step.text, step.stop, step.usage.map_or(0, |usage| usage.cached)).await
    }

    async fn aside(&self, question: &str, abort: &CancellationToken) -> Result<()> {
        let asked = self.shown(self.session.aside(question, self.endpoint.clone()), abort).await;
        let answer = self.end_answer(asked, "Ask it again.")?;
        if self.json {
            return terminal::print_json(&answer);
        }
        self.show_ending(&answer.text, answer.stop, 0).await
    }

    /// Ends the streamed text's last line, also after a failure. `again` says how to try again.
    fn end_answer<T>(&self, outcome: Result<T, Error>, again: &str) -> Result<T> {
        terminal::end_parts()?;
        Ok(outcome.map_err(|error| from_endpoint(error, again))?)
    }

    async fn show_ending(&self, text: &str, stop: Stop, cached_tokens: u64) -> Result<()> {
        display::ending(text, stop);
        terminal::note(&display::gauge(&self.session.stats().await?, cached_tokens));
        Ok(())
    }

    /// Sending again after an answer would ask the model to go on with it, which many refuse.
    async fn awaits_answer(&self) -> Result<bool> {
        let request = match self.session.prepare().with(|prepare| prepare.dry_run(true)).await {
            Err(error) if error.code == Code::EmptyContext => return Ok(false),
            prepared => prepared?.into_request(),
        };
        let Some(last) = request.messages.last() else { return Ok(false) };
        Ok(Json::parse(last.text())?.get("role").as_str().as_deref() != Some("assistant"))
    }

    /// Shows the command's events as they come, and cancels it once nobody reads them.
    fn shown<C>(&self, call: Call<C>, abort: &CancellationToken) -> Call<C> {
        let (json, abort) = (self.json, abort.clone());
        call.cancel_on(abort.clone().cancelled_owned()).on_event(move |event| {
            let shown = if json { terminal::print_json(event) } else { display::event(event) };
            if shown.is_err() {
                abort.cancel();
            }
        })
    }
}
