//! Following a session. The core says what is new, and how long to wait before the next look.

use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use turnlog_core::api::{Follow, FollowEvent};
use turnlog_core::{Code, Error};

use crate::Session;

impl Session {
    /// The entries of every writer that follow the `seq` `after`, and the text of each live answer from its start.
    ///
    /// The stream ends when the session is closed, or after an error, which is [`Code::SessionGone`] if the session was
    /// deleted. Drop it to stop following: nothing runs unless it is polled.
    pub fn follow(&self, after: u64) -> BoxStream<'static, Result<FollowEvent, Error>> {
        let start = (self.clone(), Follow::default().after(after), 0_u32);
        let looks = stream::try_unfold(start, async |(session, follow, wait_ms)| {
            if wait_ms > 0 {
                tokio::time::sleep(Duration::from_millis(wait_ms.into())).await;
            }
            let has_begun = follow.cursor.is_some();
            let found = match session.run(follow).await {
                Err(error) if error.code == Code::SessionClosed && has_begun => return Ok(None),
                outcome => outcome?,
            };
            let events = stream::iter(found.events).map(|event| event.decode());
            Ok::<_, Error>(Some((events, (session, Follow::default().cursor(found.cursor), found.wait_ms))))
        });
        looks.try_flatten().boxed()
    }
}
