//! Recognises rust-hdl's register, RAM and ROM, whose bodies are opaque Verilog text.

use num_traits::{ToPrimitive, Zero};
use rust_hdl_core::prelude::*;

use super::scope::{AtomInfo, Scope, parse_literal};
use crate::design::graph::WORD_BITS;

const MAX_ROM_ADDRESS_BITS: usize = 12;
const MAX_RAM_ADDRESS_BITS: usize = 24;

pub(super) enum Primitive {
    Register,
    Ram,
    Rom(Vec<u32>),
}

/// `None` for a block written with `#[hdl_gen]`.
pub(super) fn recognise(scope: &Scope) -> Result<Option<Primitive>, String> {
    let unknown = || "holds Verilog text that cannot be simulated; the primitives are DFF, RAM and ROM".to_owned();
    let text = match &scope.body {
        Verilog::Combinatorial(_) => return Ok(None),
        Verilog::Empty => return Err("has no `#[hdl_gen]` on its `update`".into()),
        Verilog::Custom(text) => text.split_whitespace().collect::<String>(),
        Verilog::Blackbox(_) | Verilog::Wrapper(_) => return Err(unknown()),
    };
    let ports: Vec<_> = scope.atoms.iter().map(|atom| atom.name.as_str()).collect();
    let primitive = match ports[..] {
        ["d", "q", "clock"] => register(&text),
        ["address", "data"] => rom(&text, scope.atoms[0].width, scope.atoms[1].width),
        ["read_address", "read_clock", "read_data", "write_address", "write_clock", "write_data", "write_enable"] => {
            ram(&text, scope.atoms[0].width, &scope.atoms[2])
        }
        _ => None,
    };
    primitive.ok_or_else(unknown)?.map(Some)
}

type Match = Option<Result<Primitive, String>>;

fn register(text: &str) -> Match {
    let start = text.strip_prefix("initialbeginq=")?.strip_suffix(";endalways@(posedgeclock)beginq<=d;end")?;
    Some(if parse_literal(start)?.1.is_zero() {
        Ok(Primitive::Register)
    } else {
        Err("is a register whose type's default is not zero; load it on reset or use DFFWithInit".into())
    })
}

fn ram(text: &str, address_bits: usize, read_data: &AtomInfo) -> Match {
    let declaration = text.strip_suffix(
        "always@(posedgeread_clock)beginread_data<=mem[read_address];end\
         always@(posedgewrite_clock)beginif(write_enable)beginmem[write_address]<=write_data;endend",
    )?;
    Some(if declaration.contains("initial") {
        Err("is a RAM with contents; lower an instance that has not been simulated, and use ROM for tables".into())
    } else if !read_data.value.as_ref()?.is_zero() {
        Err("is a RAM whose type's default is not zero; store a type whose default is".into())
    } else if address_bits > MAX_RAM_ADDRESS_BITS {
        Err(format!("is a RAM with over {MAX_RAM_ADDRESS_BITS} address bits; put it behind a port"))
    } else {
        Ok(Primitive::Ram)
    })
}

fn rom(text: &str, address_bits: usize, data_bits: usize) -> Match {
    let cases = text.strip_prefix("always@*case(address)")?.strip_suffix(";endcase")?;
    if address_bits > MAX_ROM_ADDRESS_BITS || data_bits > WORD_BITS {
        return Some(Err(format!("is a ROM over {MAX_ROM_ADDRESS_BITS} address or {WORD_BITS} data bits; split it")));
    }
    let number = |literal| parse_literal(literal)?.1.to_u32();
    let mut entries = vec![0; 1 << address_bits];
    // The default case is last, so it fills the table first.
    for case in cases.rsplit(';') {
        match case.split_once(":data=")? {
            ("default", data) => entries.fill(number(data)?),
            (address, data) => entries[number(address)? as usize] = number(data)?,
        }
    }
    Some(Ok(Primitive::Rom(entries)))
}
