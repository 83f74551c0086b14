//! Rotary position embedding: its settings in config.json, and the frequencies they give.

use std::f64::consts::TAU;

use anyhow::{Result, bail, ensure};
use serde::de::DeserializeOwned;

use super::json::{self, Object};

pub(super) const DEFAULT_THETA: f64 = 10_000.0;
pub(super) const ORIGINAL_CONTEXT: &str = "original_max_position_embeddings";
const SHARE: &str = "partial_rotary_factor";

/// What RoPE does to a head.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rotation {
    /// In radians per position, scaling included. Of `n`, number `i` rotates elements `i` and `i + n`. Elements from
    /// `2 n` on stay as they are.
    pub frequencies: Vec<f64>,
    /// What the rotated elements are multiplied by.
    pub gain: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rope {
    theta: f64,
    /// How much of a head is rotated.
    share: f64,
    scaling: Scaling,
    gain: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Scaling {
    None,
    Linear {
        factor: f64,
    },
    /// Slows by `factor` the pairs that turn fewer than `low` times in the original context, keeps
    /// those that turn more than `high` times, and blends in between.
    Llama3 {
        factor: f64,
        low: f64,
        high: f64,
        original_context: f64,
    },
    /// The same, but it blends by the pair's number, between `whole` ones if that is set.
    Yarn {
        factor: f64,
        low: f64,
        high: f64,
        original_context: f64,
        whole: bool,
    },
    /// Slows each pair by a factor of its own: the long one in a sequence that is past the original context.
    Long {
        short: Vec<f64>,
        long: Vec<f64>,
        original_context: usize,
    },
}

impl Default for Rope {
    fn default() -> Self {
        Self { theta: DEFAULT_THETA, share: 1.0, scaling: Scaling::None, gain: 1.0 }
    }
}

/// What a family assumes where its file is silent.
#[derive(Clone, Copy)]
pub(super) struct RopeDefaults {
    pub theta: f64,
    /// `None` if the family always rotates whole heads.
    pub share: Option<f64>,
}

/// The settings, and which of them have been asked for.
struct Settings {
    values: Object,
    understood: Vec<&'static str>,
}

impl Settings {
    fn optional<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.understood.push(key);
        json::optional(&self.values, key)
    }

    fn optional_number(&mut self, key: &'static str) -> Result<Option<f64>> {
        self.optional(key)?.map(|value| positive(key, value)).transpose()
    }

    fn number(&mut self, key: &'static str) -> Result<f64> {
        self.understood.push(key);
        positive(key, json::required(&self.values, key)?)
    }

    fn numbers(&mut self, key: &'static str) -> Result<Vec<f64>> {
        self.understood.push(key);
        json::required::<Vec<f64>>(&self.values, key)?.into_iter().map(|value| positive(key, value)).collect()
    }

    /// As in transformers, zero counts as not set.
    fn nonzero(&mut self, key: &'static str) -> Result<Option<f64>> {
        self.optional(key)?.filter(|&value| value != 0.0).map(|value| positive(key, value)).transpose()
    }

    /// The scaling, and its gain.
    fn scaling(&mut self, context: f64, original_context: f64) -> Result<(Scaling, f64)> {
        let stretch =
            |settings: &mut Self| anyhow::Ok(settings.optional_number("factor")?.unwrap_or(context / original_context));
        let (scaling, usual_gain) = match self.optional::<String>("rope_type")?.as_deref() {
            None | Some("default") => return Ok((Scaling::None, 1.0)),
            // It changes only sequences that are longer than the model's context.
            Some("dynamic") => return self.number("factor").map(|_| (Scaling::None, 1.0)),
            Some("linear") => return Ok((Scaling::Linear { factor: self.number("factor")? }, 1.0)),
            Some("llama3") => {
                let (low, high) = (self.number("low_freq_factor")?, self.number("high_freq_factor")?);
                ensure!(low < high, "low_freq_factor {low} is not below high_freq_factor {high}; correct them");
                return Ok((Scaling::Llama3 { factor: self.number("factor")?, low, high, original_context }, 1.0));
            }
            Some("yarn") => {
                let (factor, whole) = (stretch(self)?, self.optional("truncate")?.unwrap_or(true));
                let (low, high) =
                    (self.nonzero("beta_slow")?.unwrap_or(1.0), self.nonzero("beta_fast")?.unwrap_or(32.0));
                let gain = |weight: f64| 0.1 * weight * factor.max(1.0).ln() + 1.0;
                let weights = self.nonzero("mscale")?.zip(self.nonzero("mscale_all_dim")?);
                let gain = weights.map_or(gain(1.0), |(rotated, all)| gain(rotated) / gain(all));
                (Scaling::Yarn { factor, low, high, original_context, whole }, gain)
            }
            Some("longrope") => {
                ensure!(original_context >= 2.0, "{ORIGINAL_CONTEXT} is {original_context}; it must be at least 2");
                let (short, long) = (self.numbers("short_factor")?, self.numbers("long_factor")?);
                let gain = (1.0 + stretch(self)?.max(1.0).ln() / original_context.ln()).sqrt();
                (Scaling::Long { short, long, original_context: original_context as usize }, gain)
            }
            Some(other) => bail!(
                "RoPE scaling {other:?} is not supported; \
                 use a model with default, linear, dynamic, llama3, yarn or longrope RoPE"
            ),
        };
        Ok((scaling, self.optional_number("attention_factor")?.unwrap_or(usual_gain)))
    }
}

