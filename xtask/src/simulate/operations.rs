//! What a workload can do. Each operation makes its call, and on success tells the model.

use std::sync::Arc;

use anyhow::{Result, ensure};
use sessile::{Event, Input, MessageId, NewMessage, NewPart, Parent, Role, Status, Store};
use sessile_spool::sim::SimDisk;

use super::content::{Content, Message, Part};
use super::model::{Crash, Timeline};
use super::transcript::{self, Transcript};
use super::world::{World, pick};

pub type Operation = (&'static str, fn(&mut World) -> Result<()>);

/// Each with its weight. All of them find the session open.
const OPERATIONS: &[(u32, Operation)] = &[
    (12, ("start", start)),
    (2, ("fill pages", fill_pages)),
    (16, ("append", append)),
    (4, ("set a part", set_part)),
    (3, ("settle a message", settle_message)),
    (2, ("mark", mark)),
    (7, ("remove a message", remove_message)),
    (10, FLUSH),
    (8, COMMIT),
    (3, ("checkpoint", checkpoint)),
    (6, ("tend", tend)),
    (6, ("reclaim", reclaim)),
    (2, ("hold a cut", hold_cut)),
    (3, ("hold a reader", hold_reader)),
    (3, ("release", release)),
    (2, READ),
    (2, CLOSE),
    (1, ("import", import)),
    (1, ("remove a session", remove_session)),
];

pub const OPEN: Operation = ("open", open);
pub const NOTE: Operation = ("add a note", note);
pub const FLUSH: Operation = ("flush", flush);
pub const COMMIT: Operation = ("commit", commit);
pub const READ: Operation = ("read", read);
pub const CLOSE: Operation = ("close", close);

pub fn next(world: &mut World) -> Operation {
    if world.session.is_none() {
        return OPEN;
    }
    let mut lot = world.rng.u32(..OPERATIONS.iter().map(|(weight, _)| weight).sum::<u32>());
    let mut rest = OPERATIONS.iter().skip_while(|(weight, _)| {
        let is_past = lot >= *weight;
        lot = lot.saturating_sub(*weight);
        is_past
    });
    rest.next().expect("the lot is below the sum").1
}

fn open(world: &mut World) -> Result<()> {
    // A held cut keeps the last writer's state alive, and with it a failed sync.
    if world.has_failed_sync {
        world.held.clear();
    }
    look_again(&mut world.live, &world.store)?;
    if world.live.current().is_none() {
        world.live.accept(Some(Arc::default()));
        world.session = Some(world.store.create(world.live.name)?);
        world.live.commit();
    } else {
        world.session = Some(world.store.session(world.live.name)?);
    }
    world.has_failed_sync = false;
    Ok(())
}

/// A close, create, import or removal that failed may or may not have taken effect.
fn look_again(timeline: &mut Timeline, store: &Store) -> Result<()> {
    if timeline.survivors(Crash::Kill).len() > 1 {
        timeline.resume(&timeline.read(store)?, Crash::Kill)?;
    }
    Ok(())
}

fn close(world: &mut World) -> Result<()> {
    let closed = world.session.take().expect("it is open").close();
    // Cuts would keep in memory what the close could not write.
    closed.inspect_err(|_| world.held.clear())?;
    acknowledge(world)
}

fn start(world: &mut World) -> Result<()> {
    if world.content().messages.len() >= world.setup.most_messages {
        return remove_message(world);
    }
    let parent = match (world.rng.u8(..12), any_message(world, |_| true)) {
        (0, _) => Parent::Root,
        (1..4, Some(id)) => Parent::Id(id),
        _ => Parent::Tip,
    };
    let status = pick(&mut world.rng, &[Status::Streaming, Status::Appended]);
    add(world, |world| NewMessage {
        status,
        parent,
        ..NewMessage::new(Role::Assistant, parts(world))
    })
}

/// Adds rows that are just short enough to stay in their pages, so that those split.
fn fill_pages(world: &mut World) -> Result<()> {
    let room = world.setup.most_messages.saturating_sub(world.content().messages.len());
    (0..room / 2).try_for_each(|_| {
        let text = transcript::text(&mut world.rng, 3500);
        add(world, |_| NewMessage::new(Role::User, [NewPart::text(text)]))
    })
}

fn note(world: &mut World) -> Result<()> {
    add(world, |_| NewMessage::new(Role::User, [NewPart::text("Still there?")]))
}

fn add(world: &mut World, make: impl FnOnce(&mut World) -> NewMessage) -> Result<()> {
    let new = make(world);
    let parent = match new.parent {
        Parent::Id(id) => Some(id),
        Parent::Root => None,
        _ => world.content().branch.last().copied(),
    };
    let parts = new.parts.iter().map(Part::of).collect();
    let message = Message { role: new.role, status: new.status, parent, parts };
    let id = world.session().start(new)?;
    world.accept(|content| content.add(id, message));
    Ok(())
}

fn append(world: &mut World) -> Result<()> {
    let Some(id) = any_message(world, is_streaming) else { return start(world) };
    let index = world.rng.usize(..world.content().messages[&id].parts.len());
    if !world.content().messages[&id].parts[index].kind.has_text() {
        return Ok(());
    }
    let delta = text(world);
    world.session().append(id.part(index as u32), delta.as_str())?;
    world.accept(|content| {
        Arc::make_mut(&mut content.message(id).parts[index]).bytes.extend(delta.as_bytes());
    });
    Ok(())
}

fn set_part(world: &mut World) -> Result<()> {
    let Some(id) = any_message(world, |_| true) else { return Ok(()) };
    let (index, new) = (world.rng.usize(..=world.content().messages[&id].parts.len()), part(world));
    world.session().set_part(id.part(index as u32), new.clone())?;
    world.accept(|content| {
        let parts = &mut content.message(id).parts;
        parts.splice(index..parts.len().min(index + 1), [Part::of(&new)]);
    });
    Ok(())
}

fn settle_message(world: &mut World) -> Result<()> {
    let Some(id) = any_message(world, is_streaming) else { return Ok(()) };
    let (new, status) = (parts(world), Status::Appended);
    let parts = new.iter().map(Part::of).collect();
    world.session().apply(&Event::Settle {
        message: id.into(),
        parts: new,
        status,
        source: None,
    })?;
    world.accept(|content| {
        *content.message(id) = Message { parts, status, ..content.messages[&id] }
    });
    Ok(())
}

fn mark(world: &mut World) -> Result<()> {
    let Some(id) = any_message(world, is_streaming) else { return Ok(()) };
    world.session().mark(id, Status::Failed)?;
    world.accept(|content| content.message(id).status = Status::Failed);
    Ok(())
}

fn remove_message(world: &mut World) -> Result<()> {
    let Some(id) = any_message(world, |_| true) else { return Ok(()) };
    world.session().remove(id)?;
    world.accept(|content| content.remove(id));
    Ok(())
}

fn flush(world: &mut World) -> Result<()> {
    world.session().flush()?;
    world.live.flush();
    Ok(())
}

fn commit(world: &mut World) -> Result<()> {
    world.session().commit()?;
    acknowledge(world)
}

fn checkpoint(world: &mut World) -> Result<()> {
    world.session().checkpoint()?;
    acknowledge(world)
}

fn acknowledge(world: &mut World) -> Result<()> {
    ensure!(!world.has_failed_sync, "a commit succeeded after a failed sync");
    world.live.commit();
    Ok(())
}

/// What the background threads do: flush, sync, spill, compact and reclaim.
fn tend(world: &mut World) -> Result<()> {
    world.store.settle();
    if world.disk.failed_calls() == 0 { acknowledge(world) } else { Ok(()) }
}

/// The reclaimer's thread may run between a checkpoint and its sync. A change after a flush is
/// where the session starts such a checkpoint.
fn reclaim(world: &mut World) -> Result<()> {
    flush(world)?;
    start(world)?;
    Ok(world.session().reclaim()?)
}

fn hold_cut(world: &mut World) -> Result<()> {
    world.held.push((world.session().cut()?, world.content().clone()));
    Ok(())
}

fn hold_reader(world: &mut World) -> Result<()> {
    // Only a twin is read now, since open files and cached pages would hide an early unlink.
    let cut = || world.setup.open(&world.disk)?.cut(world.live.name);
    let (cut, content) = (cut()?, Arc::new(Content::read(&cut()?)?));
    world.live.check(&Some(content.clone()), Crash::Kill)?;
    world.held.push((cut, content));
    Ok(())
}

fn release(world: &mut World) -> Result<()> {
    if !world.held.is_empty() {
        let (cut, content) = world.held.swap_remove(world.rng.usize(..world.held.len()));
        ensure!(Content::read(&cut)? == *content, "a held cut changed");
    }
    Ok(())
}

/// Ends every held cut, and checks that each still shows what it did.
pub fn release_all(world: &mut World) -> Result<()> {
    (0..world.held.len()).try_for_each(|_| release(world))
}

fn read(world: &mut World) -> Result<()> {
    world.live.check_current(&world.live.read(&world.store)?)
}

fn import(world: &mut World) -> Result<()> {
    look_again(&mut world.imported, &world.store)?;
    if world.imported.current().is_some() {
        return remove(&mut world.imported, &world.store);
    }
    let file = Transcript(vec![vec![text(world)], vec![text(world), text(world)]]).file();
    let name = world.imported.name;
    let import = |store: &Store| store.import(name, Input::detect(file.as_bytes())?, |_| {});
    // Decoding has its own tests, so an import that nothing disturbs stands for the model.
    let undisturbed = world.setup.open(&SimDisk::default())?;
    import(&undisturbed)?;
    world.imported.accept(world.imported.read(&undisturbed)?);
    import(&world.store)?;
    world.imported.commit();
    Ok(())
}

fn remove_session(world: &mut World) -> Result<()> {
    release_all(world)?;
    world.session = None;
    remove(&mut world.live, &world.store)
}

fn remove(timeline: &mut Timeline, store: &Store) -> Result<()> {
    timeline.accept(None);
    store.remove(timeline.name)?;
    timeline.commit();
    Ok(())
}

fn is_streaming(message: &Message) -> bool {
    message.status == Status::Streaming
}

fn any_message(world: &mut World, fits: fn(&Message) -> bool) -> Option<MessageId> {
    let fitting = world.content().messages.iter().filter(|(_, message)| fits(message));
    let ids: Vec<_> = fitting.map(|(id, _)| *id).collect();
    world.rng.choice(ids)
}

fn parts(world: &mut World) -> Vec<NewPart> {
    (0..world.rng.u8(1..=2)).map(|_| part(world)).collect()
}

fn part(world: &mut World) -> NewPart {
    match world.rng.u8(..12) {
        0 => NewPart::attachment("image/png", text(world)),
        // Equal attachments are stored once and counted.
        1 => NewPart::attachment("image/png", vec![7; 5000]),
        2 => NewPart::tool_call("c1", "bash", text(world)),
        _ => NewPart::text(text(world)),
    }
}

fn text(world: &mut World) -> String {
    let longest = pick(&mut world.rng, &[20, 20, 300, 4000, world.setup.longest_bytes]);
    let len_bytes = world.rng.usize(..longest);
    transcript::text(&mut world.rng, len_bytes)
}
