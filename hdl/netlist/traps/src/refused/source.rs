//! What `#[hdl_gen]` loses before it builds its syntax tree, which `check_source` refuses.

use nearbank_netlist::check_source;

use super::assert_refused;

/// An `update` with the statement on line 4.
fn update(attribute: &str, statement: &str) -> String {
    format!("impl Logic for Probe {{\n{attribute}\nfn update(&mut self) {{\n{statement}\n}}\n}}")
}

/// A test for each statement: it is refused in a circuit, and left alone in plain Rust.
macro_rules! refused_source {
    ($($name:ident: $statement:literal, $problem:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_refused(check_source("probe.rs", &update("#[hdl_gen]", $statement)), "probe.rs:4", $problem);
            assert_eq!(check_source("probe.rs", &update("", $statement)), Ok(()));
        }
    )*};
}

refused_source! {
    inclusive_range: "for i in 0..=3 { self.y[i].next = true; }", "drops the last pass";
    match_guard: "match self.a.val().index() { 0 if self.b.val().any() => {} _ => {} }", "drops match guards";
    arithmetic_on_an_index: "self.y.next = self.u.val().get_bit(self.a.val().index() + 1);", "`.index()` leaves no";
    arithmetic_on_converted_literals: "self.y.next = self.a.val() << (i.to_bits::<2>() + 3);", "`.to_bits()` leaves no";
    signal_as_a_loop_bound: "for i in 0..self.a.val().index() { self.y.next = true; }", "loop bound";
    helper_named_like_a_cast: "self.y.next = bits_reversed(self.a.val());", "helper function";
    conditional_compilation: "#[cfg(test)] if self.a.val().any() { self.y.next = true; }", "cfg";
}

#[test]
fn a_circuit_inside_a_macro_is_checked() {
    let source = format!("circuit! {{ {} }}", update("#[hdl_gen]", "for i in 0..=3 { self.y[i].next = true; }"));
    assert_refused(check_source("probe.rs", &source), "probe.rs:4", "drops the last pass");
}

#[test]
fn the_translated_probes_pass() {
    let sources = [
        include_str!("../translated/control.rs"),
        include_str!("../translated/pipelines.rs"),
        include_str!("../translated/state.rs"),
        include_str!("../translated/types.rs"),
        include_str!("../translated/widths.rs"),
    ];
    sources.into_iter().for_each(|source| assert_eq!(check_source("probe.rs", source), Ok(())));
}
