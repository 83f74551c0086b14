//! Carries blocks' doc comments to their Verilog.
//!
//! A build script collects those of its crate into one text, and [`crate::named_block!`] includes that. It has a
//! record for each block, whose items are its path, its generic parameters, its doc comment, and then each documented
//! field's name and doc comment.

use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, GenericParam, ItemMod, ItemStruct, Lit};

const RECORD_END: char = '\x1e';
const ITEM_END: &str = "\x1f";

/// The records of the blocks in a file. `module` is its path in the crate.
pub(crate) fn collect(module: Vec<String>, file: &syn::File) -> String {
    let mut collector = Collector { module, records: String::new() };
    collector.visit_file(file);
    collector.records
}

/// The record of a type, named as `std::any::type_name` does; empty if there is none.
pub(crate) fn find<'a>(records: &'a str, type_name: &str) -> &'a str {
    fn own_name(path: &str) -> Option<&str> {
        path.rsplit("::").next()
    }
    let full_path = type_name.split('<').next().unwrap_or_default();
    let path = full_path.split_once("::").map_or(full_path, |(_crate, path)| path);
    let records = records.split(RECORD_END).filter_map(|record| Some((record.split_once(ITEM_END)?.0, record)));
    let namesakes: Vec<_> = records.filter(|record| own_name(record.0) == own_name(path)).collect();
    match namesakes[..] {
        // A file's place does not always give its module's path.
        [(_, only)] => only,
        _ => namesakes.iter().find(|record| record.0 == path).map_or("", |record| record.1),
    }
}

/// A block's doc comments, in Markdown.
pub(crate) struct DataSheet<'a> {
    pub about: &'a str,
    parameters: &'a str,
    fields: Vec<&'a str>,
}

impl<'a> DataSheet<'a> {
    pub fn read(record: &'a str) -> Self {
        let mut items = record.split(ITEM_END).skip(1);
        let (parameters, about) = (items.next().unwrap_or_default(), items.next().unwrap_or_default());
        Self { about, parameters, fields: items.collect() }
    }

    /// Empty if the field has none.
    pub fn field(&self, name: &str) -> &'a str {
        self.fields.chunks_exact(2).find(|field| field[0] == name).map_or("", |field| field[1])
    }

    /// `T = Term` and `N = 3`, for `Delay<Term, 3>`.
    pub fn arguments(&self, rust_type: &str) -> Vec<String> {
        let list = rust_type.split_once('<').and_then(|(_, list)| list.strip_suffix('>')).unwrap_or_default();
        let mut depth = 0;
        let arguments = list.split_terminator(|letter: char| {
            depth += i32::from(letter == '<') - i32::from(letter == '>');
            letter == ',' && depth == 0
        });
        self.parameters
            .split_whitespace()
            .zip(arguments)
            .map(|(name, value)| format!("{name} = {}", value.trim()))
            .collect()
    }
}

struct Collector {
    module: Vec<String>,
    records: String,
}

impl Visit<'_> for Collector {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.module.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.module.pop();
    }

    fn visit_item_struct(&mut self, block: &ItemStruct) {
        let derives_block = |attribute: &Attribute| {
            attribute.meta.require_list().is_ok_and(|list| list.tokens.to_string().contains("LogicBlock"))
        };
        if !block.attrs.iter().any(derives_block) {
            return;
        }
        let parameters = block.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(parameter.ident.to_string()),
            GenericParam::Const(parameter) => Some(parameter.ident.to_string()),
            GenericParam::Lifetime(_) => None,
        });
        let path = [&self.module[..], &[block.ident.to_string()]].concat().join("::");
        let mut items = vec![path, parameters.collect::<Vec<_>>().join(" "), doc_comment(&block.attrs)];
        for field in &block.fields {
            let about = doc_comment(&field.attrs);
            if let Some(name) = field.ident.as_ref().filter(|_| !about.is_empty()) {
                items.extend([name.to_string(), about]);
            }
        }
        self.records += &items.join(ITEM_END);
        self.records.push(RECORD_END);
    }

    // Functions are most of a file, and hold no blocks.
    fn visit_block(&mut self, _: &syn::Block) {}
}

fn doc_comment(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| {
        let pair = attribute.meta.require_name_value().ok().filter(|pair| pair.path.is_ident("doc"))?;
        let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = &pair.value else { return None };
        let text = text.value().replace(|letter: char| letter.is_control() && letter != '\n', " ");
        Some(text.strip_prefix(' ').unwrap_or(&text).to_owned())
    };
    attributes.iter().filter_map(line).collect::<Vec<_>>().join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "
        /// Outer.
        #[derive(LogicBlock)] struct Lane<T, const N: usize> { #[doc = \" In\\x1e.\"] a: T, b: T }
        mod inner { /** Inner. */ #[derive(Default, LogicBlock)] struct Lane {} }
        /// No block.
        struct Plain {}";

    #[test]
    fn a_block_finds_its_own_sheet_among_its_namesakes() {
        let records = collect(vec!["pu".into()], &syn::parse_file(SOURCE).unwrap());
        let sheet = |name| DataSheet::read(find(&records, name));
        let outer = sheet("mine::pu::Lane<other::Pair<u8, u8>, 3>");
        assert_eq!([outer.about, outer.field("a"), outer.field("b")], ["Outer.", "In .", ""]);
        assert_eq!(outer.arguments("Lane<Pair<u8, u8>, 3>"), ["T = Pair<u8, u8>", "N = 3"]);
        let others = ["mine::pu::inner::Lane", "mine::Lane", "mine::pu::Plain"].map(|name| sheet(name).about);
        assert_eq!(others, ["Inner.", "", ""]);
    }
}
