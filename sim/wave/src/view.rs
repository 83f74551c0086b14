//! Which signals a waveform opens with. Each is a file in `views/`: `[Title]` starts a group, which a
//! `-` after it folds, and each further line is a path and perhaps a [`Style`].

use std::collections::HashSet;

use nearbank_netlist::WaveSignal;

/// The signals of chosen scopes that a view takes beside its own. The dump has the rest.
const MOST_FURTHER_SIGNALS: usize = 400;

/// How a signal is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// An enum by name, a narrow signal in decimal and a wide one in hexadecimal.
    Plain,
    /// `bf16`: each sixteen bits as a number.
    Bf16,
    /// `flit`: a link's `valid`, with the `head` and `adaptive` beside it, as one name.
    Flit,
    /// `count`: a thermometer code, as the number of its ones.
    Count,
    /// `one-hot`: the place of the one bit that is set.
    OneHot,
}

pub(super) struct Group<'a> {
    pub title: String,
    pub folded: bool,
    pub signals: Vec<(&'a WaveSignal, Style)>,
}

/// A choice of signals in groups, with the name of the dump's top scope.
#[derive(Clone, Copy, Debug)]
pub struct View {
    top: &'static str,
    text: &'static str,
}

/// The view in the calling crate's `views/NAME.view`.
#[macro_export]
macro_rules! view {
    ($name:literal) => {
        $crate::View::new($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/views/", $name, ".view")))
    };
}

fn is_like(name: &str, pattern: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

/// Whether one of the two paths is within the other.
pub(super) fn overlaps(path: &str, pattern: &str) -> bool {
    path.split('.').zip(pattern.split('.')).all(|(name, pattern)| is_like(name, pattern))
}

/// Whether a dotted path is at or below a pattern, in which one `*` stands for any part of a name.
pub fn lies_in(path: &str, pattern: &str) -> bool {
    overlaps(path, pattern) && path.split('.').count() >= pattern.split('.').count()
}

impl View {
    /// One device.
    pub const DEVICE: Self = view!("device");
    /// Several devices.
    pub const CLUSTER: Self = view!("cluster");
    /// A torus of routers.
    pub const TORUS: Self = view!("torus");
    /// A torus of deep routers.
    pub const DEEP_TORUS: Self = view!("deep-torus");

    /// From a view file's text. With none, a dump holds the top block's ports.
    pub const fn new(top: &'static str, text: &'static str) -> Self {
        Self { top, text }
    }

    /// The name of the dump's top scope.
    pub fn top(&self) -> String {
        self.top.replace('-', "_")
    }

    fn lines(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.text.lines().filter(|line| !line.is_empty())
    }

    /// The paths that it names.
    pub fn patterns(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.lines().filter(|line| !line.starts_with('[')).filter_map(|line| line.split(' ').next())
    }

    /// One of its deepest paths.
    pub(super) fn example(&self) -> &'static str {
        self.patterns().max_by_key(|pattern| pattern.matches('.').count()).unwrap_or("reset")
    }

    /// Its groups with those of `signals` that they name. If `scopes` were chosen, their other signals follow.
    pub(super) fn groups<'a>(&self, signals: &'a [WaveSignal], scopes: &[String]) -> Vec<Group<'a>> {
        let paths: Vec<_> = signals.iter().map(WaveSignal::path).collect();
        let group = |title: &str, folded| Group { title: title.into(), folded, signals: vec![] };
        let (mut groups, mut shown) = (vec![group("Clock", false)], HashSet::new());
        for line in ["clock", "reset"].into_iter().chain(self.lines()) {
            if let Some((title, fold)) = line.strip_prefix('[').and_then(|heading| heading.split_once(']')) {
                groups.push(group(title, fold.contains('-')));
                continue;
            }
            let (pattern, style) = match line.split_once(' ') {
                Some((pattern, "bf16")) => (pattern, Style::Bf16),
                Some((pattern, "flit")) => (pattern, Style::Flit),
                Some((pattern, "count")) => (pattern, Style::Count),
                Some((pattern, "one-hot")) => (pattern, Style::OneHot),
                _ => (line, Style::Plain),
            };
            let named = (0..signals.len()).filter(|&index| lies_in(&paths[index], pattern) && shown.insert(index));
            groups.last_mut().expect("there is a first").signals.extend(named.map(|index| (&signals[index], style)));
        }

        let further = (0..signals.len()).filter(|index| !scopes.is_empty() && !shown.contains(index));
        let further: Vec<_> = further.take(MOST_FURTHER_SIGNALS).map(|index| (&signals[index], Style::Plain)).collect();
        for scope in further.chunk_by(|left, right| left.0.scope == right.0.scope) {
            let title = Some(scope[0].0.scope.join(".")).filter(|title| !title.is_empty()).unwrap_or("Ports".into());
            groups.push(Group { title, folded: false, signals: scope.to_vec() });
        }
        groups.retain(|group| !group.signals.is_empty());
        groups
    }
}
