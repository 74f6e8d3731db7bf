//! `sessile record`: hosts a live stream.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitStatus;

use indicatif::HumanBytes;
use serde_json::json;
use sessile::{Error, Format, Ingested, Session, Store};

use super::{open_input, open_stdin};
use crate::agent::Agent;
use crate::failure::Failure;
use crate::interrupt::{Interrupt, OnSignal};
use crate::output::{Notes, Stdout, counted, write_stderr};

#[derive(clap::Args)]
pub struct Args {
    /// The session; it is continued if it exists
    name: String,
    /// Take the input to be in this format (pi), whatever it seems to be
    #[arg(long)]
    format: Option<Format>,
    /// A command whose stdout is the stream, such as: pi --mode json "Hello"
    #[arg(last = true)]
    agent: Vec<OsString>,
}

pub fn run(args: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let (name, interrupt) = (args.name.as_str(), Interrupt::catch()?);
    // The claim comes first, so that a second host starts no agent.
    let (session, is_new) = match store.create(name) {
        Err(Error::NameTaken { .. }) => (store.session(name)?, false),
        created => (created?, true),
    };
    let earlier_messages = session.report()?.summary.messages;

    let mut agent = None;
    let recorded = record(args, &session, &interrupt, &mut agent);
    let is_empty = session.report().is_ok_and(|report| report.summary.tip.is_none());
    let closed = session.close();
    if recorded.is_err() && is_new && is_empty {
        // The recording's own failure is the one to report.
        _ = store.remove(name);
    }
    let ingested = recorded?;
    closed?;

    let status = agent.and_then(|mut agent| agent.wait(&interrupt));
    let added = ingested.summary.messages.saturating_sub(earlier_messages);
    let value = json!({
        "name": name,
        "new": is_new,
        "messages": ingested.summary.messages,
        "added_messages": added,
        "input_bytes": ingested.input_bytes,
        "notes": ingested.notes,
        "interrupted": interrupt.happened(),
        "agent_exit_code": status.and_then(|status| status.code()),
    });
    let (messages, size) = (counted(added, "message"), HumanBytes(ingested.input_bytes));
    let printed = out.result(&value, format_args!("Recorded {name}: {messages} from {size}"));
    if interrupt.happened() {
        write_stderr("note: stopped by a signal; what had arrived is kept");
    } else if let Some(status) = status.filter(|status| !status.success()) {
        let hint = "what it sent is kept; record under the same name to continue";
        return Err(agent_failed(status).hint(hint));
    }
    Ok(printed?)
}

/// Starts the agent, if one is named, and stores the stream to its end.
fn record(
    args: &Args,
    session: &Session,
    interrupt: &Interrupt,
    agent: &mut Option<Agent>,
) -> Result<Ingested, Failure> {
    let (file, source, mut notes) = match args.agent.split_first() {
        Some((program, arguments)) => {
            let (started, stdout) = Agent::start(program, arguments)?;
            *agent = Some(started);
            // The agent shares the terminal, and a bar would draw over what it says.
            (stdout, "the agent's output", Notes::without_progress())
        }
        None => (open_stdin()?, "stdin", Notes::with_progress("Recording", None)),
    };
    if file.is_terminal() {
        write_stderr("note: reading events from the terminal; to run an agent, name it after --");
    }
    let exited = agent.as_ref().map(Agent::watch).transpose()?;
    // Lent, so that the pipe stays open and the agent does not fail because we stopped reading.
    let mut reader = interrupt.guard(file, OnSignal::End).until(exited);
    let result = open_input(&mut reader, args.format)
        .and_then(|input| session.record(input, |news| notes.take(source, 0, news)))
        .and_then(|done| if done.input_bytes == 0 { Err(Error::EmptyInput) } else { Ok(done) });
    result.map_err(|error| {
        let is_no_session = matches!(error, Error::EmptyInput | Error::NotASession(_));
        if is_no_session && interrupt.happened() {
            let failure = Failure::new("stopped by a signal before any event arrived");
            return failure.hint("nothing was stored; run the command again");
        }
        match agent.as_mut().and_then(Agent::wait_briefly) {
            Some(status) if is_no_session && !status.success() => {
                agent_failed(status).hint("it sent no event; run it by itself to see why")
            }
            _ => Failure::from(error).context(format_args!("cannot record {source}")),
        }
    })
}

fn agent_failed(status: ExitStatus) -> Failure {
    Failure::new(format_args!("the agent failed ({status})"))
}
