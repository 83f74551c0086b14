//! Runs the shards on a thread each, meeting once a cycle to swap the values that cross between them.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::shard::{Message, Shard};
use super::{Io, Simulator};

/// Spins before a waiting thread starts to give up its processor.
const SPINS: u32 = 400;
/// Far longer than any cycle takes.
const STALL: Duration = Duration::from_micros(300);
/// Stalls up to this much in one call never end the threads.
const STALL_ALLOWANCE: Duration = Duration::from_millis(30);
/// The progress of a thread that has left, by finishing or by a panic.
const GONE: u64 = u64::MAX;

/// Something outside the circuit that answers at its ports, such as a memory's cells.
pub trait Model: Send {
    /// Called once before each clock edge.
    fn step(&mut self, io: &mut Io<'_>);
}

/// Keeps what one thread writes off the cache lines that the others write.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

/// What one shard shows the others.
struct Post {
    /// How many cycles' messages it has sent.
    progress: Padded<AtomicU64>,
    /// By receiver, then by the cycle's parity, since a sender may be one cycle ahead.
    mailboxes: Vec<[Padded<Mutex<Vec<Message>>>; 2]>,
}

/// Frees the waiting threads however this one ends.
struct Leave<'a>(&'a Post);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        self.0.progress.0.store(GONE, Ordering::Release);
    }
}

impl Simulator {
    /// Applies clock edges until `host` breaks, with a thread for each shard. If other programs keep
    /// taking the threads' processors, the rest of the call runs on one thread, which is then faster.
    ///
    /// Before each edge, `host` runs on the ports of shard 0, and then `models[i]` on those of
    /// shard `i`. There must be one model for each shard.
    pub fn run<M: Model>(&mut self, models: &mut [M], mut host: impl FnMut(&mut Io<'_>) -> ControlFlow<()>) {
        assert_eq!(models.len(), self.shards.len(), "one model for each shard");
        let (started, mut finished) = (Instant::now(), false);
        self.run_threads(models, |io, stalled| {
            if stalled > STALL_ALLOWANCE && stalled > started.elapsed() / 3 {
                return ControlFlow::Break(());
            }
            let flow = host(io);
            finished = flow.is_break();
            flow
        });
        while !finished && host(&mut self.io()).is_continue() {
            models.iter_mut().for_each(|model| model.step(&mut self.io()));
            self.tick();
        }
    }

    fn run_threads<M: Model>(&mut self, models: &mut [M], host: impl FnMut(&mut Io<'_>, Duration) -> ControlFlow<()>) {
        let new_post =
            |_| Post { progress: Padded::default(), mailboxes: models.iter().map(|_| Default::default()).collect() };
        let posts: &Vec<Post> = &(0..models.len()).map(new_post).collect();
        let mut work = self.shards.iter_mut().zip(models);
        let (first_shard, first_model) = work.next().expect("there is a shard");
        let last_cycle = &AtomicU64::new(u64::MAX);
        self.cycle += std::thread::scope(|scope| {
            for (shard, model) in work {
                scope.spawn(move || run_shard(shard, model, posts, last_cycle, |_, _| ControlFlow::Continue(())));
            }
            run_shard(first_shard, first_model, posts, last_cycle, host)
        });
    }
}

/// Returns the number of edges applied. `host` is told how long this thread has been stalled in all.
fn run_shard(
    shard: &mut Shard,
    model: &mut impl Model,
    posts: &[Post],
    last_cycle: &AtomicU64,
    mut host: impl FnMut(&mut Io<'_>, Duration) -> ControlFlow<()>,
) -> u64 {
    let own = shard.state.shard;
    let _leave = Leave(&posts[own]);
    let others = || (0..posts.len()).filter(|&other| other != own);
    let (mut cycle, mut stalled) = (0, Duration::ZERO);
    loop {
        if host(&mut Io { shards: std::slice::from_mut(shard) }, stalled).is_break() {
            last_cycle.store(cycle, Ordering::Relaxed);
        }
        let mailbox = |from: usize, to: usize| {
            posts[from].mailboxes[to][cycle as usize % 2].0.lock().expect("no thread panics in the mail")
        };
        for other in others() {
            if !shard.state.outboxes[other].is_empty() {
                mailbox(own, other).append(&mut shard.state.outboxes[other]);
            }
        }
        posts[own].progress.0.store(cycle + 1, Ordering::Release);
        let mut deserted = false;
        for other in others() {
            deserted |= wait_past(&posts[other].progress.0, cycle, &mut stalled) == GONE;
            mailbox(other, own).drain(..).for_each(|message| shard.state.deliver(message));
        }
        if deserted || last_cycle.load(Ordering::Relaxed) == cycle {
            return cycle;
        }
        model.step(&mut Io { shards: std::slice::from_mut(shard) });
        shard.advance(true);
        cycle += 1;
    }
}

/// Adds to `stalled` any wait so long that a thread must have lost its processor.
fn wait_past(progress: &AtomicU64, cycle: u64, stalled: &mut Duration) -> u64 {
    let reached = || Some(progress.load(Ordering::Acquire)).filter(|&reached| reached > cycle);
    for _ in 0..SPINS {
        match reached() {
            Some(reached) => return reached,
            None => std::hint::spin_loop(),
        }
    }
    let since = Instant::now();
    loop {
        std::thread::yield_now();
        if let Some(reached) = reached() {
            *stalled += Some(since.elapsed()).filter(|&wait| wait > STALL).unwrap_or_default();
            return reached;
        }
    }
}
