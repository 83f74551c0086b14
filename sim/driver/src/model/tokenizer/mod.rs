//! Text to token ids and back.

mod assemble;
mod chat;
mod class;
mod settings;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, bail};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use super::files::Files;
pub use chat::ChatTemplate;

/// A model's tokenizer.
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    vocabulary: usize,
    /// The text of each special token that has a role, such as `bos_token`.
    roles: BTreeMap<String, String>,
}

impl Tokenizer {
    pub(super) fn read(files: &Files, vocabulary: usize) -> Result<Self> {
        let (inner, roles) = assemble::assemble(files)?;
        Ok(Self { inner, vocabulary, roles })
    }

    /// The tokenizer whose ids are the bytes of the text.
    pub(super) fn bytes() -> Result<Self> {
        // Byte-level BPE spells a printable byte as itself, and the others from U+0100 upwards.
        let mut stand_ins = '\u{100}'..;
        let spell = |byte: u8| match byte {
            b'!'..=b'~' | 0xa1..=0xac | 0xae.. => Some((char::from(byte), byte)),
            _ => Some((stand_ins.next()?, byte)),
        };
        let vocab: Vocab = (0..=u8::MAX).filter_map(spell).map(|(letter, byte)| (letter.into(), byte.into())).collect();
        let vocabulary = vocab.len();
        let model = BPE::builder().vocab_and_merges(vocab, Vec::new()).build().map_err(failure)?;
        let byte_level = ByteLevel::new(false, false, false);
        let mut inner = tokenizers::Tokenizer::new(model);
        inner.with_pre_tokenizer(Some(byte_level)).with_decoder(Some(byte_level));
        Ok(Self { inner, vocabulary, roles: BTreeMap::new() })
    }

    /// The ids of `text`, with the special tokens that transformers adds by default.
    /// An empty text may give no ids.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.encode_with(text, true)
    }

    /// The ids that transformers' `apply_chat_template` gives for a user's message, after the `system`'s if there is one,
    /// up to where the model's answer begins.
    pub fn encode_chat(&self, template: &ChatTemplate, system: Option<&str>, user: &str) -> Result<Vec<u32>> {
        self.encode_with(&template.render(&self.roles, system, user)?, false)
    }

    fn encode_with(&self, text: &str, adds_special_tokens: bool) -> Result<Vec<u32>> {
        let encoding = guarded(|| self.inner.encode_fast(text, adds_special_tokens)).map_err(failure)?;
        self.check(encoding.get_ids())?;
        Ok(encoding.get_ids().to_vec())
    }

    /// The text of `ids`, without special tokens. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.check(ids)?;
        guarded(|| self.inner.decode(ids, true)).map_err(failure)
    }

    /// Starts decoding the tokens that follow `prompt`.
    pub fn stream(&self, prompt: &[u32]) -> TextStream<'_> {
        TextStream { tokenizer: self, ids: prompt.to_vec(), shown: prompt.len() }
    }

    fn check(&self, ids: &[u32]) -> Result<()> {
        if let Some(id) = ids.iter().find(|&&id| id as usize >= self.vocabulary) {
            bail!(
                "token {id} is outside the model's vocabulary of {}; use the tokenizer that came with the model",
                self.vocabulary
            );
        }
        Ok(())
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tokenizer").field("vocabulary", &self.vocabulary).finish_non_exhaustive()
    }
}

/// Turns tokens into text as they are generated.
#[derive(Debug)]
pub struct TextStream<'a> {
    tokenizer: &'a Tokenizer,
    /// The last tokens shown, then those held back. The first kind gives the decoder its context,
    /// without which it would drop a word's leading space.
    ids: Vec<u32>,
    shown: usize,
}

impl TextStream<'_> {
    /// The text that `id` adds, which is empty while a UTF-8 sequence is incomplete.
    pub fn push(&mut self, id: u32) -> Result<String> {
        self.tokenizer.check(&[id])?;
        self.ids.push(id);
        let text = self.held_back()?;
        if text.is_empty() || text.ends_with(char::REPLACEMENT_CHARACTER) {
            return Ok(String::new());
        }
        self.ids.drain(..self.shown);
        self.shown = self.ids.len();
        Ok(text)
    }

    /// The text that is still held back.
    pub fn finish(self) -> Result<String> {
        self.held_back()
    }

    fn held_back(&self) -> Result<String> {
        let (shown, held) = self.ids.split_at(self.shown);
        let before = self.tokenizer.decode(shown)?;
        match self.tokenizer.decode(&self.ids)?.strip_prefix(&before) {
            Some(added) => Ok(added.to_owned()),
            // One stray byte makes a byte-fallback decoder replace the whole run of bytes it is in.
            None => self.tokenizer.decode(held),
        }
    }
}

/// The tokenizers crate panics on some files whose parts do not agree.
fn guarded<T>(call: impl FnOnce() -> tokenizers::Result<T>) -> tokenizers::Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err("its parts do not agree".into()))
}

fn failure(error: tokenizers::Error) -> anyhow::Error {
    anyhow!("the tokenizer failed ({}); download tokenizer.json again", one_line(error))
}

fn one_line(error: impl fmt::Display) -> String {
    error.to_string().replace(char::is_control, " ")
}
