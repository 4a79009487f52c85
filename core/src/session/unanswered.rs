//! Keeps what a provider billed for a request that left no message.

use super::Session;
use super::sent::RequestRef;
use crate::effect::Io;
use crate::error::{Code, Error};
use crate::json::Json;
use crate::log::bill::Bill;
use crate::model::dialect::Dialect;
use crate::model::trace::RequestPurpose;
use crate::model::usage::Charge;
use crate::provider::response;

/// Whether `error` says that a response cannot be stored, and so was not.
pub fn is_refused(error: &Error) -> bool {
    matches!(error.code, Code::InvalidResponse | Code::LimitExceeded | Code::CallbackFailed)
}

pub async fn bill(session: &mut Session, io: &Io, purpose: RequestPurpose, sent: &RequestRef, charges: &[Charge]) {
    record(session, io, purpose, sent.dialect, Some(&sent.model), charges).await;
}

/// For a body that the caller got by itself, and that holds an error in place of an answer.
pub async fn bill_body(session: &mut Session, io: &Io, dialect: Dialect, body: &Json, sent: Option<&RequestRef>) {
    let model = sent.map(|sent| sent.model.clone()).or(session.caches.last_settings().get("model").as_string());
    record(session, io, RequestPurpose::Turn, dialect, model.as_deref(), &response::charges(dialect, body)).await;
}

/// The command is about to tell what became of the request, which a failure here must not hide.
async fn record(
    session: &mut Session,
    io: &Io,
    purpose: RequestPurpose,
    dialect: Dialect,
    model: Option<&str>,
    charges: &[Charge],
) {
    let requests: Vec<_> = charges.iter().map(|charge| charge.or_model(model)).collect();
    if !requests.is_empty()
        && let Err(error) = session.commit_one(io, Bill::new(purpose, Some(dialect), requests).into()).await
    {
        io.warn(format!("The tokens of a request with no answer could not be recorded: {}", error.message));
    }
}
