//! Strings that may be long. The generated bindings would copy them with a JavaScript loop over their characters.

use wasm_bindgen::prelude::*;

use crate::Sink;

#[wasm_bindgen]
extern "C" {
    /// A string.
    pub type Text;
    #[wasm_bindgen(method, getter)]
    fn length(this: &Text) -> usize;

    /// An array of strings.
    pub type Texts;
    #[wasm_bindgen(method, getter)]
    fn length(this: &Texts) -> usize;
    #[wasm_bindgen(method, indexing_getter)]
    fn at(this: &Texts, index: usize) -> Text;

    /// Writes `text` as UTF-8 and gives its length, or a length that is enough if `into` is too short.
    #[wasm_bindgen(method)]
    fn encode(this: &Sink, text: &Text, into: &mut [u8]) -> usize;
}

impl Text {
    pub fn read(&self, sink: &Sink) -> String {
        // Most text is nearly all ASCII.
        let mut room = self.length() / 16 * 17 + 32;
        loop {
            let mut bytes = vec![0; room];
            let length = sink.encode(self, &mut bytes);
            if length <= room {
                bytes.truncate(length);
                bytes.shrink_to_fit();
                return String::from_utf8(bytes).unwrap_or_default();
            }
            room = length;
        }
    }
}

impl Texts {
    pub fn read(&self, sink: &Sink) -> Vec<String> {
        (0..self.length()).map(|index| self.at(index).read(sink)).collect()
    }
}
