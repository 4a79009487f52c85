//! `remedies` and `unlearn`.

use anyhow::Result;
use turnlog::api::{Remedies, Unlearn};

use super::global::Global;
use super::terminal::{self, one_line};

pub async fn remedies(global: &Global, thread: String) -> Result<()> {
    print(global, &global.session(&global.log().await?, thread).await?.remedies().await?)
}

pub async fn unlearn(global: &Global, thread: String, seq: Option<u64>) -> Result<()> {
    let session = global.session(&global.log().await?, thread).await?;
    let mut command = Unlearn::default();
    command.seq = seq;
    let undone = session.run(command).await;
    session.close().await;
    print(global, &undone?)
}

fn print(global: &Global, listed: &Remedies) -> Result<()> {
    if global.json {
        return terminal::print_json(listed);
    }
    if listed.remedies.is_empty() {
        return terminal::print("The session has learnt nothing from refusals.");
    }
    listed.remedies.iter().try_for_each(|remedy| {
        let model = one_line(remedy.model.as_deref().unwrap_or("every model"));
        terminal::print(&format!("{:>6}  {model}: {}", remedy.seq, one_line(&remedy.message)))
    })
}
