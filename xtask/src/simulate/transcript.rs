//! Seeded text, and pi's records around it.

use fastrand::Rng;
use serde_json::json;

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

/// A session file of one user message for each of `texts`.
pub fn file(texts: &[String]) -> String {
    let messages = texts.iter().enumerate().map(|(number, text)| {
        let parent = number.checked_sub(1).map(|parent| parent.to_string());
        let message = json!({"role": "user", "content": text});
        json!({"type": "message", "id": number.to_string(), "parentId": parent, "message": message})
    });
    let header = json!({"type": "session", "version": 3, "id": "s", "cwd": "/w"});
    [header].into_iter().chain(messages).map(|record| format!("{record}\n")).collect()
}
