//! From a rust-hdl block to a [`Design`].

mod expression;
mod module;
mod names;
mod path;
mod primitive;
mod scope;
mod statement;

use rust_hdl_core::prelude::*;

use crate::design::Module;
use crate::{Design, Error};

pub(crate) use names::Names;
pub use scope::name_tag;

/// Lowers a circuit. It need not be connected, and its present state is ignored.
pub fn lower(circuit: &dyn Block) -> Result<Design, Error> {
    let mut library = Library::default();
    library.add(&scope::Scope::of(circuit))?;
    Ok(Design { modules: library.modules })
}

/// The modules so far. Blocks that lower to the same logic share one.
#[derive(Default)]
struct Library {
    modules: Vec<Module>,
    names: Names,
}

impl Library {
    fn add(&mut self, scope: &scope::Scope) -> Result<usize, Error> {
        let mut module = module::lower_module(scope, self)?;
        for (index, known) in self.modules.iter().enumerate() {
            module.name.clone_from(&known.name);
            if module == *known {
                return Ok(index);
            }
        }
        module.name = self.names.claim(&names::snake_case(&module.rust_type));
        self.modules.push(module);
        Ok(self.modules.len() - 1)
    }
}
