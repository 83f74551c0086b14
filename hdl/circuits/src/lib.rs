//! The CENT near-memory accelerator as rust-hdl circuits.
