//! Small pi inputs. Texts are given as the inside of a JSON string.

pub const SAMPLE: &str = include_str!("../../../samples/pi-session.jsonl");

pub const HEADER: &str = "{\"type\":\"session\",\"version\":3,\"id\":\"s\",\"cwd\":\"/\"}\n";

/// A record of a session file. An empty `parent` starts a tree.
pub fn entry(id: &str, parent: &str, message: &str) -> String {
    let parent = if parent.is_empty() { "null".into() } else { format!("\"{parent}\"") };
    format!(r#"{{"type":"message","id":"{id}","parentId":{parent},"message":{message}}}"#) + "\n"
}

pub fn message(role: &str, text: &str) -> String {
    format!(r#"{{"role":"{role}","content":[{{"type":"text","text":"{text}"}}]}}"#)
}

/// A session file with one user message for each text. The first has the part `p2.0`.
pub fn session(texts: &[&str]) -> String {
    let mut file = HEADER.to_owned();
    for (index, text) in texts.iter().enumerate() {
        let parent = index.checked_sub(1).map(|before| before.to_string()).unwrap_or_default();
        file += &entry(&index.to_string(), &parent, &message("user", text));
    }
    file
}

/// The events of one whole message.
pub fn said(role: &str, text: &str) -> String {
    let event = |kind| format!(r#"{{"type":"{kind}","message":{}}}"#, message(role, text)) + "\n";
    event("message_start") + &event("message_end")
}

/// The events that start a reply and do not end it.
pub fn begun(text: &str) -> String {
    let start = r#"{"type":"message_start","message":{"role":"assistant","content":[]}}"#;
    format!("{start}\n{}", delta(text))
}

pub fn delta(text: &str) -> String {
    let event = format!(r#"{{"type":"text_delta","contentIndex":0,"delta":"{text}"}}"#);
    format!(r#"{{"type":"message_update","assistantMessageEvent":{event}}}"#) + "\n"
}
