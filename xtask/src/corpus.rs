//! Runs the release build over real files.
//!
//! What `show` prints in a second process is compared with a plain reading of the same file
//! through `serde_json::Value`, which shares no code with the decoder.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, bail, ensure};
use base64::Engine;
use serde_json::{Value, json};
use sessile::{Direction, Scope, Store};

use crate::workspace;

pub fn run(corpus: &Path) -> anyhow::Result<()> {
    let binary = workspace::release_binary()?;
    let (mut shown, mut refused) = (0, 0);
    for folder in entries(corpus)?.into_iter().filter(|path| path.is_dir()) {
        let is_pi =
            folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"pi-"));
        for file in entries(&folder)? {
            let home = tempfile::tempdir()?;
            let product = Product { binary: &binary, home: home.path() };
            let checked =
                if is_pi { check_pi(&product, &file) } else { check_refused(&product, &file) };
            checked.with_context(|| file.display().to_string())?;
            *if is_pi { &mut shown } else { &mut refused } += 1;
        }
    }
    ensure!(shown > 0, "{} has no pi file", corpus.display());
    println!(
        "corpus: {shown} pi files import and show correctly; {refused} other files are refused"
    );
    Ok(())
}

struct Product<'a> {
    binary: &'a Path,
    home: &'a Path,
}

impl Product<'_> {
    fn store(&self) -> PathBuf {
        self.home.join("store")
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(self.binary);
        command.env_clear().env("HOME", self.home).arg("--store").arg(self.store()).args(args);
        command
    }

    fn stdout(command: &mut Command) -> anyhow::Result<Vec<u8>> {
        let Output { status, stdout, stderr } = command.output()?;
        ensure!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
        Ok(stdout)
    }

    /// The session's messages, without what the plain reading cannot know.
    fn show(&self, name: &str) -> anyhow::Result<Vec<Value>> {
        let lines = Self::stdout(&mut self.command(&["show", name, "--json"]))?;
        let message = |message: serde_json::Result<Value>| {
            let message = message?;
            let parts = self.parts(name, &message["parts"])?;
            Ok(
                json!({"role": message["role"], "failed": message["status"] != "appended", "parts": parts}),
            )
        };
        serde_json::Deserializer::from_slice(&lines).into_iter().map(message).collect()
    }

    fn parts(&self, name: &str, parts: &Value) -> anyhow::Result<Vec<Value>> {
        let part = |part: &Value| {
            Ok(match text(&part["type"]) {
                "text" | "thinking" => json!([part["type"], part["text"]]),
                "tool_call" => {
                    let arguments: Value = serde_json::from_str(text(&part["arguments"]))?;
                    json!(["call", part["call_id"], part["name"], arguments])
                }
                "tool_result" => json!([
                    "result",
                    part["call_id"],
                    part["is_error"],
                    self.parts(name, &part["parts"])?
                ]),
                "attachment" => {
                    let bytes =
                        Self::stdout(&mut self.command(&["read", name, text(&part["id"])]))?;
                    json!([
                        "image",
                        part["media_type"],
                        base64::prelude::BASE64_STANDARD.encode(bytes)
                    ])
                }
                _ => json!(["unknown"]),
            })
        };
        parts.as_array().context("a message has no parts")?.iter().map(part).collect()
    }
}

fn check_refused(product: &Product<'_>, file: &Path) -> anyhow::Result<()> {
    let output = product.command(&["import"]).arg(file).output()?;
    ensure!(output.status.code() == Some(1), "it was not refused");
    ensure!(!product.store().exists(), "it left a store behind");
    Ok(())
}

fn check_pi(product: &Product<'_>, file: &Path) -> anyhow::Result<()> {
    let input = fs::read_to_string(file)?;
    let records: Vec<Value> = input.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let expected: Vec<_> = branch(&records).into_iter().filter_map(message).collect();
    ensure!(!expected.is_empty(), "it has no message");

    Product::stdout(product.command(&["import", "--name", "imported"]).arg(file))?;
    Product::stdout(product.command(&["record", "recorded"]).stdin(fs::File::open(file)?))?;
    for name in ["imported", "recorded"] {
        Product::stdout(&mut product.command(&["verify", name]))?;
        let shown = product.show(name)?;
        if let Some((ours, theirs)) =
            shown.iter().zip(&expected).find(|(ours, theirs)| ours != theirs)
        {
            bail!("{name}: shows {ours}, not {theirs}");
        }
        ensure!(
            shown.len() == expected.len(),
            "{name}: {} messages, not {}",
            shown.len(),
            expected.len()
        );
    }

    // Each record that was kept comes back byte for byte. A session file keeps them all.
    let cut = Store::open(product.store())?.cut("imported")?;
    let mut kept = 0;
    for message in cut.messages(Scope::All, Direction::Forward).with_meta() {
        let (id, mut source) = (message?.id, Vec::new());
        cut.write_source(id, &mut source)?;
        ensure!(
            input.lines().any(|line| line.as_bytes() == source),
            "the source of {id} is no line of the file"
        );
        kept += 1;
    }
    let is_stream = records.iter().any(|record| record["type"] == "message_end");
    ensure!(is_stream || kept == records.len(), "{kept} of {} records were kept", records.len());
    println!("{}: {} messages", file.display(), expected.len());
    Ok(())
}

/// The path from the root to the last entry, or all records if they form no tree.
fn branch(records: &[Value]) -> Vec<&Value> {
    let mut entries = records.iter().filter(|record| record.get("parentId").is_some());
    let by_id: HashMap<_, _> = entries.clone().map(|entry| (text(&entry["id"]), entry)).collect();
    let parent = |entry: &&Value| by_id.get(text(&entry["parentId"])).copied();
    let mut path: Vec<_> =
        std::iter::successors(entries.next_back(), parent).take(records.len()).collect();
    path.reverse();
    if path.is_empty() { records.iter().collect() } else { path }
}

fn message(record: &Value) -> Option<Value> {
    let message = &record["message"];
    let plain = |text: &Value| json!(["text", text]);
    let (role, parts) = match (text(&record["type"]), text(&message["role"])) {
        ("compaction" | "branch_summary", _) => ("summary", vec![plain(&record["summary"])]),
        ("compaction_end" | "auto_compaction_end", _) => {
            ("summary", vec![plain(record["result"].get("summary")?)])
        }
        ("custom_message", _) => ("user", blocks(&record["content"])),
        ("message" | "message_end", role) => match role {
            "bashExecution" => {
                ("user", vec![plain(&message["command"]), plain(&message["output"])])
            }
            "toolResult" => {
                let result = json!([
                    "result",
                    message["toolCallId"],
                    message["isError"],
                    blocks(&message["content"])
                ]);
                ("tool", vec![result])
            }
            "custom" | "hookMessage" => ("user", blocks(&message["content"])),
            "compactionSummary" | "branchSummary" => ("summary", vec![plain(&message["summary"])]),
            role => (role, blocks(&message["content"])),
        },
        _ => return None,
    };
    let failed = matches!(text(&message["stopReason"]), "error" | "aborted");
    Some(json!({"role": role, "failed": failed, "parts": parts}))
}

fn blocks(content: &Value) -> Vec<Value> {
    let block = |block: &Value| match text(&block["type"]) {
        kind @ ("text" | "thinking") => json!([kind, block[kind]]),
        "toolCall" => json!(["call", block["id"], block["name"], block["arguments"]]),
        "image" => json!(["image", block["mimeType"], block["data"]]),
        _ => json!(["unknown"]),
    };
    content
        .as_array()
        .map_or_else(|| vec![json!(["text", content])], |list| list.iter().map(block).collect())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let listing =
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
