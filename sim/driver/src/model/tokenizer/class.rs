//! transformers' tokenizer classes. Most take only the vocabulary, the merges and the post-processor from
//! tokenizer.json, and build the other steps themselves. The rules and patterns are those of transformers 5.27.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::settings::Settings;
use crate::model::json::{self, Object};

const QWEN2_WORDS: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const MISTRAL_WORDS: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|",
    r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
/// transformers mends the pattern of only such large vocabularies.
const MISTRAL_VOCABULARY: usize = 100_000;
/// The other classes that have steps of their own, less `Tokenizer`. A name that transformers does not know stands
/// for tokenizer.json as it is.
const OTHER_CLASSES: &str = "\
    Albert Barthez Bartpho Bert BertGeneration BertJapanese Bertweet BigBird BioGpt Blenderbot BlenderbotSmall ByT5 \
    CLIP CTRL Camembert Canine Clvp CodeGen Cohere ConvBert Cpm CpmAnt DPRContextEncoder DPRQuestionEncoder \
    DPRReader Deberta DebertaV2 Dia DistilBert Ergo Esm Esmc FNet FSMT FastSpeech2Conformer Flaubert Funnel \
    GPTNeoXJapanese GPTSw3 Herbert Lasr LayoutLMv2 LayoutLMv3 LayoutXLM Luke M2M100 MBart MBart50 MLuke MPNet \
    Marian MarkupLM Mgpstr MyT5 Nllb Nougat OpenAIGPT PLBart Parakeet Pegasus Perceiver Phobert Pop2Piano ProphetNet \
    Qwen3_5 Reformer RemBert RoCBert RoFormer Roberta SeamlessM4T Siglip Siglip2 Speech2Text SpeechT5 Splinter T5 \
    Tapas Tipsv2 Udop VideoPrism Vits Wav2Vec2CTC Wav2Vec2PhonemeCTC Whisper XGLM XLM XLMRoberta XLNet";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// `TokenizersBackend`: tokenizer.json as it is.
    Plain,
    Llama,
    CodeLlama,
    Gpt2,
    GptNeoX,
    Qwen2,
    Gemma,
}

impl Class {
    /// The class that `AutoTokenizer` takes for a model's config.json and tokenizer.json.
    pub(super) fn choose(config: &Object, settings: &Settings, file: &Object) -> Result<Self> {
        let declared = settings.class.clone().or(json::optional(config, "tokenizer_class")?);
        let stem = declared.as_deref().map(|name| name.trim_end_matches("Fast").trim_end_matches("Tokenizer"));
        let mut steps =
            ["normalizer", "pre_tokenizer", "post_processor", "decoder"].iter().filter_map(|&key| file.get(key));
        let is_byte_level = steps.any(|step| step.to_string().contains("ByteLevel"));
        let class = match (model_type(config)?.as_str(), stem) {
            ("qwen2", _) if !settings.has_own_code || stem.is_none() => Self::Qwen2,
            ("mistral" | "mixtral" | "phi3", _) if !settings.has_own_code => Self::Plain,
            (_, Some("Llama")) if is_byte_level && !settings.has_own_code => Self::Plain,
            (_, Some("Llama")) => Self::Llama,
            (_, Some("CodeLlama")) => Self::CodeLlama,
            (_, Some("GPT2")) | ("gpt2" | "opt", None) => Self::Gpt2,
            (_, Some("GPTNeoX")) | ("gpt_neox", None) => Self::GptNeoX,
            (_, Some("Qwen2")) | ("qwen3" | "qwen3_moe", None) => Self::Qwen2,
            (_, Some("Gemma")) | ("gemma" | "gemma2" | "gemma3" | "gemma3_text", None) => Self::Gemma,
            (_, Some(stem)) if OTHER_CLASSES.split(' ').any(|other| other == stem) => bail!(
                "tokenizer_class {:?} is not supported; set it to TokenizersBackend to use tokenizer.json as it is",
                declared.unwrap_or_default()
            ),
            _ => Self::Plain,
        };
        // All of these classes are BPE, and would spell out another model's vocabulary letter by letter.
        let is_bpe = file.get("model").is_some_and(|model| model.get("merges").is_some());
        Ok(if is_bpe { class } else { Self::Plain })
    }

