//! The place of a delay line in its ring of slots.

/// A delay line holds only the values that differ from the one before, so a steady one costs nothing.
/// Its ring has an entry more than its latency.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    /// The entry that the line's readers see.
    pub oldest: u8,
    /// The entry that went in last.
    pub newest: u8,
    /// The one after it, in which an edge leaves the next value.
    pub spare: u8,
    /// The lanes in which that value is a new one.
    pub pushed: u16,
    /// Bit `n`: a value went in `n` edges ago, and has yet to come out.
    in_flight: u64,
}

impl Cursor {
    /// The flag that keeps a group awake while a value is on its way.
    pub(crate) const BUSY: u64 = 1 << 63;
    /// The longest line.
    pub(crate) const MAX_LATENCY: usize = 60;

    /// A line whose entries hold what comes out in each of its first cycles.
    pub(crate) fn new(latency: u8) -> Self {
        Self { oldest: 0, newest: latency - 1, spare: latency, pushed: 0, in_flight: (1 << (latency - 1)) - 1 }
    }

    /// Ends an edge, and gives the flags to raise: `readers` if a value has come out.
    #[inline(always)]
    pub fn advance(&mut self, latency: u8, readers: u64) -> u64 {
        let next = |entry: u8| if entry == latency { 0 } else { entry + 1 };
        let in_flight = self.in_flight << 1 | u64::from(self.pushed != 0);
        if in_flight == 0 {
            return 0;
        }
        if std::mem::take(&mut self.pushed) != 0 {
            (self.newest, self.spare) = (self.spare, next(self.spare));
        }
        self.in_flight = in_flight & ((1 << (latency - 1)) - 1);
        if in_flight == self.in_flight {
            return Self::BUSY;
        }
        self.oldest = next(self.oldest);
        Self::BUSY | readers
    }
}
