//! A hub on loopback, with an empty cache, for tests.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use tempfile::TempDir;
use ureq::AgentBuilder;

use super::Hub;
use crate::model::Source;

pub(super) struct MockHub {
    pub(super) home: TempDir,
    /// Where every host name leads; `None` is a machine without a network.
    pub(super) address: Option<SocketAddr>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    replies: HashMap<String, Vec<u8>>,
    requests: Vec<String>,
}

impl MockHub {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::<Mutex<State>>::default();
        let address = listener.local_addr().ok();
        let hub = Self { home: TempDir::new().unwrap(), address, state: state.clone() };
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let mut state = state.lock().unwrap();
                let reply = state.replies.get(file_of(&head)).cloned();
                state.requests.push(head);
                drop(state);
                let reply = reply.unwrap_or(b"HTTP/1.1 404 No\r\nConnection: close\r\n\r\n".into());
                _ = stream.write_all(&reply);
                if reply.is_empty() {
                    // Stay silent until the client gives up.
                    _ = stream.read(&mut [0]);
                }
            }
        });
        hub
    }

    /// Answers requests for `file` with a status and headers, then a body.
    pub(super) fn reply(&self, file: &str, head: &str, body: &[u8]) {
        let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
        self.state.lock().unwrap().replies.insert(file.into(), [head.as_bytes(), body].concat());
    }

    pub(super) fn serve(&self, file: &str, body: impl AsRef<[u8]>) {
        let body = body.as_ref();
        self.reply(file, &format!("200 OK\r\nContent-Length: {}", body.len()), body);
    }

    pub(super) fn stall(&self, file: &str) {
        self.state.lock().unwrap().replies.insert(file.into(), Vec::new());
    }

    /// The heads of the requests since the last call.
    pub(super) fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// The files asked for since the last call.
    pub(super) fn take_files(&self) -> Vec<String> {
        self.take_requests().iter().map(|head| file_of(head).into()).collect()
    }

    pub(super) fn settings(&self, variables: &[(&str, &str)]) -> Result<Hub> {
        let mut variables: HashMap<_, _> = variables.iter().copied().collect();
        variables.insert("HF_ENDPOINT", "http://hub.test/");
        let address = self.address;
        let resolve = move |_: &str| Ok(vec![address.ok_or(io::ErrorKind::NetworkUnreachable)?]);
        let client = AgentBuilder::new().try_proxy_from_env(false).resolver(resolve);
        Hub::new(|name| variables.get(name).map(Into::into), Some(self.home.path().into()), client)
    }

    pub(super) fn find(&self, name: &str, variables: &[(&str, &str)]) -> Result<Source> {
        Source::find_with(name, || self.settings(variables))
    }
}

fn file_of(head: &str) -> &str {
    let path = head.split(' ').nth(1).unwrap_or_default();
    path.trim_start_matches("/owner/model/resolve/main/")
}
