//! Folds events into a transcript of its own, with no store.
//!
//! `cargo run -p sessile-context --example fold`

use sessile_context::{Event, MessageRef, NewMessage, NewPart, PartIndex, Role, Status, Wtf8};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let delta = |text: &str| Event::Append {
        message: MessageRef::Streamed,
        index: PartIndex(0),
        text: text.into(),
    };
    let events = [
        Event::Start(NewMessage::new(Role::User, [NewPart::text("Do barnacles move?")])),
        Event::Start(NewMessage::streaming(Role::Assistant, [NewPart::text("")])),
        delta("Only as "),
        delta("larvae."),
        Event::Mark { message: MessageRef::Streamed, status: Status::Appended },
    ];
    for event in events {
        match event {
            Event::Start(message) => {
                print!("\n{}: ", message.role.name());
                for part in message.parts.iter().filter(|part| part.kind().has_text()) {
                    print!("{}", Wtf8::from_bytes(part.content())?);
                }
            }
            Event::Append { text, .. } => print!("{text}"),
            Event::Mark { status, .. } => println!(" [{}]", status.name()),
            _ => {}
        }
    }
    Ok(())
}
