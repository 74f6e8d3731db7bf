//! Streams a reply into a session, and reads it the way that another process would.
//!
//! `cargo run -p sessile --example stream`

use sessile::{NewMessage, NewPart, Role, Status, Store};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let session = Store::open(folder.path())?.create("demo")?;
    session.start(NewMessage::new(Role::User, [NewPart::text("What does sessile mean?")]))?;
    let reply = session.start(NewMessage::streaming(Role::Assistant, [NewPart::text("")]))?;

    let reader = Store::open(folder.path())?;
    for delta in ["Fixed ", "in one ", "place."] {
        session.append(reply.part(0), delta)?;
        session.flush()?;
        println!("so far: {}", reader.cut("demo")?.text(reply.part(0))?);
    }
    session.mark(reply, Status::Appended)?;
    session.close()?;

    let cut = reader.cut("demo")?;
    for message in cut.branch() {
        let message = message?;
        println!("{} {}: {}", message.id, message.role.name(), cut.text(message.id.part(0))?);
    }
    Ok(())
}
