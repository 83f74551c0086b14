//! Builds from a checkpoint's files the tokenizer that transformers' `AutoTokenizer` does.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use tokenizers::Tokenizer;
use tokenizers::processors::template::{SpecialToken, TemplateProcessing};

use super::class::{Class, mend_mistral_words};
use super::settings::{ROLES, Settings, Token};
use super::{guarded, one_line};
use crate::model::files::Files;
use crate::model::json::{self, Object};
use crate::model::{CONFIG_FILE, TOKENIZER_FILE};

/// An entry of tokenizer.json's `added_tokens`.
#[derive(Deserialize)]
struct Numbered {
    id: u32,
    #[serde(flatten)]
    token: Token,
}

/// With the text of each special token that has a role.
pub(super) fn assemble(files: &Files) -> Result<(Tokenizer, BTreeMap<String, String>)> {
    // The settings come first, so that a cache that has tokenizer.json has them too.
    let mut settings = Settings::read(files)?;
    let path = files.require(TOKENIZER_FILE)?;
    let (config, mut file) = (json::read(&files.require(CONFIG_FILE)?)?, json::read(&path)?);
    let of_model = |error| anyhow!("{:?}: {error}", files.name);
    let class = Class::choose(&config, &settings, &file).map_err(of_model)?;
    if !settings.lists_added {
        let saved: Option<Vec<Numbered>> =
            json::optional(&file, "added_tokens").map_err(|error| anyhow!("{path:?}: {error}"))?;
        settings.added.extend(saved.into_iter().flatten().map(|Numbered { id, token }| (id, token)));
    }
    let named = named_tokens(class, &settings, &file);
    let content = |role| named.iter().find(|(name, _)| name == role).map(|(_, token)| token.content.as_str());

    // transformers neither truncates nor pads unless asked, whatever the file says.
    file.remove("truncation");
    file.remove("padding");
    class.rebuild(&mut file, &settings, content("unk_token"));
    if settings.fix_mistral_regex {
        mend_mistral_words(&mut file, &config).map_err(of_model)?;
    }
    let build = || {
        let mut tokenizer: Tokenizer = serde_json::from_str(&serde_json::to_string(&file)?)?;
        let named: Vec<_> = named.iter().map(|(_, token)| token).collect();
        add_tokens(&mut tokenizer, class, &settings, &named)?;
        tokenizer.set_encode_special_tokens(settings.split_special_tokens);
        if let (Class::CodeLlama, Some(start)) = (class, content("bos_token")) {
            start_with(&mut tokenizer, start)?;
        }
        Ok(tokenizer)
    };
    let tokenizer = guarded(build)
        .map_err(|error| anyhow!("{path:?} is not a usable tokenizer ({}); download it again", one_line(error)))?;
    Ok((tokenizer, named.into_iter().map(|(role, token)| (role, token.content)).collect()))
}

/// The special tokens that have a role, in the order in which new ones get ids.
fn named_tokens(class: Class, settings: &Settings, file: &Object) -> Vec<(String, Token)> {
    let mut defaults = class.default_tokens();
    if matches!(class, Class::Plain | Class::Llama | Class::CodeLlama) {
        defaults.extend(file.get("padding").and_then(|padding| Some(("pad_token", padding["pad_token"].as_str()?))));
    }
    let mut roles: Vec<&str> = ROLES.into();
    for role in defaults.iter().map(|&(role, _)| role).chain(settings.role_order.iter().map(String::as_str)) {
        if !roles.contains(&role) {
            roles.push(role);
        }
    }
    let token = |role: &str| match settings.named.get(role) {
        Some(set) => set.clone(),
        None => defaults.iter().find(|default| default.0 == role).map(|default| Token::special(default.1)),
    };
    roles.into_iter().filter_map(|role| Some((role.to_owned(), token(role)?))).collect()
}

/// Adds the listed tokens, then the special ones that are not among them. A token that the vocabulary lacks gets
/// the next free id.
fn add_tokens(
    tokenizer: &mut Tokenizer,
    class: Class,
    settings: &Settings,
    named: &[&Token],
) -> tokenizers::Result<()> {
    let present = tokenizer.get_added_tokens_decoder();
    let special = || named.iter().copied().chain(settings.extra.iter().flatten());
    let is_listed = |token: &Token| {
        let listed = settings.added.values().map(|other| &other.content);
        listed.chain(present.values().map(|other| &other.content)).any(|content| *content == token.content)
    };
    let new = settings.added.values().chain(special().filter(|token| !is_listed(token))).map(|token| {
        let mut token = token.clone();
        token.special |= named.iter().any(|other| other.content == token.content);
        token.into()
    });
    tokenizer.add_tokens(new)?;
    if class == Class::Qwen2 {
        // This class resets its special tokens' options.
        tokenizer.add_tokens(special().map(|token| Token::special(&token.content).into()))?;
    }
    Ok(())
}

fn start_with(tokenizer: &mut Tokenizer, start: &str) -> tokenizers::Result<()> {
    let id = tokenizer.token_to_id(start).ok_or("its bos_token is empty")?;
    let token = SpecialToken::new("start".into(), vec![id], vec![start.into()])?;
    let template = TemplateProcessing::builder().try_single("start $A")?.special_tokens(vec![token]).build()?;
    tokenizer.with_post_processor(Some(template));
    Ok(())
}
