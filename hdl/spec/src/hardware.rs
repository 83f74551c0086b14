//! The whole description of a machine, its presets, and the settings that change it.

use std::fmt;

use crate::{CoreWidth, DeviceSize, Dimension, Link, MemoryKind, RouterSize};

/// Everything that a machine is built from, but for its clock and how many devices it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hardware {
    size: DeviceSize,
    memory: MemoryKind,
    link_ns: f64,
    router: RouterSize,
    host_ms: f64,
}

/// One thing about a [`Hardware`] that a user can set by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Parameter {
    /// One of a device's sizes.
    Size(Dimension),
    /// [`DeviceSize::core_width`].
    CoreWidth,
    /// [`Hardware::memory`].
    Memory,
    /// [`Hardware::link_ns`].
    LinkNs,
    /// [`RouterSize::flit_bits`].
    FlitBits,
    /// [`RouterSize::queue_flits`].
    QueueFlits,
    /// [`Hardware::host_ms`].
    HostMs,
}

/// What a [`Parameter`] is set to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A whole number.
    Count(usize),
    /// A measure.
    Real(f64),
    /// One of a few choices.
    Name(&'static str),
}

impl Hardware {
    /// The machine of CENT's paper, and the default.
    pub const CENT: Self = Self {
        size: DeviceSize::CENT,
        memory: MemoryKind::Gddr6Aim,
        link_ns: Link::CENT.ns,
        router: RouterSize::STANDARD,
        host_ms: 0.15,
    };
    /// One device on LambdaConcept's ECPIX-5 board.
    pub const ECPIX5: Self = Self { size: DeviceSize::ECPIX5, memory: MemoryKind::Axi, ..Self::CENT };
    /// The supported machines, by name. Their circuits are compiled; those of others may be interpreted.
    pub const PRESETS: &[(&str, Self)] = &[("cent", Self::CENT), ("ecpix5", Self::ECPIX5)];
    const MAX_HOST_MS: f64 = 1000.0;
    /// The longest cable, at the slowest clock.
    const MAX_LINK_NS: f64 = 640.0;

    /// Each device's size.
    pub const fn size(&self) -> DeviceSize {
        self.size
    }

    /// Each channel's DRAM.
    pub const fn memory(&self) -> MemoryKind {
        self.memory
    }

    /// The clock unless a user names another: the board's, or that which the logic is pipelined for.
    pub const fn mhz(&self) -> f64 {
        if self.size.is_on_axi() { 75.0 } else { 250.0 }
    }

    /// The delay of one CXL cable.
    pub const fn link_ns(&self) -> f64 {
        self.link_ns
    }

    /// The routers, where there is a torus.
    pub const fn router(&self) -> RouterSize {
        self.router
    }

    /// The host's time for sampling a token. Other queries go on meanwhile.
    pub const fn host_ms(&self) -> f64 {
        self.host_ms
    }

    /// One setting.
    pub fn get(&self, parameter: Parameter) -> Value {
        match parameter {
            Parameter::Size(dimension) => Value::Count(self.size.get(dimension)),
            Parameter::CoreWidth => Value::Count(self.size.core_width().instructions()),
            Parameter::Memory => Value::Name(self.memory.name()),
            Parameter::LinkNs => Value::Real(self.link_ns),
            Parameter::FlitBits => Value::Count(self.router.flit_bits()),
            Parameter::QueueFlits => Value::Count(self.router.queue_flits()),
            Parameter::HostMs => Value::Real(self.host_ms),
        }
    }

    /// The same with one setting changed to what a user typed, or why that cannot be built.
    pub fn with(mut self, parameter: Parameter, text: &str) -> Result<Self, String> {
        let (text, flag) = (text.trim(), parameter.flag());
        let refusal = || format!("--{flag} is {text:?}; it must be {}", parameter.rule());
        let count = || text.parse().map_err(|_| refusal());
        let up_to = |most: f64| text.parse().ok().filter(|real| (0.0..=most).contains(real)).ok_or_else(refusal);
        let is_named = |memory: &MemoryKind| memory.name().eq_ignore_ascii_case(&text.replace('_', "-"));
        match parameter {
            Parameter::Size(dimension) => self.size = self.size.with(dimension, count()?)?,
            Parameter::CoreWidth => {
                let instructions = count()?;
                let width = CoreWidth::ALL.into_iter().find(|width| width.instructions() == instructions);
                self.size = self.size.with_core_width(width.ok_or_else(refusal)?);
            }
            Parameter::Memory => {
                self.memory = MemoryKind::ALL.into_iter().find(is_named).ok_or_else(refusal)?;
                self.size = self.size.on_axi(self.memory == MemoryKind::Axi);
            }
            Parameter::LinkNs => self.link_ns = up_to(Self::MAX_LINK_NS)?,
            Parameter::FlitBits => self.router = RouterSize::new(count()?, self.router.queue_flits())?,
            Parameter::QueueFlits => self.router = RouterSize::new(self.router.flit_bits(), count()?)?,
            Parameter::HostMs => self.host_ms = up_to(Self::MAX_HOST_MS)?,
        }
        Ok(self)
    }
}

impl Default for Hardware {
    fn default() -> Self {
        Self::CENT
    }
}

impl Parameter {
    /// Every parameter.
    pub fn all() -> impl Iterator<Item = Self> {
        Dimension::ALL.iter().copied().map(Self::Size).chain([
            Self::CoreWidth,
            Self::Memory,
            Self::LinkNs,
            Self::FlitBits,
            Self::QueueFlits,
            Self::HostMs,
        ])
    }

    /// Its name on the command line.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Size(dimension) => dimension.flag(),
            Self::CoreWidth => "core-width",
            Self::Memory => "memory",
            Self::LinkNs => "link-ns",
            Self::FlitBits => "flit-bits",
            Self::QueueFlits => "queue-flits",
            Self::HostMs => "host-ms",
        }
    }

    /// What it is, in a few words.
    pub fn about(self) -> &'static str {
        match self {
            Self::Size(dimension) => dimension.about(),
            Self::CoreWidth => "Instructions that a RISC-V core can issue in a cycle",
            Self::Memory => "Each channel's DRAM",
            Self::LinkNs => "The delay of a CXL cable",
            Self::FlitBits => "The width of a torus's links",
            Self::QueueFlits => "The depth of a router's queues",
            Self::HostMs => "The host's time for sampling a token",
        }
    }

    /// The values that it takes, in words.
    pub fn rule(self) -> String {
        match self {
            Self::Size(dimension) => dimension.rule(),
            Self::CoreWidth => one_of(&CoreWidth::ALL.map(CoreWidth::instructions)),
            Self::Memory => one_of(&MemoryKind::ALL.map(MemoryKind::name)),
            Self::LinkNs => format!("from 0 to {}", Hardware::MAX_LINK_NS),
            Self::FlitBits => one_of(&RouterSize::FLIT_BITS),
            Self::QueueFlits => one_of(&RouterSize::QUEUE_FLITS),
            Self::HostMs => format!("from 0 to {}", Hardware::MAX_HOST_MS),
        }
    }
}

fn one_of(choices: &[impl ToString]) -> String {
    let mut names: Vec<_> = choices.iter().map(ToString::to_string).collect();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(out),
            Self::Real(real) => real.fmt(out),
            Self::Name(name) => name.fmt(out),
        }
    }
}
