//! The manual and the help say what the product does.

use std::path::{Path, PathBuf};

use nearbank_circuits::Circuit;
use nearbank_circuits::device::DeviceSize;

use crate::Desk;

/// Where a command leaves them open, these keep it short and off the network.
const SMALL: &str = "model = 'tiny'\nthreads = 1\nwarmup = 50\ncycles = 100\nvectors = 10\n";
/// A command with one of these needs outside tools, a download or minutes. Only its flags are checked here.
const TOO_MUCH: [&str; 15] = [
    " --chat",
    " --first ",
    " --tensors ",
    " --model Qwen/",
    " timing ",
    " board ",
    " prove",
    " --on ",
    " cosim ",
    "--soak",
    "--routines",
    "llama2-",
    "examples/shapes/",
    "tb cxl-port ",
    "tb router ",
];

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let files = ["", "docs", "waveforms", "synth-notes"].map(|folder| checkout().join(folder).read_dir().unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Runs one page's commands in order, in one folder, and returns how many ran.
fn follow<'a>(commands: impl Iterator<Item = &'a str>) -> usize {
    let desk = Desk::new();
    desk.write("small.toml", SMALL);
    desk.write("prompts.txt", "One\nTwo\n");
    desk.write("gemv.trace", "AiM MAC_ABK 64 0x80000000 0\n");
    let run = |&command: &&str| {
        let in_checkout = |word: String| match checkout().join(&word) {
            path if word.contains('/') && path.is_file() => path.to_str().unwrap().to_owned(),
            _ => word,
        };
        let words: Vec<_> = shlex::split(command).unwrap().into_iter().map(in_checkout).collect();
        let runs = words != ["tb"] && !TOO_MUCH.iter().any(|mark| format!(" {command}").contains(mark));
        let last: &[&str] = if runs { &["--config", "small.toml"] } else { &["--help"] };
        desk.text(&words.iter().map(String::as_str).chain(last.iter().copied()).collect::<Vec<_>>());
        runs
    };
    commands.filter(run).count()
}

#[test]
fn the_manuals_commands_run() {
    fn command(line: &str) -> Option<&str> {
        line.strip_prefix("    nearbank ").or(line.strip_prefix("    cargo run --release -- "))
    }
    let ran: usize = pages().iter().map(|(_, text)| follow(text.lines().filter_map(command))).sum();
    assert!(ran >= 25, "only {ran} ran");
    assert_eq!(Desk::new().run(&["timing", "pu", "--no-such-flag", "--help"]).status.code(), Some(2));
}

#[test]
fn every_command_has_an_example_that_runs() {
    let desk = Desk::new();
    let help = desk.text(&["--help"]);
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help").collect();
    assert!(names.len() >= 14, "{names:?}");
    for name in names {
        let help = desk.text(&[name, "--help"]);
        let example = help.lines().find_map(|line| line.strip_prefix("Example: ")?.split_once("nearbank "));
        let command = example.unwrap_or_else(|| panic!("{name} has no example")).1.trim_end_matches(')');
        assert!(command.starts_with(name));
        follow([command].into_iter());
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept =
            heading.trim_start_matches(['#', ' ']).replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let headings = || std::fs::read_to_string(&target).unwrap();
            let has_heading = || headings().lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{page:?} links to {link}");
        }
    }
}

#[test]
fn the_data_sheets_name_every_port() {
    let sheets = std::fs::read_to_string(checkout().join("docs/blocks.md")).unwrap();
    let blocks = Circuit::all(DeviceSize::new(1, 1).unwrap());
    // The AXI4-Stream wrappers' ports are on the export's page.
    for block in blocks.into_iter().filter(|block| !block.name().ends_with("-axis")) {
        let is_its_own = |sheet: &&str| sheet.lines().next().unwrap().contains(&format!("`{}`", block.name()));
        let sheet = sheets.split("\n## ").find(is_its_own).unwrap_or_else(|| panic!("{} has none", block.name()));
        let named: Vec<_> = sheet.split('`').skip(1).step_by(2).chain(["reset"]).collect();
        for port in block.design().unwrap().ports() {
            let covers = |name: &&str| port.name == *name || port.name.starts_with(&format!("{name}_"));
            assert!(named.iter().any(covers), "{}'s sheet lacks {}", block.name(), port.name);
        }
    }
}
