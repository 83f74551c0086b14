//! A flag that cannot take effect is refused. Those of `net` are with its other tests.

use crate::Desk;

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn a_typed_flag_that_cannot_take_effect_is_refused() {
    let desk = Desk::new();
    for (command, reason) in [
        ("export pu --out v --channels 32", "--channels is for the block device"),
        ("export device --out v --memory hbm2", "--memory changes no circuit"),
        ("export device --out v --pcie", "--pcie is for nic, and for the block device with"),
        ("export pu --out v --pus 4", "--pus is for the blocks device and channel"),
        ("export channel --out v --buffer-ports 4", "--buffer-ports is for the block shared-buffer"),
        ("export shared-buffer --out v --buffer-ports 3", "--buffer-ports must be a power of two up to 32"),
        ("cosim riscv --cores 2", "--cores is for the block device"),
        ("export riscv-two-wide --out v --core-width 1", "--core-width is for the blocks device and riscv"),
        ("timing reducer --pnm-units 4", "--pnm-units is for the block device"),
        ("timing pu --resources ecp5 --mhz 300", "--mhz has no effect on --resources"),
        ("timing pu --resources ecp5 --seeds 2", "--seeds has no effect on --resources"),
        ("cosim pu --with icarus --quick", "--quick is for Verilator"),
        ("cosim pu --optimise", "--optimise is for a device"),
        ("tb --list --wave a.vcd", "--wave has no effect on --list"),
        ("prove --list --keep proofs", "--keep has no effect on --list"),
        ("generate --model tiny --wave-limit 1", "--wave-limit narrows a dump"),
    ] {
        desk.assert_refused(&words(command), reason);
    }
    assert!(desk.files(".").is_empty());
}

#[test]
fn a_config_file_may_hold_it_for_another_run() {
    let desk = Desk::new();
    desk.write("all.toml", "channels = 2\nseed = 3\nout = 'v'\nvectors = 0");
    assert_eq!(desk.json(&words("export reducer --config all.toml"))["top"], "reducer");
    assert_eq!(desk.json(&words("tb pu --list --config all.toml"))["benches"][0]["name"], "pu");
    desk.assert_refused(&words("export reducer --config all.toml --cores 1"), "--cores is for the block device");
}
