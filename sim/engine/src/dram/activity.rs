//! Counting a channel's DRAM commands.

use nearbank_circuits::pim::Command;

/// What one channel has been doing, since it was built or this was last replaced.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// By the command's five-bit code.
    counts: [u64; 32],
    timeline: Option<Vec<Command>>,
}

impl Activity {
    /// An empty record that will also keep its [`Activity::timeline`], a byte for each cycle.
    pub fn with_timeline() -> Self {
        Self { timeline: Some(vec![]), ..Self::default() }
    }

    /// How many times the channel issued a command.
    pub fn issued(&self, command: Command) -> u64 {
        self.counts[command as usize]
    }

    /// Each cycle's command, `Nop` included. Empty unless it was asked for.
    pub fn timeline(&self) -> &[Command] {
        self.timeline.as_deref().unwrap_or_default()
    }

    pub(crate) fn count(&mut self, code: usize) {
        self.counts[code] += 1;
        if let Some(timeline) = &mut self.timeline {
            timeline.push(Command::ALL.get(code).copied().unwrap_or_default());
        }
    }
}
