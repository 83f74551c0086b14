//! What every circuit file uses.

pub(crate) use nearbank_netlist::{Replicas, named_block};
pub(crate) use rust_hdl_core::prelude::*;
pub(crate) use rust_hdl_widgets::dff_setup;
pub(crate) use rust_hdl_widgets::prelude::{DFF, RAM, ROM};
pub(crate) use smart_default::SmartDefault;

pub(crate) use crate::float::{Bf16, LANES, Word};
pub(crate) use crate::stream::{ControlDelay, Delay, Memory, Queue, Sink, Skid, SkidQueue, Source};

/// A constant of a value known when the block is built.
pub(crate) fn constant<const N: usize>(value: usize) -> Constant<Bits<N>> {
    Constant::new(value.to_bits())
}

/// The all-zero value of a type, which is also its idle one.
pub(crate) fn zero<T: Synth>() -> Constant<T> {
    Constant::new(T::default())
}

/// A constant whose bits are set where `member` holds.
pub(crate) fn bit_set<const N: usize>(member: impl Fn(usize) -> bool) -> Constant<Bits<N>> {
    Constant::new((0..N).fold(Bits::default(), |set, bit| set.replace_bit(bit, member(bit))))
}

/// An array port of a length chosen at run time.
pub(crate) fn ports<P: Default>(count: usize) -> Vec<P> {
    (0..count).map(|_| P::default()).collect()
}

/// Defines a struct that signals can carry. Its first field takes the lowest bits.
macro_rules! record {
    ($(#[$about:meta])* $visibility:vis struct $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, LogicStruct)]
        $visibility struct $name { $($(#[$note])* pub $field: $type,)* }

        impl nearbank_netlist::Pack for $name {
            fn write(self, bits: &mut nearbank_netlist::BitWriter) {
                $(self.$field.write(bits);)*
            }

            fn read(bits: &mut nearbank_netlist::BitReader<'_>) -> Self {
                Self { $($field: nearbank_netlist::Pack::read(bits),)* }
            }
        }
    };
}

/// Lets `.into()` read a record out of plain bits.
macro_rules! from_bits {
    ($($name:ident),+) => {$(
        impl From<Bits<{ $name::BITS }>> for $name {
            fn from(bits: Bits<{ $name::BITS }>) -> Self {
                nearbank_netlist::Pack::from_words(&nearbank_netlist::Pack::to_words(bits))
            }
        }
    )+};
}

/// Defines an enum that signals can carry. Variants are numbered from zero, and the first is the default.
macro_rules! choice {
    ($(#[$about:meta])* $visibility:vis enum $name:ident { $($(#[$note:meta])* $variant:ident,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, LogicState)]
        #[non_exhaustive]
        $visibility enum $name { $($(#[$note])* $variant,)* }

        impl $name {
            /// Every variant, in the order of its code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl nearbank_netlist::Pack for $name {
            fn write(self, bits: &mut nearbank_netlist::BitWriter) {
                bits.put(self as u32, Self::BITS);
            }

            fn read(bits: &mut nearbank_netlist::BitReader<'_>) -> Self {
                Self::ALL.get(bits.take(Self::BITS) as usize).copied().unwrap_or_default()
            }
        }
    };
}
