//! Probes that every back end must run as rust-hdl's simulator does. The build script compiles them.

/// Gives each probe a module with its tests, and defines `designs` to list them all.
macro_rules! translated {
    ($($name:ident -> $output:ty { $($probe:tt)* })*) => {
        $(pub mod $name {
            use super::*;

            probe!($output, $($probe)*);
            array_of_probes!($output);

            #[cfg(test)]
            fn reference() -> crate::agreement::Reference {
                crate::agreement::Reference::run::<Stage, $output>(|stage| {
                    (&mut stage.clock, [&mut stage.a, &mut stage.b], [&mut stage.u, &mut stage.v], &stage.y)
                })
            }

            #[test]
            fn compiled_and_interpreted() {
                let reference = reference();
                reference.check_compiled(&Array::default());
                reference.check_interpreted(&Array::default());
            }

            #[test]
            #[ignore = "needs Icarus"]
            fn icarus() {
                reference().check_icarus(&Stage::default());
            }
        })*

        pub fn designs() -> Vec<super::Lowered> {
            vec![$(nearbank_netlist::lower(&$name::Array::default())),*]
        }
    };
}

mod control;
pub mod pipelines;
pub mod state;
pub mod types;
mod widths;

type Lowered = Result<nearbank_netlist::Design, nearbank_netlist::Error>;

#[cfg_attr(test, expect(dead_code, reason = "only the build script needs the list"))]
pub fn designs() -> Vec<Lowered> {
    [control::designs(), pipelines::designs(), state::designs(), types::designs(), widths::designs()].concat()
}
