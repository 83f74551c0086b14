//! A design as its parts, which are the blocks that lie directly in wiring, and the wires between them.

use std::collections::BTreeSet;

use super::flatten::Flattener;
use super::graph::Op;
use super::{Design, Driver};
use crate::Error;

/// One port of a type of part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Terminal<'a> {
    /// Its module.
    pub module: &'a str,
    /// Its name there.
    pub port: &'a str,
}

impl Design {
    /// The modules that lie directly in wiring, or else the top, each with how many the design has of it.
    pub fn parts(&self) -> Vec<(&str, usize)> {
        let mut counts = vec![0; self.modules.len()];
        counts[self.top_index()] = 1;
        for (index, module) in self.modules.iter().enumerate().rev().filter(|(_, module)| module.style.is_none()) {
            let count = std::mem::take(&mut counts[index]);
            module.instances.iter().for_each(|instance| counts[instance.module] += count);
        }
        let named = self.modules.iter().map(|module| module.name.as_str()).zip(counts);
        named.filter(|&(_, count)| count > 0).collect()
    }

    /// Each input of the [parts](Self::parts) after what drives it in some instance: an output of a part, or
    /// `None` for an input of the design. An input that is always constant is left out.
    pub fn wires(&self) -> Result<BTreeSet<(Option<Terminal<'_>>, Terminal<'_>)>, Error> {
        let mut flat = Flattener::new(self, self.top_index(), &|module| module.style.is_some());
        let mut wires = BTreeSet::new();
        for scope in 0..flat.scopes.len() {
            let (module, is_part) = (flat.scopes[scope].module, flat.scopes[scope].opaque);
            for (index, net) in module.nets.iter().enumerate().filter(|(_, net)| is_part && net.driver == Driver::Input)
            {
                let mut pending = flat.net_words(scope, index)?;
                while let Some(id) = pending.pop() {
                    pending.extend(flat.graph[id].op.operands());
                    let Op::Leaf(word) = flat.graph[id].op else { continue };
                    let leaf = flat.leaves[flat.leaves.partition_point(|leaf| leaf.first_word <= word) - 1];
                    let (owner, source) = (flat.scopes[leaf.scope].module, flat.declaration(leaf));
                    let from =
                        (source.driver != Driver::Input).then(|| Terminal { module: &owner.name, port: &source.name });
                    wires.insert((from, Terminal { module: &module.name, port: &net.name }));
                }
            }
        }
        Ok(wires)
    }
}
