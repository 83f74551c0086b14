//! The clock that a block is held to, from those that it has reached after routing.

use super::DESIGN_MHZ;

/// A constraint lies this far below the median seed, since any change to a netlist moves its placement.
const MARGIN: f64 = 0.05;
/// It is then rounded down to a multiple of this.
const STEP_MHZ: u32 = 5;

/// The clock that more than half of the seeds reach: the middle one, or the slower of the middle two.
pub(crate) fn median_seed(mut mhz: Vec<f64>) -> f64 {
    mhz.sort_by(f64::total_cmp);
    mhz[(mhz.len() - 1) / 2]
}

/// The clock that an export's constraint asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TargetClock {
    /// The clock.
    pub mhz: u32,
    /// Whether the block has been routed at this size, and meets it.
    pub is_measured: bool,
}

impl TargetClock {
    /// Below the clock of every block that has been routed, a whole device's included.
    pub const UNMEASURED: Self = Self { mhz: 100, is_measured: false };

    /// From each seed's MHz in [`crate::time_design`], where a seed counts for the lower of `fmax_mhz` and
    /// `plain_ram_mhz`. With no seed it is [`TargetClock::UNMEASURED`].
    pub fn of(routed_mhz: &[f64]) -> Self {
        if routed_mhz.is_empty() {
            return Self::UNMEASURED;
        }
        let safe_mhz = (median_seed(routed_mhz.to_vec()) * (1.0 - MARGIN)).min(DESIGN_MHZ) as u32;
        Self { mhz: (safe_mhz / STEP_MHZ * STEP_MHZ).max(1), is_measured: true }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_lucky_seed_is_not_enough() {
        assert_eq!(median_seed(vec![253.6, 239.9, 247.6]), 247.6);
        assert_eq!(median_seed(vec![260.0, 240.0]), 240.0);
        assert_eq!(median_seed(vec![260.0]), 260.0);
    }
}
