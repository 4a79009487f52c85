//! Builds a response from an SDK's events or from the bytes of an HTTP body.
//!
//! Each dialect's stream rebuilds the whole response that the provider would have sent, and [`judge`] reads that. So
//! a streamed response and a whole one cannot differ in what is replayed.

use super::arguments::with_mended_calls;
use super::complaint::Complaint;
use super::error::excerpt;
use super::framing::{Event, EventSplitter};
use super::repeats::without_repeated_calls;
use super::stream::{Frames, Live, Stream};
use super::{Delta, ProviderError, Response, charges, judge, usage};
use crate::json::{Json, Object, ToJson};
use crate::limits::MESSAGE_BYTES_MAX;
use crate::model::dialect::Dialect;
use crate::model::item::Stop;
use crate::model::message::Role;
use crate::model::usage::Charge;
use crate::provider::{self, dialect};

type Result<T> = std::result::Result<T, ProviderError>;

pub struct Assembler {
    pub dialect: Dialect,
    stream: Box<dyn Stream>,
    splitter: EventSplitter,
    /// In place of the splitter.
    frames: Option<Box<dyn Frames>>,
    live: Live,
    /// Of events, since the size of the response was last checked.
    unchecked_bytes: usize,
    has_events: bool,
    /// Some event was of the dialect.
    has_begun: bool,
    /// The events were strings, as in the AI SDK's `textStream`. Such a stream has no end but its end.
    is_plain: bool,
    /// The server sent `[DONE]`.
    is_done: bool,
    failure: Option<ProviderError>,
    /// The last event, and the last one that was not of the dialect. If the stream breaks off, they may say why.
    suspects: [Json; 2],
    /// A whole body, or the event that ended the stream with an error. Either may hold a count.
    ending: Json,
}

