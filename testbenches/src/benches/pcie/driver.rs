//! A host, a subordinate and a DMA manager round an endpoint, with the golden model.

use std::collections::VecDeque;

use anyhow::Result;
use rand::Rng;

use super::TARGET;
use super::bar::Bar;
use super::dma::{Dma, answer, is_silent};
use super::link::Link;
use crate::golden::pcie::{EndpointModel, Tlp};
use crate::rig::{Driver, Rig, Throttle};

pub(super) struct EndpointDriver {
    pub model: EndpointModel,
    pub link: Link,
    pub dma: Dma,
    pub requests: VecDeque<Tlp>,
    /// Messages and interrupts.
    pub expected_posts: VecDeque<Tlp>,
    /// The reads that the host has left unanswered.
    pub ignored: Vec<Tlp>,
    pub last_completion: Tlp,
    /// How often the host cuts a completion at a 64-byte boundary, and whether it answers reads in any order.
    pub cut_chance: f64,
    pub reorders: bool,
    pub malformed: usize,
    bar: Bar,
    /// Each with the bits of its data that are not known.
    expected_completions: VecDeque<(Tlp, u32)>,
    /// A configuration write is under way, which later TLPs must not race.
    is_configuring: bool,
    answers: Vec<VecDeque<Tlp>>,
    throttle: Throttle,
}

impl EndpointDriver {
    pub fn new(throttle: Throttle) -> Self {
        Self {
            model: EndpointModel::default(),
            link: Link::new(throttle),
            dma: Dma::new(throttle),
            requests: VecDeque::new(),
            expected_posts: VecDeque::new(),
            ignored: vec![],
            last_completion: Tlp::default(),
            cut_chance: 0.5,
            reorders: true,
            malformed: 0,
            bar: Bar::new(throttle),
            expected_completions: VecDeque::new(),
            is_configuring: false,
            answers: vec![],
            throttle,
        }
    }

    pub fn run(&mut self, rig: &mut Rig, request: Tlp) -> Result<()> {
        self.requests.push_back(request);
        self.drain(rig)
    }

    pub fn set(&mut self, rig: &mut Rig, register: u32, data: u32) -> Result<()> {
        self.run(rig, Tlp::configuration(TARGET, register, Some(data)))
    }

    pub fn get(&mut self, rig: &mut Rig, register: u32) -> Result<u32> {
        self.run(rig, Tlp::configuration(TARGET, register, None)).map(|()| self.last_completion.payload[0])
    }

    /// Messages of one kind would merge, so nothing that could cause another is sent until one has come.
    fn feed(&mut self, rig: &mut Rig) {
        self.is_configuring &= !self.expected_completions.is_empty();
        let may_request = !self.is_configuring && self.expected_posts.is_empty() && !self.requests.is_empty();
        if !self.answers.is_empty() && (!may_request || rig.random.random()) {
            let index = if self.reorders { rig.random.random_range(0..self.answers.len()) } else { 0 };
            if let Some(completion) = self.answers[index].pop_front() {
                self.model.accept(&completion);
                self.link.send(&completion);
            }
            self.answers.retain(|completions| !completions.is_empty());
        } else if may_request && let Some(request) = self.requests.pop_front() {
            self.malformed += usize::from(self.model.is_malformed(&request));
            let effects = self.model.receive(&request);
            self.is_configuring = request.type_code() == 4 && request.has_data();
            self.bar.expected.extend(effects.accesses);
            self.expected_completions.extend(effects.completions.into_iter().map(|tlp| (tlp, effects.unknown)));
            self.expected_posts.extend(effects.message);
            self.link.send(&request);
        }
    }

    fn check(&mut self, rig: &mut Rig, mut tlp: Tlp) -> Result<()> {
        let expected = match tlp.type_code() {
            10 | 11 => {
                self.last_completion = tlp.clone();
                let (expected, unknown) = self.expected_completions.pop_front().unzip();
                tlp.payload.iter_mut().for_each(|dword| *dword &= !unknown.unwrap_or(0));
                expected
            }
            0 if !tlp.has_data() => {
                match is_silent(&tlp) {
                    true => self.ignored.push(tlp.clone()),
                    false => self.answers.push(answer(&tlp, self.cut_chance, &mut rig.random)),
                }
                // Without extended tags, only five bits may be used.
                tlp.header[1] &= !0x1f00;
                self.dma.expected_reads.pop_front()
            }
            0 if tlp.dwords() > 1 => self.dma.expected_writes.pop_front(),
            _ => self.expected_posts.pop_front(),
        };
        rig.expect_bits("tx", expected, Some(tlp))
    }
}

impl Driver for EndpointDriver {
    fn step(&mut self, rig: &mut Rig) -> Result<()> {
        if self.link.rx.waiting.is_empty() {
            self.feed(rig);
        }
        self.bar.step(rig)?;
        self.dma.step(rig)?;
        if let Some(tlp) = self.link.step(rig)? {
            self.check(rig, tlp)?;
        }
        if rig.is_resetting() {
            *self = Self { malformed: self.malformed, ..Self::new(self.throttle) };
        }
        rig.tick()
    }

    fn outstanding(&self) -> usize {
        let expected = self.expected_completions.len() + self.expected_posts.len() + self.bar.expected.len();
        expected + self.requests.len() + self.link.rx.waiting.len() + self.answers.len() + self.dma.outstanding()
    }
}
