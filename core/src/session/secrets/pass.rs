//! One pass over the values that are to be screened. Where their texts are is for [`rewrite`] to say.

use super::{Screen, Values};
use crate::json::{Json, Object, floor_boundary};
use crate::limits::TITLE_BYTES_MAX;
use crate::log::entry::{Draft, Kind, MessageEntry};
use crate::model::item::Origin;
use crate::model::message::Message;
use crate::provider::dialect;
use crate::secrets;
use crate::session::erasure::rewrite::rewrite;

pub struct Pass<'a> {
    screen: &'a Screen,
    /// The texts that a function has yet to be asked about. A value that has one stays as it is for the next pass.
    missing: Vec<String>,
}

impl Pass<'_> {
    /// Gives the texts that are missing.
    pub(super) fn run(screen: &Screen, values: Values) -> Vec<String> {
        let mut pass = Pass { screen, missing: Vec::new() };
        values(&mut pass);
        pass.missing
    }

    fn replaced(&mut self, text: &str) -> Option<String> {
        let known = match self.screen {
            Screen::Rules => Some(secrets::replace(text)),
            Screen::Function(answers) => answers.get(text),
            Screen::LostFunction => None,
        };
        self.missing.extend(known.is_none().then(|| text.to_owned()));
        known.flatten()
    }

    fn rewritten(&mut self, kind: &Kind) -> Option<Kind> {
        let count = self.missing.len();
        rewrite(kind, &mut |text| self.replaced(text)).filter(|_| self.missing.len() == count)
    }

    pub fn text(&mut self, text: &mut String) {
        if let Some(replaced) = (!text.is_empty()).then(|| self.replaced(text)).flatten() {
            *text = replaced;
        }
    }

    /// Settings are screened before they are compared with those recorded, and a delivery's results when they are posted.
    pub fn kind(&mut self, kind: &mut Kind) {
        match (!matches!(kind, Kind::Settings { .. } | Kind::Delivery { .. })).then(|| self.rewritten(kind)).flatten() {
            Some(Kind::Title(title)) => *kind = Kind::Title(floor_boundary(&title, TITLE_BYTES_MAX).into()),
            Some(rewritten) => *kind = rewritten,
            None => {}
        }
    }

    /// For an entry of another log, where nothing may have been screened.
    pub fn copied(&mut self, kind: &mut Kind) {
        match kind {
            Kind::Settings { changed, .. } => self.settings(changed),
            Kind::Delivery { text, .. } => self.data(text),
            _ => self.kind(kind),
        }
    }

    /// Only the system prompt. The other settings configure requests, where a key is meant to be.
    pub fn settings(&mut self, settings: &mut Json) {
        if let Some(mut system) = settings.get("system").present() {
            self.system(&mut system);
            *settings = settings.with("system", &system);
        }
    }

    pub fn drafts(&mut self, drafts: &mut [Draft]) {
        drafts.iter_mut().for_each(|draft| self.kind(&mut draft.kind));
    }

    pub fn entry(&mut self, entry: &mut MessageEntry) {
        if let Some(Kind::Message(rewritten)) = self.rewritten(&entry.clone().into()) {
            *entry = *rewritten;
        }
    }

    pub fn message(&mut self, message: &mut Message) {
        if let Some(Kind::Message(entry)) = self.rewritten(&MessageEntry::new(message, Origin::default()).into())
            && let Some(rewritten) = dialect::read(message.dialect, &entry.message)
        {
            *message = rewritten;
        }
    }

    /// For a value whose shape the caller, a model or a tool has chosen.
    pub fn data(&mut self, value: &mut Json) {
        let kind = Kind::Custom { name: String::new(), data: value.clone() };
        if let Some(Kind::Custom { data, .. }) = self.rewritten(&kind) {
            *value = data;
        }
    }

    pub fn system(&mut self, system: &mut Json) {
        let kind = Kind::Settings { changed: Object::new().field("system", system).json(), differs_at: None };
        if let Some(Kind::Settings { changed, .. }) = self.rewritten(&kind) {
            *system = changed.get("system");
        }
    }
}
