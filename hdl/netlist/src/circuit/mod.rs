//! What a circuit's author uses: arrays of blocks, named modules, values as words, and a check of the source.

mod pack;
mod replicas;
mod source_check;

pub use pack::{BitReader, BitWriter, Pack};
pub(crate) use replicas::COUNT_SEPARATOR;
pub use replicas::Replicas;
pub use source_check::check_source;

/// Gives a block's Verilog module the name of its Rust type. Write it inside `impl Logic`.
///
/// rust-hdl does not expose type names, so a block without this line is named after its field.
#[macro_export]
macro_rules! named_block {
    () => {
        fn timing(&self) -> Vec<TimingInfo> {
            $crate::private::name_tag::<Self>()
        }
    };
}
