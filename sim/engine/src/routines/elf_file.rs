//! Routines from a linked RISC-V program.

use anyhow::{Context, Result, anyhow, ensure};
use elf::endian::LittleEndian;
use elf::file::Class;
use elf::{ElfBytes, abi};
use nearbank_circuits::riscv::LOCAL_BYTES;

use super::Routines;

/// The header's flags for compressed instructions, a floating-point ABI and RV32E.
const OTHER_ISA_FLAGS: u32 = 0xf;

impl Routines {
    /// Adds the segments of an RV32IM executable, and names its global code symbols.
    pub fn add_elf(&mut self, bytes: &[u8]) -> Result<()> {
        let broken = |error: elf::ParseError| anyhow!("not a sound little-endian ELF file ({error})");
        let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).map_err(broken)?;
        let header = file.ehdr;
        ensure!(
            header.e_machine == abi::EM_RISCV && header.class == Class::ELF32 && header.e_flags & OTHER_ISA_FLAGS == 0,
            "not an RV32IM program; compile it with -march=rv32im -mabi=ilp32"
        );
        ensure!(header.e_type == abi::ET_EXEC, "not an executable; link it");

        let mut extended = self.clone();
        for segment in file.segments().iter().flat_map(|table| table.iter()) {
            if segment.p_type == abi::PT_LOAD && segment.p_memsz > 0 {
                Self::check_room(segment.p_vaddr, segment.p_memsz).context("link it with examples/routines.ld")?;
                let mut contents = file.segment_data(&segment).map_err(broken)?.to_vec();
                contents.resize(segment.p_memsz as usize, 0);
                extended.write(segment.p_vaddr as u32, &contents);
            }
        }

        let (sections, symbols) = (file.section_headers(), file.symbol_table().map_err(broken)?);
        let is_code = |section: u16| {
            let header = sections.and_then(|table| table.get(section.into()).ok());
            header.is_some_and(|header| header.sh_flags & u64::from(abi::SHF_EXECINSTR) != 0)
        };
        for (table, names) in symbols.iter() {
            for symbol in table.iter().filter(|symbol| symbol.st_bind() != abi::STB_LOCAL) {
                let name = names.get(symbol.st_name as usize).map_err(broken)?;
                ensure!(name != "__global_pointer$", "a call does not set `gp`; link it with examples/routines.ld");
                if is_code(symbol.st_shndx) && symbol.st_value < u64::from(LOCAL_BYTES) {
                    ensure!(
                        extended.symbols.iter().all(|known| known.0 != name),
                        "there is a routine {name:?} already"
                    );
                    extended.symbols.push((name.to_owned(), symbol.st_value as u32));
                }
            }
        }
        *self = extended;
        Ok(())
    }
}
