//! Finds what `#[hdl_gen]` drops without a trace, which the lowering therefore cannot see.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Arm, Expr, ExprBinary, ExprMethodCall, ExprRange, ExprUnary, ImplItemFn, RangeLimits};

use crate::Error;

/// Checks the `#[hdl_gen]` functions in one Rust source file. `file` labels the error.
pub fn check_source(file: &str, source: &str) -> Result<(), Error> {
    let place = |line: usize| format!("{file}:{line}");
    let tree =
        syn::parse_file(source).map_err(|error| Error::new(place(error.span().start().line), error.to_string()))?;
    let mut checker = Checker::default();
    checker.visit_file(&tree);
    checker.first.map_or(Ok(()), |(line, problem)| Err(Error::new(place(line), problem)))
}

#[derive(Default)]
struct Checker {
    in_circuit: bool,
    first: Option<(usize, &'static str)>,
}

const LOST_INDEX: &str =
    "`.index()` leaves no trace in the circuit, so arithmetic on it would wrap; compute in `Bits` first";
const LOST_WIDTH: &str = "`.to_bits()` leaves no width in the circuit; use `bits::<N>()` or assign it to a Local";

impl Checker {
    fn refuse_if(&mut self, fault: bool, at: &impl Spanned, problem: &'static str) {
        if fault && self.in_circuit {
            self.first.get_or_insert((at.span().start().line, problem));
        }
    }
}

fn is_call_of(expression: &Expr, method: &str) -> bool {
    match expression {
        Expr::Paren(inner) => is_call_of(&inner.expr, method),
        Expr::MethodCall(call) => call.method == method,
        _ => false,
    }
}

impl<'ast> Visit<'ast> for Checker {
    fn visit_impl_item_fn(&mut self, function: &'ast ImplItemFn) {
        let generates =
            |attribute: &syn::Attribute| attribute.path().segments.iter().any(|part| part.ident == "hdl_gen");
        self.in_circuit = function.attrs.iter().any(generates);
        visit::visit_impl_item_fn(self, function);
        self.in_circuit = false;
    }

    fn visit_expr_range(&mut self, range: &'ast ExprRange) {
        let inclusive = matches!(range.limits, RangeLimits::Closed(_));
        self.refuse_if(inclusive, range, "rust-hdl drops the last pass of `a..=b`; write `a..(b + 1)`");
        visit::visit_expr_range(self, range);
    }

    fn visit_arm(&mut self, arm: &'ast Arm) {
        self.refuse_if(arm.guard.is_some(), arm, "rust-hdl drops match guards; put an `if` inside the arm");
        visit::visit_arm(self, arm);
    }

    fn visit_expr_binary(&mut self, binary: &'ast ExprBinary) {
        let sides = [&*binary.left, &*binary.right];
        self.refuse_if(sides.iter().any(|side| is_call_of(side, "index")), binary, LOST_INDEX);
        let converted = sides.iter().filter(|side| is_call_of(side, "to_bits")).count();
        let literal = sides.iter().filter(|side| matches!(side, Expr::Lit(_) | Expr::Path(_))).count();
        self.refuse_if(converted > 0 && converted + literal == 2, binary, LOST_WIDTH);
        visit::visit_expr_binary(self, binary);
    }

    fn visit_expr_unary(&mut self, unary: &'ast ExprUnary) {
        self.refuse_if(is_call_of(&unary.expr, "index"), unary, LOST_INDEX);
        visit::visit_expr_unary(self, unary);
    }

    fn visit_expr_method_call(&mut self, call: &'ast ExprMethodCall) {
        self.refuse_if(is_call_of(&call.receiver, "index"), call, LOST_INDEX);
        visit::visit_expr_method_call(self, call);
    }
}
