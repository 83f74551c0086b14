//! `--hardware` and the flags that change a preset, one for each [`Parameter`].

use anyhow::{Error, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};
use itertools::Itertools;
use nearbank_spec::{DeviceSize, Dimension, Hardware, MemoryKind, Parameter, Value};
use serde_json::{Map, json};

use super::choose;

const PRESET: &str = "hardware";
const HEADING: &str = "Hardware";
pub(super) const ROUTER_PARAMETERS: [Parameter; 2] = [Parameter::FlitBits, Parameter::QueueFlits];

/// With `LISTS`, each flag takes values with commas. Without `DEVICES`, there are only the routers' flags.
pub struct HardwareFlags<const LISTS: bool = false, const DEVICES: bool = true> {
    presets: Vec<String>,
    changes: Vec<(Parameter, Vec<String>)>,
}

impl<const LISTS: bool, const DEVICES: bool> clap::Args for HardwareFlags<LISTS, DEVICES> {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str, help: String| {
            let flag = Arg::new(name).long(name).help(help).help_heading(HEADING).allow_negative_numbers(true);
            if LISTS { flag.action(ArgAction::Append).value_delimiter(',') } else { flag }
        };
        let names = Hardware::PRESETS.iter().map(|preset| preset.0).join(", ");
        let preset = flag(PRESET, format!("The machine that the other flags change: {names}"));
        let changes = Self::parameters().map(|parameter| {
            let (about, rule, cent) = (parameter.about(), parameter.rule(), Hardware::CENT.get(parameter));
            let change = flag(parameter.flag(), format!("{about}: {rule} [in cent: {cent}]"));
            change.value_name(if let Value::Name(_) = cent { "NAME" } else { "N" })
        });
        command.arg(preset.value_name("PRESET").default_value(Hardware::PRESETS[0].0)).args(changes)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const LISTS: bool, const DEVICES: bool> clap::FromArgMatches for HardwareFlags<LISTS, DEVICES> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values = |flag| Some(matches.get_many::<String>(flag)?.cloned().collect_vec());
        let changes = Self::parameters().filter_map(|parameter| Some((parameter, values(parameter.flag())?))).collect();
        Ok(Self { presets: values(PRESET).unwrap_or_default(), changes })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl<const LISTS: bool, const DEVICES: bool> HardwareFlags<LISTS, DEVICES> {
    fn parameters() -> impl Iterator<Item = Parameter> {
        Parameter::all().filter(|parameter| DEVICES || ROUTER_PARAMETERS.contains(parameter))
    }

    /// The flags' names.
    pub fn names() -> Vec<&'static str> {
        Self::parameters().map(Parameter::flag).chain([PRESET]).collect()
    }

    /// Every combination, if there are no more than `most`.
    pub fn combinations(&self, most: usize) -> Result<Vec<Hardware>> {
        let preset = |name: &String| choose(name, "preset", Hardware::PRESETS.iter().copied());
        let mut machines: Vec<_> = self.presets.iter().map(preset).try_collect()?;
        // The memory comes first, since it limits the sizes.
        for (parameter, texts) in self.changes.iter().sorted_by_key(|(parameter, _)| *parameter != Parameter::Memory) {
            ensure!(machines.len() * texts.len() <= most, "the lists make over {most} machines; shorten them");
            let changed =
                machines.iter().cartesian_product(texts).map(|(machine, text)| machine.with(*parameter, text));
            machines = changed.try_collect().map_err(Error::msg)?;
        }
        Ok(machines)
    }
}

impl<const DEVICES: bool> HardwareFlags<false, DEVICES> {
    pub fn resolve(&self) -> Result<Hardware> {
        Ok(self.combinations(1)?[0])
    }

    /// Whether this one is set by its own flag or key, and not by the preset.
    pub fn sets(&self, parameter: Parameter) -> bool {
        self.changes.iter().any(|change| change.0 == parameter)
    }
}

/// Makes a command's device default to one of each unit.
pub fn smallest_by_default(flag: Arg) -> Arg {
    let units = [Dimension::Channels, Dimension::PnmUnits, Dimension::Cores].map(Dimension::flag);
    if units.contains(&flag.get_id().as_str()) { flag.default_value("1") } else { flag }
}

/// The flags that make a device of this size, each after a space.
pub fn size_flags(size: DeviceSize) -> String {
    let changed = Dimension::ALL.iter().filter(|&&dimension| size.get(dimension) != DeviceSize::CENT.get(dimension));
    let memory = size.is_on_axi().then(|| format!(" --{} {}", Parameter::Memory.flag(), MemoryKind::Axi.name()));
    let width = (size.core_width() != DeviceSize::CENT.core_width())
        .then(|| format!(" --{} {}", Parameter::CoreWidth.flag(), size.core_width().instructions()));
    let sizes = changed.map(|&dimension| format!(" --{} {}", dimension.flag(), size.get(dimension)));
    sizes.chain(width).chain(memory).collect()
}

/// A parameter's key in JSON and its column in CSV.
pub fn hardware_key(parameter: Parameter) -> String {
    parameter.flag().replace('-', "_")
}

/// Every parameter's value.
pub fn hardware_json(hardware: &Hardware) -> Map<String, serde_json::Value> {
    let value = |parameter| match hardware.get(parameter) {
        Value::Count(count) => json!(count),
        Value::Real(real) => json!(real),
        Value::Name(name) => json!(name),
    };
    Parameter::all().map(|parameter| (hardware_key(parameter), value(parameter))).collect()
}
