//! Runs the statements of `update` symbolically. Branches become multiplexers; loops unroll.

use rust_hdl_core::ast::{
    VerilogBlockOrConditional as Otherwise, VerilogCase, VerilogExpression as Expression, VerilogLink,
    VerilogStatement as Statement,
};

use super::expression::Value;
use super::module::{Access, Body};
use super::path::resolve;
use crate::Error;
use crate::design::graph::{Binary, NodeId};

impl Body {
    pub fn run_block(&mut self, statements: &[Statement]) -> Result<(), Error> {
        statements.iter().try_for_each(|statement| self.run(statement))
    }

    fn run(&mut self, statement: &Statement) -> Result<(), Error> {
        match statement {
            Statement::Assignment(target, value) => self.assign(target, None, value),
            Statement::SliceAssignment { base, width, offset, replacement } => {
                self.assign(base, Some((offset, *width)), replacement)
            }
            Statement::If(conditional) => {
                let test = self
                    .sized(&conditional.test, 1)
                    .map_err(|problem| self.in_condition(&conditional.test, problem))?;
                self.branch(
                    test,
                    |body| body.run_block(&conditional.then),
                    |body| match &conditional.otherwise {
                        Otherwise::Block(block) => body.run_block(block),
                        Otherwise::Conditional(next) => body.run(next),
                        Otherwise::None => Ok(()),
                    },
                )
            }
            Statement::Match(cases) => self.run_cases(&cases.test, &cases.cases),
            Statement::Loop(repeat) => (repeat.from.as_usize()..repeat.to.as_usize()).try_for_each(|value| {
                self.loops.push((repeat.index.clone(), value));
                self.run_block(&repeat.block)?;
                self.loops.pop();
                Ok(())
            }),
            Statement::Link(links) => links.iter().try_for_each(|link| self.run_link(link)),
            Statement::Macro(block) => self.run_block(block),
            Statement::Comment(_) => Ok(()),
        }
    }

    fn in_condition(&self, test: &Expression, problem: String) -> Error {
        self.error(super::expression::first_signal(test).unwrap_or("a condition"), problem)
    }

    /// Assigns a whole signal, or the field at an offset and of a width.
    fn assign(
        &mut self,
        target: &Expression,
        field: Option<(&Expression, usize)>,
        value: &Expression,
    ) -> Result<(), Error> {
        let Expression::Signal(path) = target else {
            return Err(self.in_condition(target, "cannot be assigned in this form".into()));
        };
        let attempt = |body: &mut Self| {
            let name = resolve(path, &body.loops)?;
            // rust-hdl leaves a nested field, `.next.a.b`, as text.
            let (name, field) = match (name.split_once("$next$"), field) {
                (Some((whole, nested)), _) => (whole, Some(body.field(whole, nested)?)),
                (None, Some((offset, width))) => {
                    let offset = body.evaluate(offset)?;
                    (&*name, Some((body.known(&offset).ok_or("a field's offset must be constant")?, width)))
                }
                (None, None) => (&*name, None),
            };
            let signal = *body.by_name.get(name).ok_or("is not a signal of this block or a port of its children")?;
            if body.signals[signal].access == Access::Read {
                return Err("is driven from elsewhere and cannot be assigned here".to_owned());
            }
            body.values[signal] = match field {
                None => body.sized(value, body.signals[signal].shape.width)?,
                Some((offset, width)) => {
                    let value = body.sized(value, width)?;
                    body.graph.replace(body.values[signal], offset, value)
                }
            };
            Ok(())
        };
        attempt(self).map_err(|problem| self.error(path.trim_end_matches("$next"), problem))
    }

    fn branch(
        &mut self,
        test: NodeId,
        then: impl FnOnce(&mut Self) -> Result<(), Error>,
        otherwise: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // As in Rust, the branch that a constant rules out may index out of range.
        match self.known(&Value::Sized(test)) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let before = self.values.clone();
        then(self)?;
        let taken = std::mem::replace(&mut self.values, before);
        otherwise(self)?;
        for (value, taken) in self.values.iter_mut().zip(taken) {
            *value = self.graph.mux(test, taken, *value);
        }
        Ok(())
    }

    fn run_cases(&mut self, test: &Expression, cases: &[VerilogCase]) -> Result<(), Error> {
        let Some((case, rest)) = cases.split_first() else { return Ok(()) };
        let matches = |body: &mut Self| {
            let (test, label) = (body.evaluate(test)?, body.label(&case.condition)?);
            let (test, label) = body.same_width(test, label)?;
            Ok(body.graph.binary(Binary::Eq, test, label))
        };
        // A Rust match is exhaustive, so its last arm needs no test.
        if case.condition == "default" || rest.is_empty() {
            return self.run_block(&case.block);
        }
        let matches = matches(self).map_err(|problem| self.in_condition(test, problem))?;
        self.branch(matches, |body| body.run_block(&case.block), |body| body.run_cases(test, rest))
    }

    fn run_link(&mut self, link: &VerilogLink) -> Result<(), Error> {
        let (details, to, from) = match link {
            VerilogLink::Forward(details) => (details, &details.other_name, &details.owner_name),
            VerilogLink::Backward(details) => (details, &details.owner_name, &details.other_name),
            VerilogLink::Bidirectional(details) => return Err(self.error(&details.owner_name, "is tristate")),
        };
        let end = |owner: &str| Expression::Signal(format!("{owner}{}", details.my_name.replace('.', "$")));
        self.assign(&end(to), None, &end(from))
    }
}
