//! A model's chat template, rendered as transformers renders it.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, anyhow};
use minijinja::{Environment, Error, ErrorKind, Value, context};
use serde::Deserialize;

use super::one_line;
use super::settings::SETTINGS_FILE;
use crate::model::files::Files;
use crate::model::json::{self, Object};

const TEMPLATE_FILE: &str = "chat_template.jinja";
/// Where a model that also sees images may keep it.
const PROCESSOR_FILE: &str = "chat_template.json";
/// The steps after which a template is given up. Published ones take some hundreds.
const MAX_STEPS: u64 = 1_000_000;

/// The Jinja text that turns messages into a prompt.
#[derive(Clone, Debug)]
pub struct ChatTemplate(String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a template, or a list of them with their names")]
enum Spelling {
    One(String),
    Several(Vec<Named>),
}

#[derive(Deserialize)]
struct Named {
    name: String,
    template: String,
}

impl ChatTemplate {
    pub(in crate::model) fn read(files: &Files) -> Result<Option<Self>> {
        if let Some(path) = files.fetch(TEMPLATE_FILE)? {
            return Ok(Some(Self(json::text(&path)?)));
        }
        match files.parse(SETTINGS_FILE, Self::within)?.flatten() {
            None => Ok(files.parse(PROCESSOR_FILE, Self::within)?.flatten()),
            found => Ok(found),
        }
    }

    fn within(file: Object) -> Result<Option<Self>> {
        let text = match json::optional(&file, "chat_template")? {
            None => return Ok(None),
            Some(Spelling::One(text)) => Some(text),
            Some(Spelling::Several(all)) => all.into_iter().find(|one| one.name == "default").map(|one| one.template),
        };
        text.map(|text| Some(Self(text))).ok_or_else(|| anyhow!("chat_template has no entry \"default\"; add one"))
    }

    /// `roles` are the special tokens, by the names under which a template knows them.
    pub(super) fn render(&self, roles: &BTreeMap<String, String>, system: Option<&str>, user: &str) -> Result<String> {
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.set_fuel(Some(MAX_STEPS));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| Err::<String, _>(failure(message)));
        environment.add_function("strftime_now", now);
        // MiniJinja would iterate over `none`, and Python does not.
        environment.add_test("iterable", |value: Value| !value.is_none() && value.try_iter().is_ok());
        let turns = system.map(|text| ("system", text)).into_iter().chain([("user", user)]);
        let messages = Vec::from_iter(turns.map(|(role, content)| context! { role, content }));
        let values = context! { messages, add_generation_prompt => true, tools => (), documents => (), ..Value::from_serialize(roles) };
        environment.render_str(&self.as_plain_jinja(), values).map_err(|error| {
            let remedy = if system.is_some() { "try it without --system" } else { "run the model without --chat" };
            anyhow!("the chat template failed ({}); {remedy}", one_line(error))
        })
    }

    /// Jinja reads every line ending as LF. transformers' `generation` block only marks the answers, for training.
    fn as_plain_jinja(&self) -> String {
        let text = self.0.replace("\r\n", "\n").replace('\r', "\n");
        let plain = |piece: &str| {
            let tag = piece.split_once("%}").map_or("", |(tag, _)| tag.trim_matches(['-', '+', ' ']));
            match tag {
                "generation" => piece.replacen(tag, "if true", 1),
                "endgeneration" => piece.replacen(tag, "endif", 1),
                _ => piece.into(),
            }
        };
        Vec::from_iter(text.split("{%").map(plain)).join("{%")
    }
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

/// The local date and time, in the format of `strftime`.
fn now(format: &str) -> Result<String, Error> {
    let mut text = String::new();
    write!(text, "{}", chrono::Local::now().format(format))
        .map_err(|_| failure(format!("no date has the form {format:?}")))?;
    Ok(text)
}
