//! Folds steps into events.
//!
//! Invariant: whatever the input, a session accepts every event. A part is set only at or below
//! the part count, and a delta goes only to a text part of a message that is streaming.

use sessile_context::{
    Event, MessageRef, NewMessage, NewPart, PartIndex, PartKind, Role, Status, Wtf8Buf,
};

use super::calls::Calls;
use super::{BlockKind, Change, Step, Update};
use crate::{Decoded, Item, MAX_SKIPPED_BLOCKS, Problem};

const STREAMED: MessageRef = MessageRef::Streamed;

/// What must be remembered between records.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    open: Option<Open>,
    calls: Calls,
}

/// The message that is streaming.
#[derive(Debug)]
struct Open {
    role: Role,
    start_line: u64,
    slots: Vec<Slot>,
}

/// What a delta does to a part of the open message.
#[derive(Debug)]
enum Slot {
    /// Adds to it, if it is of this kind.
    Live(BlockKind),
    /// Replaces it: it fills a gap, or came with `message_start` and may be ahead of the deltas.
    Provisional,
    /// Replaces a provisional call's arguments, and keeps its id and name.
    ProvisionalCall(Box<(Wtf8Buf, Wtf8Buf)>),
}

impl Stream {
    pub fn fold(&mut self, line: u64, step: Step, out: &mut Vec<Decoded>) {
        if let Step::Open(message) | Step::Close(message) | Step::Whole(message) = &step {
            self.calls.answer(message);
        }
        match step {
            Step::Problem(problem) => report(out, line, problem),
            Step::Call(news) => {
                self.calls.take(news, |message| emit(out, line, Event::Start(message)));
            }
            Step::Open(message) => self.start(line, message, out),
            Step::Update(update) => self.update(line, update, out),
            Step::Close(message) if self.open.as_ref().is_some_and(|o| o.role == message.role) => {
                self.open = None;
                let NewMessage { parts, status, source, .. } = message;
                emit(out, line, Event::Settle { message: STREAMED, parts, status, source });
            }
            Step::Whole(message) | Step::Close(message) => {
                if message.role != Role::Meta {
                    self.abandon(line, out);
                }
                emit(out, line, Event::Start(message));
            }
        }
    }

    /// Keeps what the input left unfinished.
    pub fn finish(&mut self, line: u64, out: &mut Vec<Decoded>) {
        self.abandon(line, out);
        for message in self.calls.drain() {
            emit(out, line, Event::Start(message));
            report(out, line, Problem::UnfinishedCall);
        }
    }

    /// Marks the open message, if there is one, as failed.
    fn abandon(&mut self, line: u64, out: &mut Vec<Decoded>) {
        if let Some(Open { start_line, .. }) = self.open.take() {
            emit(out, line, Event::Mark { message: STREAMED, status: Status::Failed });
            report(out, line, Problem::UnfinishedMessage { start_line });
        }
    }

    fn start(&mut self, line: u64, message: NewMessage, out: &mut Vec<Decoded>) {
        self.abandon(line, out);
        let slots = message.parts.iter().map(Slot::provisional).collect();
        self.open = Some(Open { role: message.role, start_line: line, slots });
        emit(out, line, Event::Start(NewMessage { status: Status::Streaming, ..message }));
    }

    fn update(&mut self, line: u64, update: Update, out: &mut Vec<Decoded>) {
        match &mut self.open {
            Some(open) if open.role == Role::Assistant => open.update(line, update, out),
            _ => {
                self.start(line, NewMessage::streaming(Role::Assistant, []), out);
                self.update(line, update, out);
            }
        }
    }
}

impl Open {
    fn update(&mut self, line: u64, Update { index, change }: Update, out: &mut Vec<Decoded>) {
        let at = index as usize;
        if at > self.slots.len() + MAX_SKIPPED_BLOCKS {
            let part = match change {
                Change::Set(part) => part,
                Change::Delta(kind, text) => kind.part(text),
            };
            emit(out, line, Event::Start(NewMessage::new(Role::Meta, [part])));
            let len_blocks = self.slots.len() as u32;
            return report(out, line, Problem::BlockOutOfReach { index, len_blocks });
        }
        while self.slots.len() < at {
            let index = PartIndex(self.slots.len() as u32);
            emit(out, line, Event::SetPart { message: STREAMED, index, part: NewPart::text("") });
            self.slots.push(Slot::Provisional);
        }

        let index = PartIndex(index);
        let part = match (change, self.slots.get(at)) {
            (Change::Set(part), _) => part,
            (Change::Delta(kind, text), Some(Slot::Live(live))) if kind == *live => {
                if !text.as_bytes().is_empty() {
                    emit(out, line, Event::Append { message: STREAMED, index, text });
                }
                return;
            }
            (Change::Delta(BlockKind::ToolCall, text), Some(Slot::ProvisionalCall(call))) => {
                NewPart::tool_call(call.0.clone(), call.1.clone(), text)
            }
            (Change::Delta(kind, text), _) => kind.part(text),
        };
        match self.slots.get_mut(at) {
            Some(slot) => *slot = Slot::live(&part),
            None => self.slots.push(Slot::live(&part)),
        }
        emit(out, line, Event::SetPart { message: STREAMED, index, part });
    }
}

impl Slot {
    fn provisional(part: &NewPart) -> Self {
        match part.kind() {
            PartKind::ToolCall { call_id, name } => {
                Self::ProvisionalCall(Box::new((call_id.clone(), name.clone())))
            }
            _ => Self::Provisional,
        }
    }

    fn live(part: &NewPart) -> Self {
        Self::Live(match part.kind() {
            PartKind::Thinking => BlockKind::Thinking,
            PartKind::ToolCall { .. } => BlockKind::ToolCall,
            _ => BlockKind::Text,
        })
    }
}

fn emit(out: &mut Vec<Decoded>, line: u64, event: Event) {
    out.push(Decoded { line, item: Item::Event(event) });
}

fn report(out: &mut Vec<Decoded>, line: u64, problem: Problem) {
    out.push(Decoded { line, item: Item::Problem(problem) });
}
