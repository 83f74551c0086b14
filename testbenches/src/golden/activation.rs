//! The activation functions in float64.

use std::f64::consts::FRAC_2_PI;

use nearbank_driver::activation::Activation;

pub fn exact(function: Activation, x: f64) -> f64 {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    match function {
        Activation::Sigmoid => sigmoid(x),
        _ if x == f64::NEG_INFINITY => 0.0,
        Activation::Silu => x * sigmoid(x),
        Activation::Gelu => 0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
        other => unimplemented!("{other:?} has no golden model"),
    }
}
