//! Plain models that only check the circuits. None takes part in a run.

pub mod llama;
