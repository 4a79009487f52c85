//! Finds the messages that make up the user's first request. Harnesses send their own before it, some answer those for
//! the model, and people may chat before they come to the point.

/// So many messages belong to it for certain, unless the assistant sets to work sooner.
const CERTAIN_MESSAGES: usize = 2;
const CONSIDERED_MESSAGES_MAX: usize = 8;

#[derive(Default)]
pub struct FirstRequest {
    is_complete: bool,
    messages: usize,
    is_answered: bool,
    /// A later message, which belongs to it only if the assistant's first long answer or first call comes next.
    candidate: Option<u64>,
}

impl FirstRequest {
    pub fn new(is_complete: bool) -> Self {
        Self { is_complete, ..Self::default() }
    }

    /// Whether the message at `seq` belongs to it for now.
    pub fn admit(&mut self, seq: u64) -> bool {
        self.is_complete |= self.messages == CONSIDERED_MESSAGES_MAX;
        if !self.is_complete {
            self.messages += 1;
            self.candidate = (self.is_answered || self.messages > CERTAIN_MESSAGES).then_some(seq);
        }
        !self.is_complete
    }

    /// The message that was admitted last, if nothing has shown that it belongs.
    pub fn reject(&mut self) -> Option<u64> {
        self.candidate.take()
    }

    pub fn note_answer(&mut self) {
        self.candidate.take_if(|_| !self.is_answered);
        self.is_answered = self.messages > 0;
    }

    pub fn note_call(&mut self) {
        self.candidate = None;
        self.is_complete |= self.messages > 0;
    }
}
