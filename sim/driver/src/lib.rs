//! Maps language models onto the nearbank device.
