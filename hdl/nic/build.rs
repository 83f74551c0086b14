//! Checks the circuits' source.

fn main() -> std::io::Result<()> {
    nearbank_netlist::build::check_sources()
}
