//! SHIM: the commands that are not types yet.

use std::pin::Pin;
use std::rc::Rc;

use crate::effect::{HandleId, Io};
use crate::json::{Json, Object, ToJson};
use crate::model::error::{Code, Error, Result};
use crate::model::request::Request;
use crate::request::compaction;
use crate::session::{self, Handle};

pub use super::handles::Handles;

/// A command's result.
pub struct Done {
    pub json: String,
    pub request: Option<Request>,
}

impl From<Object> for Done {
    fn from(object: Object) -> Self {
        Self { json: object.text(), request: None }
    }
}

impl From<Vec<Object>> for Done {
    fn from(list: Vec<Object>) -> Self {
        Self { json: list.to_json(), request: None }
    }
}

impl From<Request> for Done {
    fn from(request: Request) -> Self {
        Self { request: Some(request), ..().into() }
    }
}

impl From<()> for Done {
    fn from((): ()) -> Self {
        Self { json: "null".into(), request: None }
    }
}

type Running<'a> = Pin<Box<dyn Future<Output = Result<Done>> + 'a>>;

/// Boxed, so that each command allocates its own state and not the largest one's.
fn boxed<'a>(command: impl Future<Output = Result<impl Into<Done>>> + 'a) -> Running<'a> {
    Box::pin(async { command.await.map(Into::into) })
}

pub async fn run(handles: &Handles, id: HandleId, io: &Io, name: &str, args: &Json) -> Option<Result<Done>> {
    Some(run_known(handles, id, io, name, args).await)
}

async fn run_known(handles: &Handles, id: HandleId, io: &Io, name: &str, args: &Json) -> Result<Done> {
    crate::model::args::no_misspelling(args)?;
    match name {
        _ => {
            let handle = handles.borrow().get(&id).cloned();
            let closed = || Error::new(Code::SessionClosed, "The session is closed. Open it again.");
            let handle = handle.ok_or_else(closed)?;
            let result = on_session(&handle, io, name, args)?.await;
            if handle.legacy.is_some() {
                Box::pin(session::legacy::mirror(&handle, io)).await;
            }
            result
        }
    }
}

fn on_session<'a>(handle: &'a Rc<Handle>, io: &'a Io, name: &str, args: &'a Json) -> Result<Running<'a>> {
    use session::*;
    Ok(match name {
        "prepare" => boxed(prepare::prepare(handle, io, args)),
        "recover" => boxed(recover::recover(handle, io, args)),
        "compact" => boxed(compaction::compact(handle, io, args)),
        "prepareStep" => boxed(prepare::prepare_step(handle, io, args)),
        _ => return Err(Error::invalid_argument(format!("There is no command {name}.", name = name.to_json()))),
    })
}
