//! Dissolves a module's hierarchy into one graph whose operations fit a simulator word.

use crate::design::graph::{Binary, Graph, NodeId, Op, WORD_BITS};
use crate::design::{Driver, Module, Net};
use crate::{Design, Error};

/// One instance in the hierarchy.
pub(crate) struct Scope<'a> {
    pub module: &'a Module,
    pub module_index: usize,
    /// Instance names from the root down.
    pub path: Vec<&'a str>,
    /// Whether the instance is kept whole, its outputs being leaves.
    pub opaque: bool,
    /// The parent scope, and this instance's index in it.
    parent: Option<(usize, usize)>,
    children: Vec<usize>,
    nodes: Vec<Option<NodeId>>,
    nets: Vec<Visit>,
}

#[derive(Clone, Copy)]
enum Visit {
    Never,
    Open,
    Done(NodeId),
}

/// A net that logic starts from: a root input, a register, a memory, or an opaque block's output.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub scope: usize,
    pub net: usize,
    /// The `Op::Leaf` number of its lowest word; the others follow.
    pub first_word: usize,
}

/// Builds only what is asked for, so logic that reaches no output is left out.
pub(crate) struct Flattener<'a> {
    pub graph: Graph,
    /// The root is first; parents come before their children.
    pub scopes: Vec<Scope<'a>>,
    pub leaves: Vec<Leaf>,
    pub leaf_words: usize,
}

impl<'a> Flattener<'a> {
    pub fn new(design: &'a Design, root: usize, opaque: &dyn Fn(&Module) -> bool) -> Self {
        let mut flattener = Self { graph: Graph::default(), scopes: vec![], leaves: vec![], leaf_words: 0 };
        flattener.open(design, root, vec![], None, opaque);
        flattener
    }

    fn open(
        &mut self,
        design: &'a Design,
        module_index: usize,
        path: Vec<&'a str>,
        parent: Option<(usize, usize)>,
        is_opaque: &dyn Fn(&Module) -> bool,
    ) -> usize {
        let (module, scope) = (&design.modules[module_index], self.scopes.len());
        let opaque = is_opaque(module);
        let nodes = vec![None; if opaque { 0 } else { module.graph.nodes().len() }];
        let nets = vec![Visit::Never; module.nets.len()];
        self.scopes.push(Scope {
            module,
            module_index,
            path: path.clone(),
            opaque,
            parent,
            children: vec![],
            nodes,
            nets,
        });
        for (index, instance) in module.instances.iter().enumerate().filter(|_| !opaque) {
            let path = [&path[..], &[instance.name.as_str()]].concat();
            let child = self.open(design, instance.module, path, Some((scope, index)), is_opaque);
            self.scopes[scope].children.push(child);
        }
        scope
    }

    pub fn declaration(&self, leaf: Leaf) -> &'a Net {
        &self.scopes[leaf.scope].module.nets[leaf.net]
    }

    /// A net's value as words, least significant first.
    pub fn net_words(&mut self, scope: usize, net: usize) -> Result<Vec<NodeId>, Error> {
        let value = self.net(scope, net)?;
        Ok(self.graph.words(value))
    }

    /// The value of a node of a scope's module, as words.
    pub fn node_words(&mut self, scope: usize, node: NodeId) -> Result<Vec<NodeId>, Error> {
        let value = self.node(scope, node)?;
        Ok(self.graph.words(value))
    }

    fn net(&mut self, scope: usize, net: usize) -> Result<NodeId, Error> {
        let Scope { module, opaque, parent, .. } = self.scopes[scope];
        match std::mem::replace(&mut self.scopes[scope].nets[net], Visit::Open) {
            Visit::Never => {}
            Visit::Open => {
                return Err(Error::at_signal(&module.rust_type, &module.nets[net].name, "is in a combinational loop"));
            }
            Visit::Done(value) => {
                self.scopes[scope].nets[net] = Visit::Done(value);
                return Ok(value);
            }
        }
        let value = match (&module.nets[net].driver, parent) {
            (Driver::Input, Some((parent, instance))) => {
                let inputs = &self.scopes[parent].module.instances[instance].inputs;
                self.node(parent, inputs.iter().find(|input| input.0 == net).expect("every input is connected").1)?
            }
            (&(Driver::Output(node) | Driver::Wire(node)), _) if !opaque => self.node(scope, node)?,
            (&Driver::Instance { instance, port }, _) => self.net(self.scopes[scope].children[instance], port)?,
            _ => self.leaf(scope, net, module.nets[net].shape.width),
        };
        self.scopes[scope].nets[net] = Visit::Done(value);
        Ok(value)
    }

    fn leaf(&mut self, scope: usize, net: usize, width: usize) -> NodeId {
        self.leaves.push(Leaf { scope, net, first_word: self.leaf_words });
        let mut words = vec![];
        for low in (0..width).step_by(WORD_BITS) {
            words.push(self.graph.add(Op::Leaf(self.leaf_words), WORD_BITS.min(width - low)));
            self.leaf_words += 1;
        }
        self.graph.concat(words)
    }

    fn node(&mut self, scope: usize, id: NodeId) -> Result<NodeId, Error> {
        if let Some(value) = self.scopes[scope].nodes[id.0] {
            return Ok(value);
        }
        let node = &self.scopes[scope].module.graph[id];
        let operands =
            node.op.operands().into_iter().map(|operand| self.node(scope, operand)).collect::<Result<Vec<_>, _>>()?;
        let value = match &node.op {
            Op::Leaf(net) => self.net(scope, *net)?,
            op => rebuild(&mut self.graph, op, node.width, &operands),
        };
        self.scopes[scope].nodes[id.0] = Some(value);
        Ok(value)
    }
}

/// Applies `op` to new operands, word by word where they are wide.
pub(crate) fn rebuild(graph: &mut Graph, op: &Op, width: usize, operands: &[NodeId]) -> NodeId {
    let word_by_word = |graph: &mut Graph, a, b, apply: &dyn Fn(&mut Graph, NodeId, NodeId) -> NodeId| {
        let pairs = graph.words(a).into_iter().zip(graph.words(b));
        pairs.map(|(a, b)| apply(graph, a, b)).collect::<Vec<_>>()
    };
    let fold = |graph: &mut Graph, op, bits: Vec<NodeId>| {
        bits.into_iter().reduce(|a, b| graph.binary(op, a, b)).expect("a word")
    };
    let words = match (op, operands) {
        (Op::Const(value), _) => return graph.constant(value.clone(), width),
        (Op::Slice { offset, .. }, &[of]) => return graph.slice(of, *offset, width),
        (Op::Table { entries, .. }, &[index]) => return graph.table(index, entries.clone(), width),
        (Op::Concat(_), parts) => parts.to_vec(),
        (Op::Not(_), &[a]) => word_by_word(graph, a, a, &|graph, a, _| graph.not(a)),
        (Op::Mux { .. }, &[select, a, b]) => word_by_word(graph, a, b, &|graph, a, b| graph.mux(select, a, b)),
        (Op::Parity(_), &[a]) => {
            let parities = word_by_word(graph, a, a, &|graph, a, _| graph.parity(a));
            return fold(graph, Binary::Xor, parities);
        }
        (&Op::Binary(op, ..), &[a, b]) => {
            let words = word_by_word(graph, a, b, &|graph, a, b| graph.binary(op, a, b));
            if op == Binary::Eq {
                return fold(graph, Binary::And, words);
            }
            words
        }
        _ => unreachable!("{op:?} has no operands to rebuild"),
    };
    graph.concat(words)
}
