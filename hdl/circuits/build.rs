//! Stops the build on constructs that rust-hdl would silently drop from a circuit.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src");
    for entry in walkdir::WalkDir::new("src") {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs")
            && let Err(error) =
                nearbank_netlist::check_source(&path.to_string_lossy(), &std::fs::read_to_string(&path)?)
        {
            println!("cargo::error={error}");
        }
    }
    Ok(())
}
