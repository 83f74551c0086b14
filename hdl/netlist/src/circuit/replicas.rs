//! An array of identical blocks that costs one instance to lower.

use std::ops::{Index, IndexMut};

use rust_hdl_core::prelude::*;

/// Marks a field name that stands for a whole array, as in `lanes*16`.
pub(crate) const COUNT_SEPARATOR: char = '*';

/// `N` default-constructed copies of a block, or others by [`Replicas::new`] and [`Replicas::with`].
///
/// Only the first copy exists until rust-hdl connects or simulates the circuit, so lowering a
/// device with 512 processing units takes no longer than lowering one.
pub struct Replicas<B, const N: usize> {
    built: Vec<B>,
    len: usize,
    build: Build<B>,
}

/// Makes the later copies. A boxed `B::default` would need `B: 'static`.
enum Build<B> {
    Default(fn() -> B),
    Given(Box<dyn Fn() -> B + Send + Sync>),
}

impl<B: Default, const N: usize> Replicas<B, N> {
    /// An array of `len` copies.
    pub fn new(len: usize) -> Self {
        Self { built: (0..len.min(1)).map(|_| B::default()).collect(), len, build: Build::Default(B::default) }
    }
}

impl<B, const N: usize> Replicas<B, N> {
    /// An array of `len` blocks from `build`, which must give the same block each time.
    pub fn with(len: usize, build: impl Fn() -> B + Send + Sync + 'static) -> Self {
        Self { built: (0..len.min(1)).map(|_| build()).collect(), len, build: Build::Given(Box::new(build)) }
    }

    /// The number of copies.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no copies.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn all(&mut self) -> &mut Vec<B> {
        if self.built.len() < self.len {
            match &self.build {
                Build::Default(build) => self.built.resize_with(self.len, build),
                Build::Given(build) => self.built.resize_with(self.len, build),
            }
        }
        &mut self.built
    }
}

impl<B: Default, const N: usize> Default for Replicas<B, N> {
    fn default() -> Self {
        Self::new(N)
    }
}

impl<B, const N: usize> Index<usize> for Replicas<B, N> {
    type Output = B;
    fn index(&self, index: usize) -> &B {
        assert!(index < self.len, "replica {index} of {}", self.len);
        self.built.get(index).unwrap_or(&self.built[0])
    }
}

impl<B, const N: usize> IndexMut<usize> for Replicas<B, N> {
    fn index_mut(&mut self, index: usize) -> &mut B {
        &mut self.all()[index]
    }
}

impl<B, const N: usize> Logic for Replicas<B, N> {
    fn update(&mut self) {}
}

impl<B: Block, const N: usize> Block for Replicas<B, N> {
    fn connect_all(&mut self) {
        self.all().connect_all();
    }

    fn update_all(&mut self) {
        self.all().update_all();
    }

    fn has_changed(&self) -> bool {
        self.built.has_changed()
    }

    fn accept(&self, name: &str, probe: &mut dyn Probe) {
        if self.built.len() == self.len {
            self.built.accept(name, probe);
        } else {
            self.built[0].accept(&format!("{name}{COUNT_SEPARATOR}{}", self.len), probe);
        }
    }
}
