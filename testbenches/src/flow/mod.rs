//! Taking a block to outside tools.
