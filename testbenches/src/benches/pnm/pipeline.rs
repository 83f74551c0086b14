//! The bench of a unit that takes a word in every cycle and answers a fixed time later.

use anyhow::Result;
use nearbank_circuits::float::LANES;
use nearbank_engine::Word;

use crate::benches::Figures;
use crate::rig::{FIRST_RESET, Random, Rig, Schedule, TRAFFIC_CYCLES, Throttle, span};

/// Words in the burst that measures a unit.
const BURST_WORDS: usize = 4096;

/// One cycle's inputs of a unit with `valid`, `result_valid` and `result` ports.
pub(super) trait Job: Sized {
    const LATENCY: usize;

    fn random(random: &mut Random) -> Self;

    fn drive(&self, rig: &mut Rig);

    fn check(&self, rig: &Rig, result: Word) -> Result<()>;
}

/// Offers `job` for one cycle, and returns the result that was due in it.
fn step<J: Job>(rig: &mut Rig, in_flight: &mut Schedule<J>, job: Option<J>) -> Result<Option<Word>> {
    rig.set("valid", job.is_some());
    match job {
        Some(job) => {
            job.drive(rig);
            in_flight.add(rig, J::LATENCY, job);
        }
        None => J::random(&mut rig.random).drive(rig),
    }
    let (due, result) = (in_flight.take(rig), rig.word("result"));
    rig.expect_flag("result_valid", due.is_some())?;
    due.iter().try_for_each(|job| job.check(rig, result))?;
    rig.tick()?;
    Ok(due.map(|_| result))
}

/// Random jobs with random gaps, and resets among them.
pub(super) fn traffic<J: Job>(rig: &mut Rig) -> Result<()> {
    let (mut in_flight, mut throttle) = (Schedule::default(), Throttle::RANDOM);
    while rig.cycle() < TRAFFIC_CYCLES || in_flight.len() > 0 {
        if rig.cycle().is_multiple_of(FIRST_RESET) {
            rig.raise_reset();
        }
        let offers = rig.cycle() < TRAFFIC_CYCLES && throttle.is_open(&mut rig.random);
        let job = offers.then(|| J::random(&mut rig.random));
        step(rig, &mut in_flight, job)?;
    }
    Ok(())
}

/// Runs jobs back to back, and returns their results and the pace at which they came.
pub(super) fn burst<J: Job>(rig: &mut Rig, jobs: Vec<J>, unit: &str) -> Result<(Vec<Word>, Figures)> {
    let (start, count, mut jobs) = (rig.cycle(), jobs.len(), jobs.into_iter());
    let (mut in_flight, mut results, mut arrivals) = (Schedule::default(), vec![], vec![]);
    while results.len() < count {
        let cycle = rig.cycle();
        if let Some(result) = step(rig, &mut in_flight, jobs.next())? {
            results.push(result);
            arrivals.push(cycle);
        }
    }
    let throughput = format!("{:.2} G {unit}/s", rig.giga_rate(count * LANES, span(&arrivals)));
    Ok((results, Figures { cycles: rig.cycle(), latency: rig.duration(arrivals[0] - start), throughput }))
}

/// The random traffic, then a random burst. `unit` names what one lane does.
pub(super) fn run<J: Job>(mut rig: Rig, unit: &str) -> Result<Figures> {
    traffic::<J>(&mut rig)?;
    let jobs = (0..BURST_WORDS).map(|_| J::random(&mut rig.random)).collect();
    Ok(burst(&mut rig, jobs, unit)?.1)
}
