//! Text that looks like indented source code to a JSON parser.
//!
//! As in real coding sessions, a line has about 45 bytes, and about one byte in 15 needs an escape:
//! mostly tabs and line feeds, with some quotes.

use fastrand::Rng;

const WORDS: usize = 4096;
const SEPARATORS: [&str; 12] = [" ", " ", " ", " ", " ", ".", ", ", "(", ") ", " = ", ": ", "_"];
const WIDE_WORDS: [&str; 8] = ["→", "──", "✓", "größe", "привет", "日本語", "é", "🙂"];

/// Which characters a text has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alphabet {
    Ascii,
    /// One word in ten has characters of two, three or four bytes.
    Mixed,
}

/// A source of text.
pub struct Prose {
    pub rng: Rng,
    words: Vec<String>,
}

impl Prose {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let word = |_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect();
        Self { words: (0..WORDS).map(word).collect(), rng }
    }

    /// Exactly `len_bytes` of text.
    pub fn text(&mut self, len_bytes: usize, alphabet: Alphabet) -> String {
        let mut text = String::with_capacity(len_bytes + 256);
        while text.len() < len_bytes {
            self.line(&mut text, alphabet);
        }
        text.truncate(text.floor_char_boundary(len_bytes));
        text.extend(std::iter::repeat_n(' ', len_bytes - text.len()));
        text
    }

    fn line(&mut self, text: &mut String, alphabet: Alphabet) {
        let Self { rng, words } = self;
        text.push_str(&"\t\t\t"[..rng.usize(0..=3)]);
        for _ in 0..rng.usize(0..=12) {
            // Two draws make the first words common and the last ones rare.
            let common = rng.usize(..WORDS);
            let word = &words[rng.usize(..=common)];
            match rng.u32(..100) {
                0..2 => text.extend(["\"", word, "\""]),
                2..12 if alphabet == Alphabet::Mixed => {
                    text.push_str(WIDE_WORDS[rng.usize(..WIDE_WORDS.len())]);
                }
                _ => text.push_str(word),
            }
            text.push_str(SEPARATORS[rng.usize(..SEPARATORS.len())]);
        }
        text.push('\n');
    }
}
