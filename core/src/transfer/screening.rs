//! The setting `secrets` in an import. What was read is screened before it is compared with what the session has.

use super::contents::{Conversation, ImportStepKind};
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::{Entry, Kind};
use crate::model::passage::Passages;
use crate::session::secrets::{Pass, Screen, Values};

pub async fn conversation(io: &Io, screen: &Screen, conversation: &mut Conversation) -> Result<()> {
    let Conversation { header, steps, .. } = conversation;
    let mut values = |pass: &mut Pass| {
        header.title.iter_mut().for_each(|title| pass.text(title));
        pass.system(&mut header.system);
        for step in steps.iter_mut() {
            match &mut step.kind {
                ImportStepKind::Message(parsed) => {
                    pass.message(&mut parsed.message);
                    pass.data(&mut parsed.details.meta);
                }
                ImportStepKind::Compaction { summary, .. } => pass.text(summary),
                ImportStepKind::Kept { line, .. } => pass.data(line),
                ImportStepKind::Branch(_) => {}
            }
        }
    };
    apply(io, screen, &mut values).await
}

/// Screens the entries of an export, in their order.
pub struct ExportScreen {
    screen: Screen,
    changed: Vec<u64>,
}

impl ExportScreen {
    pub fn new(screen: Screen) -> Self {
        Self { screen, changed: Vec::new() }
    }

    pub async fn apply(&mut self, io: &Io, Entry { seq, kind, .. }: &mut Entry) -> Result<()> {
        let written = kind.clone();
        apply(io, &self.screen, &mut |pass| pass.copied(kind)).await?;
        self.changed.extend((*kind != written).then_some(*seq));
        // The offsets of a later pin are those of a text that is gone, so all of its message is pinned.
        let has_changed = |seq: &u64| self.changed.binary_search(seq).is_ok();
        match kind {
            Kind::Pin { target, passages, .. } if has_changed(target) => *passages = Passages::default(),
            Kind::Rewind { restores, .. } => {
                for (seq, _) in restores.part_pins.clone().iter().filter(|(seq, _)| has_changed(seq)) {
                    restores.part_pins.set(*seq, &Passages::default());
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// A function's answers are not kept, since an input may be of any length.
async fn apply(io: &Io, screen: &Screen, values: Values<'_>) -> Result<()> {
    screen.apply(io, None, values).await?;
    io.secrets.iter().for_each(|answers| answers.clear());
    Ok(())
}
