//! What both sides are told to do.

use fastrand::Rng;
use sessile::{MessageId, Parent, PartId, Role, Status};

use super::reference::Reference;

pub enum Step {
    Start {
        role: Role,
        parent: Parent,
        parts: Vec<Vec<u16>>,
    },
    Append(PartId, Vec<u16>),
    Replace(PartId, Vec<u16>),
    Settle(MessageId, Vec<Vec<u16>>, Status),
    Mark(MessageId, Status),
    Remove(MessageId),
    /// Write everything to disk.
    Spill,
    Freeze,
    /// Freeze as another process would.
    FreezeFromFiles,
    Reopen,
}

/// Five views: while streaming, after a spill and a replacement, pending, failed, and removed.
pub fn fixed() -> Vec<Step> {
    let text = |text: &str| text.encode_utf16().collect::<Vec<_>>();
    let start = |role, parts| Step::Start { role, parent: Parent::Tip, parts };
    let (question, reply, retry) = (MessageId(1), MessageId(2), MessageId(3));
    let mut steps = vec![
        start(Role::User, vec![text("Tell me about barnacles.")]),
        Step::Mark(question, Status::Appended),
        start(Role::Assistant, vec![text(""), text("")]),
    ];
    // An odd length, so that deltas split the pairs.
    let long = text(&"They glue their heads to a rock: 藤壺 🦪. ".repeat(40_000));
    steps.extend(long.chunks(1001).map(|delta| Step::Append(reply.part(0), delta.to_vec())));
    steps.extend([
        Step::Append(reply.part(1), vec![b'!'.into(), 0xD83E]),
        Step::Freeze,
        Step::Spill,
        Step::Append(reply.part(1), vec![0xDDAA, 0xDC00]),
        Step::Replace(reply.part(0), text("They are crustaceans.")),
        Step::Freeze,
        Step::Mark(reply, Status::Pending),
        Step::Freeze,
        Step::Mark(reply, Status::Failed),
        start(Role::Assistant, vec![text("")]),
        Step::Append(retry.part(0), long[..70_001].to_vec()),
        Step::Freeze,
        Step::Remove(reply),
        Step::Spill,
        Step::Freeze,
    ]);
    steps
}

/// Some of the steps do not fit, and both sides must reject those.
pub fn random(seed: u64) -> Vec<Step> {
    let mut rng = Rng::with_seed(seed);
    let mut state = Reference::default();
    // Half the schedules reopen before their first cut, since a cut keeps the session in memory.
    let quiet_steps = if rng.bool() { 200 } else { 0 };
    let mut steps: Vec<_> = (0..400)
        .map(|number| {
            let step = match random_step(&mut rng, &state) {
                Step::Freeze if number < quiet_steps => Step::Reopen,
                step => step,
            };
            state.apply(&step);
            step
        })
        .collect();
    steps.extend([Step::Freeze, Step::FreezeFromFiles]);
    steps
}

fn random_step(rng: &mut Rng, state: &Reference) -> Step {
    let reach = if rng.u8(..4) == 0 { u64::MAX } else { 6 };
    let id = MessageId(rng.u64(state.started.saturating_sub(reach)..=state.started));
    let part = id.part(rng.u32(..3));
    let status =
        [Status::Streaming, Status::Pending, Status::Appended, Status::Failed][rng.usize(..4)];
    let parts = |rng: &mut Rng| {
        (0..[0, 1, 2, 3, 3, 40][rng.usize(..6)]).map(|n| text(rng, n < 3)).collect()
    };
    match rng.u8(..100) {
        0..15 => {
            let role = [Role::User, Role::Assistant, Role::Assistant, Role::Meta][rng.usize(..4)];
            let parent = match rng.u8(..20) {
                0 => Parent::Root,
                1..6 => Parent::Id(id),
                _ => Parent::Tip,
            };
            Step::Start { role, parent, parts: parts(rng) }
        }
        15..65 => Step::Append(part, text(rng, true)),
        65..73 => Step::Replace(part, text(rng, true)),
        73..77 => {
            let same = state.messages.get(&id).map(|message| message.parts.clone());
            Step::Settle(id, same.filter(|_| rng.bool()).unwrap_or_else(|| parts(rng)), status)
        }
        77..82 => Step::Mark(id, status),
        82..88 => Step::Remove(id),
        88..92 => Step::Remove(state.tip.unwrap_or(id)),
        92..95 => Step::Spill,
        95..98 => Step::Freeze,
        _ => Step::FreezeFromFiles,
    }
}

fn text(rng: &mut Rng, may_be_long: bool) -> Vec<u16> {
    const UNITS: [u16; 8] = [0x61, 0x62, 0x0A, 0xE9, 0x85E4, 0xD83E, 0xD83E, 0xDDAA];
    let most =
        if may_be_long { [3, 3, 40, 40, 40, 3_000, 3_000, 50_000][rng.usize(..8)] } else { 3 };
    (0..rng.usize(..=most)).map(|_| UNITS[rng.usize(..UNITS.len())]).collect()
}
