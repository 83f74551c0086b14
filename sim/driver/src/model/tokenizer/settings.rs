//! tokenizer_config.json, and the two files that held its tokens before it did.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use tokenizers::AddedToken;

use crate::model::files::Files;
use crate::model::json::{self, Object};

pub(super) const SETTINGS_FILE: &str = "tokenizer_config.json";
const SPECIAL_TOKENS_FILE: &str = "special_tokens_map.json";
const ADDED_TOKENS_FILE: &str = "added_tokens.json";
/// The roles that every tokenizer has, in the order in which new tokens get ids.
pub(super) const ROLES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// The settings that change ids. `add_bos_token` and `add_eos_token` are not among them: beside a tokenizer.json,
/// transformers goes by that file's post-processor.
#[derive(Default)]
pub(super) struct Settings {
    pub class: Option<String>,
    pub has_own_code: bool,
    pub add_prefix_space: Option<bool>,
    pub legacy: bool,
    pub split_special_tokens: bool,
    pub fix_mistral_regex: bool,
    /// Added tokens by their stated ids, which give only their order.
    pub added: BTreeMap<u32, Token>,
    /// Whether `added` is the whole list, in place of tokenizer.json's.
    pub lists_added: bool,
    /// Special tokens by role. `None` switches a class's default off.
    pub named: BTreeMap<String, Option<Token>>,
    /// The roles of `named` as the files order them, which is how new tokens get their ids.
    pub role_order: Vec<String>,
    /// Special tokens without a role, if the list is there.
    pub extra: Option<Vec<Token>>,
    /// That list under its older name, where it stands in for `extra` only once added_tokens.json is read.
    additional: Option<Vec<Token>>,
}

impl Settings {
    pub(super) fn read(files: &Files) -> Result<Self> {
        let mut settings = parse_with_text(files, SETTINGS_FILE, Self::parse)?.unwrap_or_default();
        if !settings.lists_added {
            parse_with_text(files, SPECIAL_TOKENS_FILE, |file, text| settings.read_special_tokens(file, text))?;
            files.parse(ADDED_TOKENS_FILE, |file| settings.read_added_tokens(&file))?;
        }
        settings.extra = settings.extra.or(settings.additional.take());
        Ok(settings)
    }

    fn parse(file: &Object, text: &str) -> Result<Self> {
        ensure!(
            !file.contains_key("fast_tokenizer_files"),
            "fast_tokenizer_files is set, which is not supported; remove it to use tokenizer.json"
        );
        let added = json::optional(file, "added_tokens_decoder")?;
        let code = file.get("auto_map");
        let mut settings = Self {
            class: json::optional(file, "tokenizer_class")?,
            has_own_code: code.is_some_and(|code| code.is_array() || !code["AutoTokenizer"].is_null()),
            add_prefix_space: json::optional(file, "add_prefix_space")?,
            legacy: json::flag(file, "legacy")?,
            split_special_tokens: json::flag(file, "split_special_tokens")?,
            fix_mistral_regex: json::flag(file, "fix_mistral_regex")?,
            lists_added: added.is_some(),
            added: added.unwrap_or_default(),
            ..Self::default()
        };
        settings.read_roles(file, text)?;
        settings.extra = list(file, "extra_special_tokens")?;
        if file.get("extra_special_tokens").and_then(Value::as_object).is_some_and(|roles| !roles.is_empty()) {
            settings.additional = list(file, "additional_special_tokens")?;
        } else if settings.extra.as_ref().is_none_or(Vec::is_empty) {
            settings.extra = list(file, "additional_special_tokens")?.or(settings.extra);
        }
        Ok(settings)
    }

    fn read_special_tokens(&mut self, file: &Object, text: &str) -> Result<()> {
        self.read_roles(file, text)?;
        let roles = self.named.iter_mut().filter(|(role, _)| file.contains_key(*role));
        roles.filter_map(|(_, token)| token.as_mut()).for_each(|token| token.special = true);
        if let Some(extra) = list(file, "extra_special_tokens")? {
            self.extra.get_or_insert_default().extend(extra);
        }
        self.additional = list(file, "additional_special_tokens")?.or(self.additional.take());
        Ok(())
    }

    fn read_added_tokens(&mut self, file: &Object) -> Result<()> {
        for content in file.keys() {
            let named = ROLES.iter().filter_map(|&role| self.named.get(role)?.as_ref());
            let special =
                named.chain(self.extra.iter().flatten()).any(|token| token.special && token.content == *content);
            let id = json::required(file, content)
                .map_err(|_| anyhow!("{content:?} has no usable id; make it a whole number from 0 up"))?;
            self.added.insert(id, Token { special, normalized: Some(!special), ..Token::special(content) });
        }
        Ok(())
    }

    /// Any key that ends in `_token` and holds one is a role, as is a key of `extra_special_tokens`.
    fn read_roles(&mut self, file: &Object, text: &str) -> Result<()> {
        let mut roles = Vec::new();
        for (key, value) in file.iter().filter(|(key, _)| key.ends_with("_token")) {
            if ROLES.contains(&key.as_str()) {
                roles.push((key.clone(), json::optional::<Spelling>(file, key)?));
            } else if let Ok(token) = Option::<Spelling>::deserialize(value) {
                roles.push((key.clone(), token));
            }
        }
        self.name(roles, text);
        if file.get("extra_special_tokens").is_some_and(Value::is_object) {
            let roles: BTreeMap<_, _> = json::required(file, "extra_special_tokens")?;
            self.name(roles.into_iter().collect(), text);
        }
        Ok(())
    }

    fn name(&mut self, mut roles: Vec<(String, Option<Spelling>)>, text: &str) {
        roles.sort_by_cached_key(|(role, _)| text.find(&format!("\"{role}\"")));
        for (role, token) in roles {
            self.role_order.push(role.clone());
            self.named.insert(role, token.map(Token::from));
        }
    }
}

/// Gives `parse` the file's text too, since an [`Object`] forgets the order of its keys.
fn parse_with_text<T>(files: &Files, file: &str, parse: impl FnOnce(&Object, &str) -> Result<T>) -> Result<Option<T>> {
    let Some(path) = files.fetch(file)? else { return Ok(None) };
    let text = json::text(&path)?;
    files.parse(file, |object| parse(&object, &text))
}

/// The list under `key`, if that is there and holds no roles.
fn list(file: &Object, key: &str) -> Result<Option<Vec<Token>>> {
    if file.get(key).is_none_or(Value::is_object) {
        return Ok(None);
    }
    let tokens: Vec<Spelling> = json::optional(file, key)?.unwrap_or_default();
    Ok(Some(tokens.into_iter().map(Token::from).collect()))
}

/// An added token, as the files describe it.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Token {
    pub content: String,
    #[serde(default)]
    pub special: bool,
    #[serde(default)]
    single_word: bool,
    #[serde(default)]
    lstrip: bool,
    #[serde(default)]
    rstrip: bool,
    /// By default, all but special tokens are.
    normalized: Option<bool>,
}

impl Token {
    pub(super) fn special(content: &str) -> Self {
        Self { content: content.into(), special: true, ..Self::default() }
    }
}

impl From<Token> for AddedToken {
    fn from(Token { content, special, single_word, lstrip, rstrip, normalized }: Token) -> Self {
        Self { content, special, single_word, lstrip, rstrip, normalized: normalized.unwrap_or(!special) }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a token's text, or an object with its content")]
enum Spelling {
    Text(String),
    Described(Token),
}

impl From<Spelling> for Token {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(content) => Self::special(&content),
            Spelling::Described(token) => token,
        }
    }
}