impl Rope {
    /// `context` stands in for an original context that the file leaves out.
    pub(super) fn parse(config: &Object, context: usize, defaults: RopeDefaults) -> Result<Self> {
        let mut settings = Settings { values: gather_settings(config)?, understood: vec![] };
        // As in transformers, one at the top level of the file comes first.
        let original = json::optional(config, ORIGINAL_CONTEXT)?.or(settings.optional(ORIGINAL_CONTEXT)?);
        let original = original.map_or(Ok(context as f64), |original| positive(ORIGINAL_CONTEXT, original))?;
        let (scaling, gain) = settings.scaling(context as f64, original)?;
        let theta = settings.optional_number("rope_theta")?.unwrap_or(defaults.theta);
        ensure!(theta > 1.0 || !matches!(scaling, Scaling::Yarn { .. }), "rope_theta is {theta}; yarn needs over 1");
        let share = settings.optional(SHARE)?.or(defaults.share).unwrap_or(1.0);
        ensure!(
            share == 1.0 || defaults.share.is_some(),
            "{SHARE} {share} is not supported in this family; use a model that rotates whole heads"
        );
        if let Some(key) = settings.values.keys().find(|key| !settings.understood.contains(&key.as_str())) {
            bail!("the RoPE setting {key:?} is not supported with this rope_type; use a model without it");
        }
        Ok(Self { theta, share, scaling, gain })
    }

    /// Refuses settings that do not suit a head of this width.
    pub(super) fn check(&self, head_dim: usize) -> Result<()> {
        let (share, pairs) = (self.share, self.pairs(head_dim));
        ensure!(pairs > 0 && share <= 1.0, "{SHARE} is {share:?}; it must be at most 1, and leave something to rotate");
        if let Scaling::Long { short, long, .. } = &self.scaling {
            for (key, count) in [("short_factor", short.len()), ("long_factor", long.len())] {
                ensure!(count == pairs, "{key} has {count} numbers; it needs one for each of the {pairs} pairs");
            }
        }
        Ok(())
    }

    /// YaRN's settings give a longer context than some files state beside them.
    pub(super) fn stretch(&self, context: usize) -> usize {
        match self.scaling {
            Scaling::Yarn { factor, original_context, .. } => context.max((factor * original_context) as usize),
            _ => context,
        }
    }

    pub(super) fn short_context(&self) -> Option<usize> {
        if let Scaling::Long { original_context, .. } = self.scaling { Some(original_context) } else { None }
    }

    fn width(&self, head_dim: usize) -> usize {
        (head_dim as f64 * self.share) as usize
    }

    pub(super) fn pairs(&self, head_dim: usize) -> usize {
        self.width(head_dim).div_ceil(2)
    }

    pub(super) fn rotation(&self, head_dim: usize, tokens: usize) -> Rotation {
        let width = self.width(head_dim);
        let frequencies = (0..self.pairs(head_dim)).map(|pair| self.frequency(pair, width as f64, tokens));
        Rotation { frequencies: frequencies.collect(), gain: self.gain }
    }

    fn frequency(&self, pair: usize, width: f64, tokens: usize) -> f64 {
        let frequency = self.theta.powf(-2.0 * pair as f64 / width);
        let blend = |kept: f64, factor: f64| frequency * (kept + (1.0 - kept) / factor);
        match self.scaling {
            Scaling::None => frequency,
            Scaling::Linear { factor } => frequency / factor,
            Scaling::Llama3 { factor, low, high, original_context } => {
                let turns = original_context * frequency / TAU;
                blend(((turns - low) / (high - low)).clamp(0.0, 1.0), factor)
            }
            Scaling::Yarn { factor, low, high, original_context, whole } => {
                let [first, last] =
                    [high, low].map(|turns| width * (original_context / (turns * TAU)).ln() / (2.0 * self.theta.ln()));
                let [first, last] = if whole { [first.floor(), last.ceil()] } else { [first, last] };
                let (first, last) = (first.max(0.0), last.min(width - 1.0));
                let span = if last == first { 0.001 } else { last - first };
                blend(1.0 - ((pair as f64 - first) / span).clamp(0.0, 1.0), factor)
            }
            Scaling::Long { ref short, ref long, original_context } => {
                frequency / if tokens > original_context { long[pair] } else { short[pair] }
            }
        }
    }
}

/// Merges the old spellings (top-level keys, `rope_scaling`, `type`) with `rope_parameters`.
fn gather_settings(config: &Object) -> Result<Object> {
    let mut entries = Vec::new();
    for key in ["rope_theta", SHARE] {
        entries.extend(config.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    for key in ["rope_scaling", "rope_parameters"] {
        entries.extend(json::optional::<Object>(config, key)?.unwrap_or_default());
    }
    let mut settings = Object::new();
    for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
        let key = if key == "type" { "rope_type".to_owned() } else { key };
        let earlier = settings.entry(&key).or_insert_with(|| value.clone());
        let same_number = value.is_number() && earlier.as_f64() == value.as_f64();
        ensure!(same_number || *earlier == value, "{key:?} is given as both {earlier} and {value}; keep one of them");
    }
    Ok(settings)
}

fn positive(key: &str, value: f64) -> Result<f64> {
    ensure!((1e-6..=1e15).contains(&value), "{key} is {value:?}; it must be from 1e-6 to 1e15");
    Ok(value)
}
