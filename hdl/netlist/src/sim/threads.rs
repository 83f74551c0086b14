//! Runs the shards on a thread each, meeting once a cycle to swap the values that cross between them.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::shard::Shard;
use super::{Io, Simulator};

/// Spins before a waiting thread starts to give up its processor.
const SPINS: u32 = 400;
/// Far longer than any cycle takes.
const STALL: Duration = Duration::from_micros(300);
/// Stalls up to this much in one call never end the threads.
const STALL_ALLOWANCE: Duration = Duration::from_millis(30);
/// The stamp of a thread that has left, by finishing or by a panic.
const GONE: u32 = u32::MAX;
/// The words in the pair of cache lines that a processor fetches together.
const BLOCK_WORDS: usize = 32;

/// Something outside the circuit that answers at its ports, such as a memory's cells.
pub trait Model: Send {
    /// Called once before each clock edge.
    fn step(&mut self, io: &mut Io<'_>);
}

/// One cycle's messages from one shard to another: a stamp that says which cycle's, their length, and their
/// words. A short message shares a cache line with its stamp, and nothing that another thread writes does.
#[repr(align(128))]
struct Mailbox(Box<[Block]>);

#[repr(align(128))]
struct Block([AtomicU32; BLOCK_WORDS]);

/// What one shard shows the others: by receiver, then by the cycle's parity, since it may be one cycle ahead.
#[repr(align(128))]
struct Post(Vec<[Mailbox; 2]>);

/// The cycle in which the host broke. Every thread reads it in every cycle, so it has cache lines of its own.
#[repr(align(128))]
struct LastCycle(AtomicU64);

impl Mailbox {
    fn new(capacity: usize) -> Self {
        let block = |_| Block(std::array::from_fn(|_| AtomicU32::new(0)));
        Self((0..(capacity + 2).div_ceil(BLOCK_WORDS)).map(block).collect())
    }

    fn word(&self, index: usize) -> &AtomicU32 {
        &self.0[index / BLOCK_WORDS].0[index % BLOCK_WORDS]
    }

    fn fill(&self, stamp: u32, words: &[u32]) {
        words.iter().zip(2..).for_each(|(&word, index)| self.word(index).store(word, Ordering::Relaxed));
        self.word(1).store(words.len() as u32, Ordering::Relaxed);
        self.word(0).store(stamp, Ordering::Release);
    }

    /// The stamp, if it is the one wanted or [`GONE`].
    fn stamp(&self, wanted: u32) -> Option<u32> {
        Some(self.word(0).load(Ordering::Acquire)).filter(|&stamp| stamp == wanted || stamp == GONE)
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        let length = self.word(1).load(Ordering::Relaxed) as usize;
        (2..length + 2).map(|index| self.word(index).load(Ordering::Relaxed))
    }
}

/// Frees the waiting threads however this one ends.
struct Leave<'a>(&'a Post);

impl Drop for Leave<'_> {
    fn drop(&mut self) {
        let Self(Post(mailboxes)) = self;
        mailboxes.iter().flatten().for_each(|mailbox| mailbox.word(0).store(GONE, Ordering::Release));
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
        // Between two meetings, a link is followed at most once for the models' inputs and once for the host's.
        let mailboxes = |shard: &Shard| [(); 2].map(|()| Mailbox::new(2 * shard.arrival_words()));
        let post = |_| Post(self.shards.iter().map(mailboxes).collect());
        let posts: &Vec<_> = &self.shards.iter().map(post).collect();
        let mut work = self.shards.iter_mut().zip(models);
        let (first_shard, first_model) = work.next().expect("there is a shard");
        let last_cycle = &LastCycle(AtomicU64::new(u64::MAX));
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
    LastCycle(last_cycle): &LastCycle,
    mut host: impl FnMut(&mut Io<'_>, Duration) -> ControlFlow<()>,
) -> u64 {
    let own = shard.state.shard;
    let _leave = Leave(&posts[own]);
    shard.move_in();
    let others = || (0..posts.len()).filter(|&other| other != own);
    let (mut cycle, mut stalled, mut messages) = (0, Duration::ZERO, vec![]);
    loop {
        if host(&mut Io { shards: std::slice::from_mut(shard) }, stalled).is_break() {
            last_cycle.store(cycle, Ordering::Relaxed);
        }
        shard.send_inputs();
        let (mailbox, stamp) = (|from: usize, to: usize| &posts[from].0[to][cycle as usize % 2], cycle as u32 % 4 + 1);
        for other in others() {
            mailbox(own, other).fill(stamp, &shard.state.outboxes[other]);
            shard.state.outboxes[other].clear();
        }
        let mut deserted = false;
        for other in others() {
            deserted |= wait_for(mailbox(other, own), stamp, &mut stalled) == GONE;
            messages.extend(mailbox(other, own).words());
            shard.receive(&messages);
            messages.clear();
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
fn wait_for(mailbox: &Mailbox, stamp: u32, stalled: &mut Duration) -> u32 {
    let reached = || mailbox.stamp(stamp);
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
