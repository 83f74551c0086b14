//! What a build script calls.

use std::path::Path;

use crate::circuit::{checked_tree, data_sheet};
use crate::{BlockType, Design, Error, Style, compile};

/// Stops the build on constructs that rust-hdl would silently drop from a circuit under `src`. It also collects the
/// blocks' doc comments, which [`named_block!`](crate::named_block) then passes to their Verilog.
pub fn check_sources() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut data_sheets = String::new();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            match checked_tree(&path.to_string_lossy(), &std::fs::read_to_string(&path)?) {
                Ok(tree) => data_sheets += &data_sheet::collect(module_path(&path), &tree),
                Err(error) => println!("cargo::error={error}"),
            }
        }
    }
    println!("cargo::rustc-check-cfg=cfg(nearbank_data_sheets)\ncargo::rustc-cfg=nearbank_data_sheets");
    std::fs::write(Path::new(&variable("OUT_DIR")?).join("data_sheets.txt"), data_sheets)
}

/// `src/pu/mod.rs` is `pu`.
fn module_path(file: &Path) -> Vec<String> {
    let mut path: Vec<String> =
        file.with_extension("").iter().skip(1).map(|part| part.to_string_lossy().into()).collect();
    path.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
    path
}

fn variable(name: &str) -> std::io::Result<String> {
    std::env::var(name).map_err(std::io::Error::other)
}

/// Each design, and then each again as [`Design::whole`].
pub fn also_whole(designs: impl IntoIterator<Item = Result<Design, Error>>) -> Vec<Result<Design, Error>> {
    let designs = Vec::from_iter(designs);
    designs.clone().into_iter().chain(designs.into_iter().map(|design| design.map(Design::whole))).collect()
}

/// Writes `kernels.rs` in `OUT_DIR`, by [`compile()`]. Unoptimised kernels are slower than the interpreter and take
/// long to build, so a build without optimisation gets none.
pub fn write_kernels(
    designs: impl FnOnce() -> Vec<Result<Design, Error>>,
    style_of: impl Fn(BlockType<'_>) -> Option<Style>,
) -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let designs = if variable("OPT_LEVEL")? == "0" { vec![] } else { designs() };
    match designs.into_iter().collect::<Result<Vec<_>, _>>().and_then(|designs| compile(&designs, style_of)) {
        Ok(source) => std::fs::write(Path::new(&variable("OUT_DIR")?).join("kernels.rs"), source)?,
        Err(error) => println!("cargo::error={error}"),
    }
    Ok(())
}
