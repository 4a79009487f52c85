//! What every command is made of.

use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Verbatim};
use crate::model::request::Request;
use crate::session::Handle;

/// One operation of the engine. The value holds its options.
///
/// A driver passes [`NAME`](Self::NAME) and the value as JSON to [`Engine::start`](crate::Engine::start).
pub trait Command: Serialize + DeserializeOwned {
    /// Its name, which is also that of its method in the npm package.
    const NAME: &'static str;
    /// What it gives.
    type Output: CommandOutput;
}

/// A command together with the text that it was read from. One that takes settings is listed in this form, because
/// the log stores settings in the caller's own order and spelling, which the typed options do not keep.
impl<C: Command> Command for Verbatim<C> {
    const NAME: &'static str = C::NAME;
    type Output = C::Output;
}

/// A command's result, which crosses to a driver as the two parts of [`Output::Done`](crate::protocol::Output::Done).
pub trait CommandOutput: Sized {
    /// Takes it apart.
    fn into_parts(self) -> Result<(String, Option<Request>)>;
    /// Puts it together again.
    fn from_parts(json: String, request: Option<Request>) -> Result<Self>;
}

impl<T: Serialize + DeserializeOwned> CommandOutput for T {
    fn into_parts(self) -> Result<(String, Option<Request>)> {
        Ok((crate::json::encode(&self)?, None))
    }

    fn from_parts(json: String, _: Option<Request>) -> Result<Self> {
        Json::parse(json)?.decode()
    }
}

/// A command on an open session.
pub(super) trait SessionCommand: Command {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Self::Output>;
}

/// A command that needs no open session. Those that open or close one do so in `slot`.
pub(super) trait EngineCommand: Command {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<Self::Output>;
}