    /// The special tokens that it has unless the settings name others.
    pub(super) fn default_tokens(self) -> Vec<(&'static str, &'static str)> {
        const END: &str = "<|endoftext|>";
        let llama = [("bos_token", "<s>"), ("eos_token", "</s>"), ("unk_token", "<unk>")];
        let gpt2 = [("bos_token", END), ("eos_token", END), ("unk_token", END)];
        let infilling = [
            ("prefix_token", "▁<PRE>"),
            ("middle_token", "▁<MID>"),
            ("suffix_token", "▁<SUF>"),
            ("eot_token", "▁<EOT>"),
            ("fill_token", "<FILL_ME>"),
        ];
        match self {
            Self::Plain => Vec::new(),
            Self::Llama => llama.into(),
            Self::CodeLlama => [&llama[..], &infilling].concat(),
            Self::Gpt2 => gpt2.into(),
            Self::GptNeoX => [&gpt2[..], &[("pad_token", "<|padding|>")]].concat(),
            Self::Qwen2 => vec![("eos_token", END), ("unk_token", END), ("pad_token", END)],
            Self::Gemma => vec![
                ("bos_token", "<bos>"),
                ("eos_token", "<eos>"),
                ("unk_token", "<unk>"),
                ("pad_token", "<pad>"),
                ("mask_token", "<mask>"),
            ],
        }
    }

    /// Puts the class's own steps into `file`, a tokenizer.json, and takes its added tokens out.
    pub(super) fn rebuild(self, file: &mut Object, settings: &Settings, unknown: Option<&str>) {
        let is_sentence_piece = matches!(self, Self::Llama | Self::CodeLlama | Self::Gemma);
        let prefix_space = settings.add_prefix_space.unwrap_or(is_sentence_piece);
        let bytes = byte_level(prefix_space, true);
        let nfc = json!({"type": "NFC"});
        let (normalizer, pre_tokenizer, decoder) = match self {
            Self::Plain => return,
            Self::Llama => (Value::Null, metaspace(prefix_space, settings.legacy), piece_decoder(prefix_space)),
            Self::CodeLlama => (Value::Null, metaspace(prefix_space, false), piece_decoder(true)),
            Self::Gpt2 => (Value::Null, bytes.clone(), bytes),
            Self::GptNeoX => (nfc, bytes.clone(), bytes),
            Self::Qwen2 => (nfc, sequence([split(QWEN2_WORDS), byte_level(prefix_space, false)]), bytes),
            // Its own step that splits at spaces finds none that are left.
            Self::Gemma => (
                json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"}),
                Value::Null,
                piece_decoder(false),
            ),
        };
        let mut model = json!({"type": "BPE", "fuse_unk": is_sentence_piece, "byte_fallback": is_sentence_piece});
        if matches!(self, Self::CodeLlama | Self::Gemma) {
            model["unk_token"] = unknown.into();
        }
        if let Some(Value::Object(mut saved)) = file.remove("model") {
            ["vocab", "merges"].into_iter().for_each(|key| model[key] = saved.remove(key).into());
        }
        let steps =
            [("normalizer", normalizer), ("pre_tokenizer", pre_tokenizer), ("decoder", decoder), ("model", model)];
        file.extend(steps.map(|(key, step)| (key.to_owned(), step)));
        file.remove("added_tokens");
        if matches!(self, Self::CodeLlama | Self::GptNeoX) {
            file.remove("post_processor");
        }
    }
}

/// Applies `fix_mistral_regex`, which mends how a Mistral saved before transformers 5 splits words.
pub(super) fn mend_mistral_words(file: &mut Object, config: &Object) -> Result<()> {
    let version: Option<String> = json::optional(config, "transformers_version")?;
    let major = version.and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    let vocabulary = file.get("model").and_then(|model| model["vocab"].as_object()).map_or(0, Object::len);
    if model_type(config)? != "mistral" || major >= Some(5) || vocabulary <= MISTRAL_VOCABULARY {
        return Ok(());
    }
    let Some(steps) = file.get_mut("pre_tokenizer").filter(|steps| !steps.is_null()) else { return Ok(()) };
    if let Some(first) = steps.pointer_mut("/pretokenizers/0") {
        *first = split(MISTRAL_WORDS);
    } else {
        let last = if steps["type"] == "Metaspace" { byte_level(false, false) } else { steps.take() };
        *steps = sequence([split(MISTRAL_WORDS), last]);
    }
    Ok(())
}

fn model_type(config: &Object) -> Result<String> {
    Ok(json::required::<String>(config, "model_type")?.to_lowercase())
}

fn byte_level(prefix_space: bool, splits_words: bool) -> Value {
    json!({"type": "ByteLevel", "add_prefix_space": prefix_space, "trim_offsets": true, "use_regex": splits_words})
}

fn split(pattern: &str) -> Value {
    json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
}

fn sequence(steps: [Value; 2]) -> Value {
    json!({"type": "Sequence", "pretokenizers": steps})
}

/// A `legacy` tokenizer puts a space after each added token too.
fn metaspace(prefix_space: bool, legacy: bool) -> Value {
    let scheme = match (prefix_space, legacy) {
        (false, _) => "never",
        (true, false) => "first",
        (true, true) => "always",
    };
    json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false})
}

fn piece_decoder(strips_prefix: bool) -> Value {
    json!({"type": "Sequence", "decoders": [
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": usize::from(strips_prefix), "stop": 0},
    ]})
}
