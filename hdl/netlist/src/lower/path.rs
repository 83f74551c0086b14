//! Resolves signal paths such as `lanes[2*i+1]$sum$next`, which rust-hdl keeps as text.

use std::cell::RefCell;
use std::collections::HashMap;

use syn::{BinOp, Expr, Lit};

/// The loop variables in scope, innermost last.
pub(super) type Loops = [(String, usize)];

pub(super) fn loop_value(loops: &Loops, name: &str) -> Option<usize> {
    loops.iter().rev().find(|(variable, _)| variable == name).map(|&(_, value)| value)
}

/// The path with its indices evaluated, as `Probe` spells it: `lanes$3$sum`.
pub(super) fn resolve(path: &str, loops: &Loops) -> Result<String, String> {
    // The macro removes spaces but not the line breaks of a long path.
    let path: String = path.split_whitespace().collect();
    let mut rest = path.strip_prefix("self$").unwrap_or(&path).trim_end_matches("$next");
    let mut resolved = String::new();
    while let Some((before, after)) = rest.split_once('[') {
        let (index, after) = after.split_once(']').unwrap_or((after, ""));
        let value = loop_value(loops, index).or_else(|| index_value(index, loops)).ok_or_else(|| {
            format!(
                "the index `{index}` is not made of literals and loop variables; to index by a signal, loop and compare"
            )
        })?;
        resolved += &format!("{before}${value}");
        rest = after;
    }
    Ok(resolved + rest)
}

/// Parses each text once: the wiring of a large torus evaluates a few of them very often.
fn index_value(index: &str, loops: &Loops) -> Option<usize> {
    thread_local!(static PARSED: RefCell<HashMap<String, Option<Expr>>> = RefCell::default());
    PARSED.with_borrow_mut(|parsed| {
        evaluate(parsed.entry(index.to_owned()).or_insert_with(|| syn::parse_str(index).ok()).as_ref()?, loops)
    })
}

fn evaluate(expression: &Expr, loops: &Loops) -> Option<usize> {
    match expression {
        Expr::Paren(inner) => evaluate(&inner.expr, loops),
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Path(name) => loops.iter().rev().find(|(variable, _)| name.path.is_ident(variable)).map(|known| known.1),
        Expr::Binary(binary) => {
            let (a, b) = (evaluate(&binary.left, loops)?, evaluate(&binary.right, loops)?);
            match binary.op {
                BinOp::Add(_) => a.checked_add(b),
                BinOp::Sub(_) => a.checked_sub(b),
                BinOp::Mul(_) => a.checked_mul(b),
                BinOp::Div(_) => a.checked_div(b),
                BinOp::Rem(_) => a.checked_rem(b),
                BinOp::Shl(_) => a.checked_shl(b.try_into().ok()?),
                BinOp::Shr(_) => a.checked_shr(b.try_into().ok()?),
                BinOp::BitAnd(_) => Some(a & b),
                BinOp::BitOr(_) => Some(a | b),
                BinOp::BitXor(_) => Some(a ^ b),
                _ => None,
            }
        }
        _ => None,
    }
}
