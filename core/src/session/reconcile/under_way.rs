//! What a live answer changes in the plan for a chat's list: a request that is being answered asks for nothing again.

use super::chat_plan::{ChatChange, ChatPlan};
use crate::effect::Io;
use crate::error::Result;
use crate::session::Handle;
use crate::session::live::claim;

impl ChatPlan {
    /// With `reserves`, the plan's write also claims the answer.
    pub async fn beside_live_answer(mut self, handle: &Handle, io: &Io, reserves: bool) -> Result<Self> {
        let may_repeat = self.is_same_edit || matches!(self.change, ChatChange::None | ChatChange::Regenerated);
        // A chat that has no live answers pays for this look only when it repeats a request that is still unanswered.
        if may_repeat
            && (reserves || handle.lock(io).await.log.branch().turn.open)
            && let Some(since) = claim::under_way(handle, io).await?
            // To regenerate an earlier reply is a new request.
            && (self.is_same_edit || self.rewind_to.is_none_or(|to| to >= since))
        {
            return Ok(Self { answering: true, stale: self.stale, ..Self::new(ChatChange::None, None, Vec::new()) });
        }
        let is_refused = self.stale && self.change == ChatChange::None;
        if reserves && !is_refused {
            self.reservation = Some(claim::reservation(&handle.lock(io).await.log));
        }
        Ok(self)
    }
}
