//! A frozen view as bytes: every message with its text as UTF-16, then the current branch from
//! both ends.

use std::io::Read;

use anyhow::ensure;
use sessile::{Cut, Direction, MessageId, ReadLimits, Role, Scope, Span, Status, Wtf8};

use super::reference::Reference;

pub fn of_reference(reference: &Reference) -> Vec<u8> {
    let mut view = Vec::new();
    for (&id, message) in &reference.messages {
        let parent = reference.ancestry(message.parent).next();
        put_message(&mut view, id, parent, message.role, message.status);
        message.parts.iter().for_each(|units| put_text(&mut view, units));
    }
    let backward: Vec<_> = reference.ancestry(reference.tip).collect();
    put_ids(&mut view, backward.iter().rev().copied().collect());
    put_ids(&mut view, backward);
    view
}

pub fn of_cut(cut: &Cut) -> anyhow::Result<Vec<u8>> {
    let mut view = Vec::new();
    for message in cut.messages(Scope::All, Direction::Forward).with_meta() {
        let message = message?;
        put_message(&mut view, message.id, message.parent, message.role, message.status);
        for part in cut.parts(&message) {
            let part = part?;
            let (limits, mut units) = (ReadLimits::default(), Vec::new());
            for start in (0..part.len.units).step_by(limits.size as usize) {
                let span = Span::Units(start..part.len.units.min(start + limits.size));
                units.extend(cut.read(part.id, span, limits)?.as_wtf8().to_utf16());
            }
            let mut streamed = Vec::new();
            cut.reader(part.id)?.read_to_end(&mut streamed)?;
            ensure!(
                Wtf8::from_bytes(&streamed)?.to_utf16() == units,
                "{} streams other text",
                part.id
            );
            put_text(&mut view, &units);
        }
    }
    let all =
        |direction| cut.messages(Scope::All, direction).with_meta().collect::<Result<Vec<_>, _>>();
    ensure!(
        all(Direction::Backward)?.iter().rev().eq(&all(Direction::Forward)?),
        "the directions differ"
    );
    for direction in [Direction::Forward, Direction::Backward] {
        let ids = cut.messages(Scope::Branch, direction).map(|message| Ok(message?.id));
        put_ids(&mut view, ids.collect::<anyhow::Result<_>>()?);
    }
    Ok(view)
}

fn put_message(
    view: &mut Vec<u8>,
    id: MessageId,
    parent: Option<MessageId>,
    role: Role,
    status: Status,
) {
    view.extend(
        format!("{id} {} {} {}\n", parent.map_or(0, |id| id.0), role.name(), status.name()).bytes(),
    );
}

fn put_text(view: &mut Vec<u8>, units: &[u16]) {
    view.extend((units.len() as u64).to_le_bytes());
    view.extend(units.iter().flat_map(|unit| unit.to_le_bytes()));
}

fn put_ids(view: &mut Vec<u8>, ids: Vec<MessageId>) {
    view.extend(ids.iter().flat_map(|id| format!("{id} ").into_bytes()).chain([b'\n']));
}
