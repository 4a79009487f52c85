//! `chat`: a conversation with an endpoint. Answers go to standard output, and all else to standard error.

mod display;
mod input;
mod options;

use std::io::IsTerminal;

use anyhow::{Result, bail};
use serde::Deserialize;
use tokio::io::BufReader;
use tokio_util::sync::CancellationToken;
use turnlog::{Call, Code, Endpoint, Session, Untyped};

use self::display::Stats;
use self::input::read_message;
pub use self::options::Options;
use super::Exit;
use super::compact::Compaction;
use super::errors::{from_endpoint, usage};
use super::global::Global;
use super::interrupts::Interrupts;
use super::terminal::{self, counted};
use super::warnings::{open_on, rehearsal};
use crate::args::Args;
use crate::results;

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
        let open = Args::new().field("address", &address);
        let before = match log.open_json(open.clone().field("create", false).text()).await {
            Ok(session) => Stats::of(&session).await?,
            Err(error) if error.code == Code::SessionNotFound => Stats::default(),
            Err(error) => return Err(error.into()),
        };
        let (endpoint, target, settings) = options.settle(before.settings)?;
        let args = Args::new().raw("settings", &settings.text());
        rehearsal(&log, args).await?.run_json("prepare", Args::new().field("say", "Hello.").text()).await?;
        if !options.digest {
            log = log.summarizer(serde_json::to_value(target)?, endpoint.clone());
        }
        let session = open_on(&options.summarizer.apply_to(log).await?, open.raw("settings", &settings.text())).await?;
        if before.rows > 0 && !global.json {
            let (rows, gauge) = (counted(before.rows, "row", "rows"), Stats::of(&session).await?.gauge(0));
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
                // A script's later messages count on the earlier ones.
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
            "/btw" => self.ask("aside", Args::new().field("text", rest.trim()), abort).await?,
            "/retry" if !self.awaits_answer().await? => {
                bail!(usage("There is nothing to retry: no message waits for an answer. Send a new one."))
            }
            "/retry" => self.ask("send", Args::new(), abort).await?,
            "/compact" => {
                let args = Args::new().optional("instructions", Some(rest.trim()).filter(|how| !how.is_empty()));
                let compacted: Compaction =
                    results::read(&self.shown(self.session.run_json("compact", args.text()), abort).await?)?;
                if compacted.status == "skipped" {
                    display::compaction(&compacted);
                }
            }
            "/help" => terminal::note(HELP),
            _ if is_command => {
                bail!(usage(format!("There is no command {word}. /help lists them.")))
            }
            _ => {
                let text = if message.starts_with("//") { &message[1..] } else { message };
                self.ask("send", Args::new().field("say", text), abort).await?;
            }
        }
        Ok(())
    }

    async fn ask(&self, command: &'static str, args: Args, abort: &CancellationToken) -> Result<()> {
        let again = if command == "send" { "Your message is kept, and /retry sends it." } else { "Ask it again." };
        let done = self
            .shown(self.session.run_json(command, args.text()), abort)
            .await
            .map_err(|error| from_endpoint(error, again));
        if self.json {
            return terminal::print_json(&done?);
        }
        terminal::end_parts()?;
        display::ending(&done?, &Stats::of(&self.session).await?)
    }

    /// Sending again after an answer would ask the model to go on with it, which many refuse.
    async fn awaits_answer(&self) -> Result<bool> {
        #[derive(Deserialize)]
        struct Prepared {
            body: Body,
        }
        #[derive(Deserialize)]
        struct Body {
            #[serde(alias = "input")]
            messages: Vec<Message>,
        }
        #[derive(Deserialize)]
        struct Message {
            role: Option<String>,
        }
        let request = match self.session.run_json("prepare", Args::new().field("dryRun", true).text()).await {
            Err(error) if error.code == Code::EmptyContext => return Ok(false),
            done => done?,
        };
        let Body { messages } = results::read::<Prepared>(&request)?.body;
        Ok(messages.last().is_some_and(|last| last.role.as_deref() != Some("assistant")))
    }

    /// Shows the command's events as they come, and cancels it once nobody reads them.
    fn shown(&self, call: Call<Untyped>, abort: &CancellationToken) -> Call<Untyped> {
        let (json, abort) = (self.json, abort.clone());
        call.model(self.endpoint.clone()).cancel_on(abort.clone().cancelled_owned()).on_event(move |event| {
            let shown = if json { terminal::print_json(event) } else { display::event(event) };
            if shown.is_err() {
                abort.cancel();
            }
        })
    }
}