impl Assembler {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            stream: provider::of(dialect).stream(),
            splitter: EventSplitter::default(),
            frames: None,
            live: Live::default(),
            unchecked_bytes: 0,
            has_events: false,
            has_begun: false,
            is_plain: false,
            is_done: false,
            failure: None,
            suspects: Default::default(),
            ending: Json::NULL,
        }
    }

    /// Takes a response that was not streamed.
    pub fn whole(&mut self, body: Json) -> Result<Response> {
        self.ending = body;
        judge(self.dialect, &self.ending)
    }

    /// Takes one event of an SDK's stream.
    pub fn event(&mut self, event: &Json) -> Result<Vec<Delta>> {
        self.take(event);
        self.progress()
    }

    /// Takes the next bytes of a body. If they hold deltas and then an error, the error comes with the next call.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<Vec<Delta>> {
        let first_byte = bytes.first().filter(|_| !self.splitter.has_begun());
        if let Some(mut frames) = self.frames.take().or_else(|| provider::of(self.dialect).frames(*first_byte?)) {
            if self.failure.is_none()
                && let Err(error) = frames.push(bytes, &mut |event| self.take(event))
            {
                self.failure.get_or_insert(error);
            }
            self.frames = Some(frames);
            return self.progress();
        }
        for event in self.splitter.push(bytes) {
            if !self.take_framed(&event) {
                self.failure.get_or_insert_with(|| unreadable("An event of the stream", &event.data));
            }
        }
        if self.splitter.pending_bytes() > MESSAGE_BYTES_MAX {
            self.failure.get_or_insert_with(too_large);
        }
        self.progress()
    }

    /// The input has ended. A stream that stopped short of its last event is an error, after which [`Self::abort`]
    /// still gives its text.
    pub fn finish(&mut self) -> Result<Response> {
        if let Some(body) = self.splitter.take_body().filter(|_| self.failure.is_none()) {
            if let Some(response) = self.take_body(&body)? {
                return Ok(response);
            }
        } else if let Some(event) = self.splitter.take_rest()
            && !self.take_framed(&event)
            // Else the connection broke inside the event.
            && !is_start_of_json(&event.data)
        {
            self.failure.get_or_insert_with(|| unreadable("An event of the stream", &event.data));
        }
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if self.is_plain
            && let Some(response) = self.abort(Stop::Complete)
        {
            return Ok(response);
        }
        if !self.stream.has_ended(self.is_done && self.has_begun) {
            return Err(self.complaint().unwrap_or_else(|| self.unfinished()));
        }
        let judged = judge(self.dialect, &self.stream.whole());
        let is_explained = match &judged {
            Ok(response) => !response.is_empty && !matches!(response.stop, Stop::Other | Stop::Error),
            Err(error) => Complaint::find(&error.body).is_some(),
        };
        if !is_explained && let Some(error) = self.complaint() {
            return Err(error);
        }
        let mut response = judged?;
        // What a limit or a filter has cut off is never made to look whole.
        if matches!(response.stop, Stop::Complete | Stop::Calls | Stop::Other)
            && let Some(last) = response.messages.last_mut()
        {
            *last = with_mended_calls(self.dialect, last.clone());
        }
        let messages = response.messages.into_iter().map(|message| without_repeated_calls(self.dialect, message));
        Ok(Response { messages: messages.collect(), ..response })
    }

    /// False if the body was one whole response, which gives no deltas.
    pub fn was_streamed(&self) -> bool {
        self.has_events
    }

    /// The steps whose tools have begun, then the text so far, if there is either. Other reasoning and calls are left
    /// out: providers refuse them from a broken turn.
    pub fn abort(&self, stop: Stop) -> Option<Response> {
        let (mut messages, text) =
            self.stream.finished_steps().unwrap_or_else(|| (Vec::new(), self.live.text_so_far().into()));
        if !text.trim().is_empty() {
            let message = dialect::text_message(self.dialect, Role::Assistant, &text).raw;
            messages.push(if provider::rules(self.dialect).has_items { Json::of(&[message]) } else { message });
        }
        let (provider, whole) = (provider::of(self.dialect), self.stream.whole());
        let so_far = provider.unpack(&whole);
        let model = so_far.as_ref().and_then(|so_far| so_far.model.as_string()).filter(|model| !model.is_empty());
        let counts = so_far.map(|so_far| so_far.usage).unwrap_or_default();
        let usage = usage(self.dialect, &counts).or_else(|| self.final_charges().pop()?.usage);
        let rounds = provider.rounds(&whole, &counts);
        (!messages.is_empty()).then_some(Response { model, usage, rounds, ..Response::new(messages, stop) })
    }

    /// What the provider has billed of a response that did not end well. One that it has begun and not refused is
    /// billed even with no count.
    pub fn charges(&self) -> Vec<Charge> {
        let counted = [self.final_charges(), charges(self.dialect, &self.stream.whole())];
        let uncounted = (self.has_begun && self.failure.is_none()).then(Charge::default);
        counted.into_iter().find(|charges| !charges.is_empty()).unwrap_or_else(|| uncounted.into_iter().collect())
    }

    fn final_charges(&self) -> Vec<Charge> {
        let body = if self.has_events { self.ending.get("response") } else { Json::NULL };
        charges(self.dialect, &body.or(self.ending.clone()))
    }

    fn progress(&mut self) -> Result<Vec<Delta>> {
        let deltas = self.live.take_deltas();
        match &self.failure {
            Some(failure) if deltas.is_empty() => Err(failure.clone()),
            _ => Ok(deltas),
        }
    }

    fn take(&mut self, event: &Json) {
        if self.failure.is_some() {
            return;
        }
        self.failure = self.stream.error_in(event).or_else(|| ProviderError::within(event));
        if self.failure.is_some() {
            self.ending = event.clone();
        }
        if event.is_string() {
            self.is_plain = true;
            self.live.text(event);
        } else if self.failure.is_none() {
            let is_own = self.stream.take(event, &mut self.live);
            self.has_begun |= is_own;
            self.suspects[usize::from(!is_own)] = event.clone();
        }
        self.has_events = true;
        // Events are many times larger than what they add, so the response itself is measured, now and then.
        self.unchecked_bytes += event.raw().len();
        if self.unchecked_bytes > MESSAGE_BYTES_MAX / 2 {
            self.unchecked_bytes = 0;
            if self.stream.whole().raw().len().max(self.live.text_so_far().len()) > MESSAGE_BYTES_MAX {
                self.failure.get_or_insert_with(too_large);
            }
        }
    }

    /// False if the event's data is not JSON.
    fn take_framed(&mut self, event: &Event) -> bool {
        let data = String::from_utf8_lossy(event.data.trim_ascii());
        if event.name == b"error" {
            let error = || ProviderError::from_json(&Object::new().field("body", &data).json());
            self.failure.get_or_insert_with(error);
        } else if data == "[DONE]" {
            self.is_done = true;
        } else if !data.is_empty() && !matches!(&event.name[..], b"ping" | b"keepalive") {
            // With no blank line between them, several events have come as one.
            let mut take = |text: &str| Json::parse(text).map(|event| self.take(&event)).is_ok();
            let is_read = take(&data);
            return is_read || data.lines().all(|line| line.trim() == "[DONE]" || take(line));
        }
        true
    }

    /// A body is a whole response, or else events: a list of them, or one event a line.
    fn take_body(&mut self, body: &[u8]) -> Result<Option<Response>> {
        let text = String::from_utf8_lossy(body);
        let events: Vec<Json> = match Json::parse(&*text) {
            Ok(chunks) if chunks.is_array() && self.stream.may_be_one_list() => chunks.items().collect(),
            Ok(words) if words.is_string() => return Err(ProviderError::of_page(&words.text())),
            Ok(whole) => return self.whole(whole).map(Some),
            Err(_) => {
                text.lines().filter(|line| !line.trim().is_empty()).map_while(|line| Json::parse(line).ok()).collect()
            }
        };
        if events.is_empty() {
            return Err(unreadable("The response", body));
        }
        events.iter().for_each(|event| self.take(event));
        Ok(None)
    }

    /// An error in a shape that proves nothing while the stream may still end well.
    fn complaint(&self) -> Option<ProviderError> {
        let is_complaint = |event: &&Json| {
            let kind = event.get("type");
            (kind.is_null() || kind.text().to_ascii_lowercase().contains("error")) && Complaint::find(event).is_some()
        };
        let stray = Some(self.splitter.stray()).filter(|stray| !is_start_of_field(stray));
        let in_event = self.suspects.iter().rfind(is_complaint).map(ProviderError::of_body);
        in_event.or_else(|| stray.map(|stray| ProviderError::of_page(&String::from_utf8_lossy(stray))))
    }

    fn unfinished(&self) -> ProviderError {
        if self.has_events && !self.has_begun {
            let dialect = self.dialect.as_str();
            let message = format!("The stream held no event of {dialect}. Check the session's dialect.");
            return ProviderError::new("invalid_response", message);
        }
        ProviderError::new("stream_ended", "The stream ended before the response was complete. Send the request again.")
    }
}

fn is_start_of_json(bytes: &[u8]) -> bool {
    matches!(bytes.trim_ascii().first(), None | Some(b'{' | b'[' | b'"'))
}

/// Whether the line is what a broken connection has left of a field's name, or nothing.
fn is_start_of_field(line: &[u8]) -> bool {
    [&b"data"[..], b"event", b"id", b"retry"].iter().any(|name| name.starts_with(line.trim_ascii()))
}

fn unreadable(what: &str, bytes: &[u8]) -> ProviderError {
    let text = String::from_utf8_lossy(bytes);
    if !is_start_of_json(bytes) {
        return ProviderError::of_page(&text);
    }
    let excerpt = excerpt(&text).to_json();
    let message = format!("{what} is not valid JSON. Check the URL, and any proxy on the way. It starts: {excerpt}");
    ProviderError::new("invalid_response", message)
}

fn too_large() -> ProviderError {
    let message = format!("The response is larger than the limit of {} MB. Lower maxOutput.", MESSAGE_BYTES_MAX >> 20);
    ProviderError::new("limit_exceeded", message)
}
