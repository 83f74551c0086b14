//! The Hugging Face hub: its settings, its cache and requests to it.

mod download;
#[cfg(test)]
mod mock;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, fs};

use anyhow::{Result, anyhow, bail, ensure};
use ureq::{Agent, AgentBuilder, RedirectAuthHeaders, Response};

use super::checkpoint::{self, INDEX_FILE, SINGLE_FILE, is_plain_name};
use super::{CONFIG_FILE, TOKENIZER_FILE};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const DEFAULT_SILENCE_SECONDS: u64 = 60;
const WITHOUT_HUB: &str = "give a local folder or `--model tiny`";

/// The settings that the environment gives, with the Python client's meanings.
pub(super) struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    agent: Agent,
}

impl Hub {
    pub(super) fn from_environment() -> Result<Self> {
        Self::new(|name| env::var_os(name), env::home_dir(), AgentBuilder::new())
    }

    fn new(variable: impl Fn(&str) -> Option<OsString>, home: Option<PathBuf>, client: AgentBuilder) -> Result<Self> {
        let text = |name| {
            let value = variable(name)?.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then_some(value)
        };
        let folder = |name| {
            let path = PathBuf::from(variable(name).filter(|value| !value.is_empty())?);
            match path.strip_prefix("~") {
                Ok(inside_home) => Some(home.as_ref()?.join(inside_home)),
                Err(_) => Some(path),
            }
        };
        let cache = folder("HF_HUB_CACHE")
            .or_else(|| Some(folder("HF_HOME")?.join("hub")))
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| Some(home.as_ref()?.join(".cache/huggingface/hub")))
            .ok_or_else(|| anyhow!("there is no home folder to keep downloads in; set HF_HOME"))?;
        let endpoint = text("HF_ENDPOINT").unwrap_or(DEFAULT_ENDPOINT.into());
        let token = text("HF_TOKEN");
        // Checked here because the client's own error would print the token.
        ensure!(
            token.iter().flat_map(|token| token.bytes()).all(|byte| byte.is_ascii_graphic()),
            "HF_TOKEN holds spaces or other characters that no token has; set it again"
        );
        let offline = text("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()));
        let silence = match text("HF_HUB_DOWNLOAD_TIMEOUT") {
            None => DEFAULT_SILENCE_SECONDS,
            Some(value) => value.parse().ok().filter(|&seconds| seconds > 0).ok_or_else(|| {
                anyhow!("HF_HUB_DOWNLOAD_TIMEOUT is {value:?}; set it to a positive whole number of seconds")
            })?,
        };
        let agent = client
            .user_agent(concat!("nearbank/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(CONNECT_TIMEOUT)
            .timeout_read(Duration::from_secs(silence))
            .timeout_write(Duration::from_secs(silence))
            .build();
        Ok(Self { cache, endpoint: endpoint.trim_end_matches('/').into(), token, offline, agent })
    }

    /// The model `name`, which has passed [`Repository::is_name`].
    pub(super) fn repository(self, name: &str) -> Repository {
        let folder = self.cache.join("nearbank").join(name);
        Repository { hub: self, name: name.into(), folder }
    }
}

/// One model on the hub.
pub(super) struct Repository {
    hub: Hub,
    name: String,
    folder: PathBuf,
}

impl Repository {
    /// Whether `name` has the form `owner/name`.
    pub(super) fn is_name(name: &str) -> bool {
        name.split_once('/').is_some_and(|(owner, model)| is_plain_name(owner) && is_plain_name(model))
    }

    /// Where downloads go.
    pub(super) fn folder(&self) -> &PathBuf {
        &self.folder
    }

    /// The Python client's copy of the main branch, if it has every file that a run needs.
    pub(super) fn complete_snapshot(&self) -> Option<PathBuf> {
        let root = self.hub.cache.join(format!("models--{}", self.name.replace('/', "--")));
        let reference = fs::read_to_string(root.join("refs/main")).ok()?;
        let commit = Some(reference.trim()).filter(|commit| is_plain_name(commit))?;
        let snapshot = root.join("snapshots").join(commit);
        let has = |file: &str| snapshot.join(file).is_file();
        let has_weights = has(SINGLE_FILE)
            || checkpoint::shard_names(&snapshot.join(INDEX_FILE))
                .is_ok_and(|shards| shards.iter().all(|shard| has(shard)));
        (has(CONFIG_FILE) && has(TOKENIZER_FILE) && has_weights).then_some(snapshot)
    }

    /// Downloads `file` into [`folder`](Self::folder). Gives `None` if the hub does not have it.
    pub(super) fn download(&self, file: &str) -> Result<Option<PathBuf>> {
        let Some(response) = self.request(file)? else {
            return Ok(None);
        };
        download::save(response, &self.folder, file).map(Some)
    }

    fn request(&self, file: &str) -> Result<Option<Response>> {
        let Self { hub, name, .. } = self;
        ensure!(
            !hub.offline,
            "{name:?} is not a folder, its {file} is not cached and HF_HUB_OFFLINE is set; unset it, or {WITHOUT_HUB}"
        );
        let url = format!("{}/{name}/resolve/main/{file}", hub.endpoint);
        let mut request = hub.agent.get(&url).set("Accept-Encoding", "identity");
        if let Some(token) = &hub.token {
            request = request.set("Authorization", &format!("Bearer {token}"));
        }
        let response = match request.call() {
            Ok(response) | Err(ureq::Error::Status(_, response)) => response,
            Err(ureq::Error::Transport(error)) => {
                let cause = error.source().map_or(error.kind().to_string(), ToString::to_string);
                bail!(
                    "{name:?} is not a folder, and the hub cannot be reached for its {file} ({cause}); \
                     check the network and HF_ENDPOINT, or {WITHOUT_HUB}"
                )
            }
        };
        match response.status() {
            200 if response.content_type() == "text/html" => bail!(
                "a web page came in place of {file} of {name:?}; \
                 sign in to the network, check HF_ENDPOINT, or {WITHOUT_HUB}"
            ),
            200 => Ok(Some(response)),
            404 => Ok(None),
            401 => bail!(
                "{name:?} is not a folder, and on the hub it is misspelt, private or gated (HTTP 401); \
                 check the spelling, or set HF_TOKEN to a token that can read it"
            ),
            403 => bail!(
                "the hub denies access to {name:?} (HTTP 403); \
                 accept the model's terms on its page, with the account that HF_TOKEN belongs to"
            ),
            status => bail!("the hub answered HTTP {status} for {file} of {name:?}; try again later, or {WITHOUT_HUB}"),
        }
    }
}

/// Leaves out the token.
impl fmt::Debug for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Repository")
            .field("name", &self.name)
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}
