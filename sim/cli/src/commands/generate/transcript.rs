//! The text of a generation, printed as it is made.

use anyhow::Result;
use nearbank_driver::model::Tokenizer;
use nearbank_driver::sampling::top;
use nearbank_driver::{Devices, Generation, NewToken, StopReason};
use serde::Serialize;

use crate::output::{Printer, bar};

#[derive(Default, Serialize)]
pub struct Continuation {
    pub prompt_tokens: Vec<u32>,
    pub tokens: Vec<u32>,
    text: String,
    pub stop_reason: Option<StopReason>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    top_ids: Vec<Vec<u32>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    top_logits: Vec<Vec<f32>>,
}

impl Continuation {
    /// Whether the model's end token came before any text.
    pub fn ended_at_once(&self) -> bool {
        self.stop_reason == Some(StopReason::EndToken) && (self.tokens.len() == 1 || self.text.trim().is_empty())
    }
}

/// Keeps a model's control characters from acting on the terminal.
fn printable(text: &str) -> String {
    let show = |c: char| {
        if c.is_control() && !matches!(c, '\n' | '\t') { c.escape_default().to_string() } else { c.to_string() }
    };
    text.chars().map(show).collect()
}

/// Turns new tokens into text. The first prompt's is printed as it is made, and the others' at the end.
pub struct Transcript<'a> {
    pub texts: &'a [String],
    pub tokenizer: &'a Tokenizer,
    /// The new text answers its prompt, and does not continue it.
    pub is_chat: bool,
    pub logits: Option<u32>,
    pub printer: &'a Printer,
}

impl Transcript<'_> {
    fn opening(&self, prompt: usize) -> String {
        let text = printable(&self.texts[prompt]);
        if self.is_chat { format!("> {text}\n") } else { text }
    }

    pub fn follow<D: Devices>(
        &self,
        generation: &mut Generation<D>,
        prompts: &[Vec<u32>],
        mut next_token: impl FnMut(&mut Generation<D>) -> Result<Option<NewToken>>,
    ) -> Result<Vec<Continuation>> {
        let start = |prompt: &Vec<u32>| Continuation { prompt_tokens: prompt.clone(), ..Continuation::default() };
        let mut queries: Vec<_> = prompts.iter().map(start).collect();
        let mut streams: Vec<_> = prompts.iter().map(|prompt| self.tokenizer.stream(prompt)).collect();
        // Text that is being printed shows the progress itself, so the bar lasts only until its first token.
        let work = generation.tokens_left();
        let mut waiting = Some(bar(
            "Generating",
            if self.printer.is_json() || prompts.len() > 1 { work } else { prompts[0].len() } as u64,
        ));
        while !generation.is_done() {
            waiting.iter().for_each(|bar| bar.set_position(work.saturating_sub(generation.tokens_left()) as u64));
            let Some(NewToken { prompt, token, logits, stop, .. }) = next_token(generation)? else { continue };
            if !self.printer.is_json() && prompt == 0 && waiting.take().is_some() {
                self.printer.text(self.opening(0))?;
            }
            let (query, text) = (&mut queries[prompt], streams[prompt].push(token)?);
            if prompt == 0 {
                self.printer.text(printable(&text))?;
            }
            query.tokens.push(token);
            query.text += &text;
            query.stop_reason = stop;
            if let Some(count) = self.logits {
                let (ids, values) = top(&logits, count as usize).into_iter().unzip();
                query.top_ids.push(ids);
                query.top_logits.push(values);
            }
        }
        for (index, (query, stream)) in queries.iter_mut().zip(streams).enumerate() {
            if index > 0 {
                self.printer.text(format_args!("\n{}{}", self.opening(index), printable(&query.text)))?;
            }
            let rest = stream.finish()?;
            self.printer.line(printable(&rest))?;
            query.text += &rest;
            for (step, (ids, logits)) in (1..).zip(query.top_ids.iter().zip(&query.top_logits)) {
                let pairs: Vec<_> = ids.iter().zip(logits).map(|(id, logit)| format!("{id}: {logit:.3}")).collect();
                self.printer.line(format_args!("logits {step}  {}", pairs.join(", ")))?;
            }
        }
        Ok(queries)
    }
}
