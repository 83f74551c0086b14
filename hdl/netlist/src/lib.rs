//! Lowers rust-hdl circuits to a netlist, Verilog and a vectorised simulator.
