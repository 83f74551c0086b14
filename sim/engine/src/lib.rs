//! The nearbank circuits, compiled, with their DRAM cells and host port.
