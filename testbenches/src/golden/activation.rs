//! The activation functions in float64.

use std::f64::consts::{FRAC_2_PI, TAU};

use nearbank_driver::activation::Activation;

/// By the series `1/2 + density(x) (x + x^3/3 + x^5/(3 5) + ...)`. Beyond nine it is 0 or 1 to the last place.
fn normal_distribution(x: f64) -> f64 {
    if x.abs() > 9.0 {
        return f64::from(x > 0.0);
    }
    let terms = (1..200).scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 1))));
    0.5 + (-x * x / 2.0).exp() / TAU.sqrt() * terms.sum::<f64>()
}

pub fn exact(function: Activation, x: f64) -> f64 {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    match function {
        Activation::Sigmoid => sigmoid(x),
        _ if x == f64::NEG_INFINITY => 0.0,
        Activation::Silu => x * sigmoid(x),
        Activation::Gelu => 0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
        Activation::ExactGelu => x * normal_distribution(x),
        Activation::Relu => {
            if x < 0.0 {
                0.0
            } else {
                x
            }
        }
        other => unimplemented!("{other:?} has no golden model"),
    }
}
