//! Probes that must get an error which names the block and the signal, or the file and the line.

/// Gives each probe a module with a test that `lower` refuses it, at this signal and with these words.
macro_rules! refused {
    ($($name:ident -> $output:ty, $signal:literal, $problem:literal { $($probe:tt)* })*) => {$(
        mod $name {
            use super::*;

            probe!($output, $($probe)*);

            #[test]
            fn is_refused() {
                let place = concat!("block `Probe`, signal `", $signal, "`");
                crate::refused::assert_refused(nearbank_netlist::lower(&Probe::default()), place, $problem);
            }
        }
    )*};
}

mod expressions;
mod source;
mod structure;
mod wiring;

#[track_caller]
fn assert_refused<T>(outcome: Result<T, nearbank_netlist::Error>, place: &str, problem: &str) {
    let message = outcome.err().expect("it was accepted").to_string();
    assert!(message.starts_with(&format!("{place}: ")) && message.contains(problem), "{message}");
}
