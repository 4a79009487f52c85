//! The bodies of responses, which count against their tenant for as long as a slow client takes to read them.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use turnlog::{Address, Turnlog};

use super::memory::Holder;
use super::refusal::Refusal;
use super::tenants::Permit;
use super::work::{Answer, Demand, Meter, SMALL_BYTES};

/// The state of the encoder, if the response is compressed.
const ENCODER_BYTES: usize = 384 << 10;

pub fn json(body: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, "application/json")], body.into()).into_response()
}

pub fn answer(answer: Answer, permit: Permit) -> Response {
    let length = answer.text.len();
    if length <= SMALL_BYTES {
        return json(Bytes::from(answer));
    }
    answer.lease.add(ENCODER_BYTES);
    let pieces = pieces(answer.into()).map(move |piece| {
        let _permit = &permit;
        Ok::<_, Infallible>(piece)
    });
    ([(CONTENT_LENGTH, length)], json(Body::from_stream(pieces))).into_response()
}

pub async fn export(log: &Turnlog, address: Address, demand: Demand, permit: Permit) -> Result<Response, Refusal> {
    let meter = Meter::new(demand.tenant.clone());
    let work = meter.begin(&demand, 0).await?;
    let parts = meter.log(log).confined_to(address.tenant.as_deref()).export_stream(address);
    let parts = stream::unfold((parts, work, permit), async |(mut parts, work, permit)| {
        work.lease.pass_to(Holder::Work);
        let part = parts.next().await?;
        // So a client that stalls keeps no other work from leading.
        work.lease.pass_to(Holder::Client);
        Some((part, (parts, work, permit)))
    });
    let mut parts = Box::pin(parts.fuse());
    // A failure before the first text gets its status. A later one breaks the connection, so that it is not missed.
    let first = parts.next().await.transpose()?;
    let pieces = stream::iter(first.map(Ok)).chain(parts).flat_map(|part| match part {
        Ok(text) => pieces(text.into()).map(Ok).left_stream(),
        Err(error) => stream::iter([Err(error)]).right_stream(),
    });
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(pieces)).into_response())
}

/// Other requests get their turn between two pieces, since compressing the whole would keep a thread for long.
fn pieces(whole: Bytes) -> impl Stream<Item = Bytes> {
    stream::unfold(whole, async |mut rest| {
        if rest.is_empty() {
            return None;
        }
        tokio::task::yield_now().await;
        Some((rest.split_to(rest.len().min(SMALL_BYTES)), rest))
    })
    // The encoder asks again after the end.
    .fuse()
}
