//! pi's event stream in its current form, where an update carries only its delta.

use anyhow::Result;
use fastrand::Rng;

use super::conversation::{Block, Conversation, Reply, quoted};
use super::file::Lines;

pub fn write(lines: &mut Lines, len_bytes: u64) -> Result<()> {
    let (mut conversation, mut rng) = (Conversation::new(), Rng::with_seed(7));
    while lines.len_bytes < len_bytes {
        let turn = conversation.turn();
        lines.other(r#"{"type":"turn_start"}"#)?;
        turn.prompt.iter().try_for_each(|prompt| whole(lines, prompt))?;
        lines.other(&format!(r#"{{"type":"message_start","message":{}}}"#, turn.reply.json(0)))?;
        updates(lines, &turn.reply, &mut rng)?;
        let reply = turn.reply.json(turn.reply.blocks.len());
        lines.message(&format!(r#"{{"type":"message_end","message":{reply}}}"#))?;
        turn.results.iter().try_for_each(|result| whole(lines, result))?;
        let results = turn.results.join(",");
        lines.other(&format!(
            r#"{{"type":"turn_end","message":{reply},"toolResults":[{results}]}}"#
        ))?;
    }
    Ok(())
}

fn whole(lines: &mut Lines, message: &str) -> Result<()> {
    lines.other(&format!(r#"{{"type":"message_start","message":{message}}}"#))?;
    lines.message(&format!(r#"{{"type":"message_end","message":{message}}}"#))
}

fn updates(lines: &mut Lines, reply: &Reply, rng: &mut Rng) -> Result<()> {
    for (index, block) in reply.blocks.iter().enumerate() {
        let content = |text| format!(r#","content":{}"#, quoted(text));
        let (kind, text, start, end) = match block {
            Block::Thinking { text, .. } => ("thinking", text, String::new(), content(text)),
            Block::Text(text) => ("text", text, String::new(), content(text)),
            Block::Call { id, name, arguments } => {
                let start = format!(r#","id":"{id}","toolName":"{name}""#);
                ("toolcall", arguments, start, format!(r#","toolCall":{}"#, block.json()))
            }
        };
        let mut update = |stage: &str, fields: &str| {
            lines.other(&format!(
                r#"{{"type":"message_update","usage":{},"assistantMessageEvent":{{"type":"{kind}_{stage}","contentIndex":{index}{fields}}}}}"#,
                reply.usage
            ))
        };
        update("start", &start)?;
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (delta, after) = rest.split_at(rest.ceil_char_boundary(rng.usize(4..=28)));
            update("delta", &format!(r#","delta":{}"#, quoted(delta)))?;
            rest = after;
        }
        update("end", &end)?;
    }
    Ok(())
}
