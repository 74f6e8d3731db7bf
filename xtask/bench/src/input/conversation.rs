//! The turns of a made-up coding session, as pi's messages.
//!
//! The sizes follow a real session: most records are near 1 kB, the mean is about 2.4 kB, and one
//! tool result in a hundred has tens of kilobytes.

use super::{Alphabet, Prose};

/// Lengths in bytes at each of `QUANTILES`.
type Sizes = [usize; 7];

const QUANTILES: [f64; 7] = [0.0, 0.25, 0.5, 0.75, 0.9, 0.99, 1.0];
const PROMPT: Sizes = [5, 40, 80, 230, 360, 870, 2_300];
const SPEECH: Sizes = [12, 50, 80, 130, 370, 2_400, 20_000];
const THINKING: Sizes = [80, 250, 550, 1_700, 3_200, 5_200, 10_000];
const ARGUMENT: Sizes = [10, 60, 90, 380, 1_300, 12_000, 50_000];
const RESULT: Sizes = [5, 130, 180, 1_200, 3_600, 40_000, 52_000];
const DIFF: Sizes = [5, 400, 600, 900, 3_500, 22_000, 52_000];

pub struct Conversation {
    pub prose: Prose,
    clock_ms: u64,
}

/// An optional prompt, a reply, and the results of its calls.
pub struct Turn {
    pub prompt: Option<String>,
    pub reply: Reply,
    pub results: Vec<String>,
}

pub struct Reply {
    pub blocks: Vec<Block>,
    pub usage: String,
    timestamp: u64,
}

pub enum Block {
    Thinking { text: String, signature: String },
    Text(String),
    Call { id: String, name: &'static str, arguments: String },
}

pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("a string is JSON")
}

impl Conversation {
    pub fn new() -> Self {
        Self { prose: Prose::new(3), clock_ms: 1_767_225_600_000 }
    }

    pub fn turn(&mut self) -> Turn {
        let prompt = self.percent(11).then(|| {
            let (text, timestamp) = (quoted(&self.text(PROMPT)), self.tick());
            format!(r#"{{"role":"user","content":[{{"type":"text","text":{text}}}],"timestamp":{timestamp}}}"#)
        });
        let (mut blocks, mut results) = (Vec::new(), Vec::new());
        if self.percent(10) {
            let text = self.text(THINKING);
            blocks.push(Block::Thinking { signature: self.token(200 + text.len() / 2), text });
        }
        let has_call = self.percent(92);
        if !has_call || self.percent(48) {
            blocks.push(Block::Text(self.text(SPEECH)));
        }
        if has_call {
            let (call, result) = self.call();
            blocks.push(call);
            results.push(result);
        }
        Turn {
            prompt,
            reply: Reply { blocks, usage: self.usage(), timestamp: self.tick() },
            results,
        }
    }

    fn call(&mut self) -> (Block, String) {
        let id = format!("toolu_{}", self.token(24));
        let name = ["bash", "edit", "write"][self.prose.rng.usize(..3)];
        let (path, text) = (self.token(12), quoted(&self.text(ARGUMENT)));
        let arguments = format!(r#"{{"path":"/project/src/{path}.ts","text":{text}}}"#);
        let details = match name {
            "edit" => format!(r#""details":{{"diff":{}}},"#, quoted(&self.text(DIFF))),
            _ => String::new(),
        };
        let (output, timestamp) = (quoted(&self.text(RESULT)), self.tick());
        let result = format!(
            r#"{{"role":"toolResult","toolCallId":"{id}","toolName":"{name}","content":[{{"type":"text","text":{output}}}],{details}"isError":false,"timestamp":{timestamp}}}"#
        );
        (Block::Call { id, name, arguments }, result)
    }

    fn usage(&mut self) -> String {
        let counts = [9, 900, 170_000, 4_000].map(|most| self.prose.rng.u32(1..most));
        let [input, output, read, write] = counts;
        let costs = [(input, 5.0), (output, 25.0), (read, 0.5), (write, 6.25)]
            .map(|(tokens, price)| price / 1e6 * f64::from(tokens));
        let [input_cost, output_cost, read_cost, write_cost] = costs;
        let (tokens, total): (u32, f64) = (counts.iter().sum(), costs.iter().sum());
        format!(
            r#"{{"input":{input},"output":{output},"cacheRead":{read},"cacheWrite":{write},"totalTokens":{tokens},"cost":{{"input":{input_cost},"output":{output_cost},"cacheRead":{read_cost},"cacheWrite":{write_cost},"total":{total}}}}}"#
        )
    }

    fn text(&mut self, sizes: Sizes) -> String {
        let draw = self.prose.rng.f64();
        let step = QUANTILES.partition_point(|&quantile| quantile <= draw) - 1;
        let within = (draw - QUANTILES[step]) / (QUANTILES[step + 1] - QUANTILES[step]);
        let (low, high) = (sizes[step] as f64, sizes[step + 1] as f64);
        let alphabet = if self.percent(8) { Alphabet::Mixed } else { Alphabet::Ascii };
        self.prose.text((low * (high / low).powf(within)) as usize, alphabet)
    }

    fn token(&mut self, len: usize) -> String {
        (0..len).map(|_| self.prose.rng.alphanumeric()).collect()
    }

    fn percent(&mut self, share: u32) -> bool {
        self.prose.rng.u32(..100) < share
    }

    fn tick(&mut self) -> u64 {
        self.clock_ms += self.prose.rng.u64(1..9_000);
        self.clock_ms
    }
}

impl Reply {
    /// The message with its first `blocks` blocks.
    pub fn json(&self, blocks: usize) -> String {
        let content: Vec<_> = self.blocks[..blocks].iter().map(Block::json).collect();
        let (content, usage, timestamp) = (content.join(","), &self.usage, self.timestamp);
        let has_call = matches!(self.blocks.last(), Some(Block::Call { .. }));
        let stop = if has_call { "toolUse" } else { "stop" };
        format!(
            r#"{{"role":"assistant","content":[{content}],"api":"anthropic-messages","provider":"example","model":"example-1","usage":{usage},"stopReason":"{stop}","timestamp":{timestamp}}}"#
        )
    }
}

impl Block {
    pub fn json(&self) -> String {
        match self {
            Self::Thinking { text, signature } => format!(
                r#"{{"type":"thinking","thinking":{},"thinkingSignature":"{signature}"}}"#,
                quoted(text)
            ),
            Self::Text(text) => format!(r#"{{"type":"text","text":{}}}"#, quoted(text)),
            Self::Call { id, name, arguments } => {
                format!(
                    r#"{{"type":"toolCall","id":"{id}","name":"{name}","arguments":{arguments}}}"#
                )
            }
        }
    }
}
