//! Seeded text, and pi's records around it.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

/// Messages of one text each, as their deltas.
pub struct Transcript(pub Vec<Vec<String>>);

impl Transcript {
    /// Short and long messages, with at least `len_bytes` of text.
    pub fn new(rng: &mut Rng, len_bytes: usize) -> Self {
        let (mut messages, mut total_bytes) = (Vec::new(), 0);
        while total_bytes < len_bytes {
            let delta_bytes = 1 << rng.u8(3..13);
            let deltas: Vec<_> = (0..rng.u8(1..40)).map(|_| text(rng, delta_bytes)).collect();
            total_bytes += deltas.len() * delta_bytes;
            messages.push(deltas);
        }
        Self(messages)
    }

    pub fn texts(&self) -> Vec<Vec<u8>> {
        self.0.iter().map(|deltas| deltas.concat().into()).collect()
    }

    /// As a session file.
    pub fn file(&self) -> String {
        lines(self.0.iter().enumerate().map(|(number, deltas)| {
            let (id, parent) = (number.to_string(), number.checked_sub(1).map(|n| n.to_string()));
            json!({"type": "message", "id": id, "parentId": parent, "message": message(deltas)})
        }))
    }

    /// As a stream of events.
    pub fn stream(&self) -> Arc<str> {
        let update = |event| json!({"type": "message_update", "assistantMessageEvent": event});
        let events = self.0.iter().flat_map(|deltas| {
            let empty = json!({"role": "assistant", "content": []});
            let start = json!({"type": "message_start", "message": empty});
            let delta = |text| json!({"type": "text_delta", "contentIndex": 0, "delta": text});
            [start, update(json!({"type": "text_start", "contentIndex": 0}))]
                .into_iter()
                .chain(deltas.iter().map(delta).map(update))
                .chain([json!({"type": "message_end", "message": message(deltas)})])
        });
        lines(events).into()
    }
}

/// At least `len_bytes` of text in which no two stretches are alike.
pub fn text(rng: &mut Rng, len_bytes: usize) -> String {
    let mut text = String::with_capacity(len_bytes + 4);
    while text.len() < len_bytes {
        text.push(match rng.u8(..) {
            0 => '😀',
            1 => 'é',
            other => char::from(b'a' + other % 26),
        });
    }
    text
}

fn message(deltas: &[String]) -> Value {
    let content = json!([{"type": "text", "text": deltas.concat()}]);
    json!({"role": "assistant", "content": content, "stopReason": "stop"})
}

fn lines(records: impl Iterator<Item = Value>) -> String {
    let header = json!({"type": "session", "version": 3, "id": "s", "cwd": "/w"});
    [header].into_iter().chain(records).map(|record| format!("{record}\n")).collect()
}
