//! Compiles the blocks of these designs.

use nearbank_netlist::build::{also_whole, write_kernels};
use nearbank_netlist::{Design, lower_new};
use nearbank_torus::{DeepOptions, RouterBuild, Routing, SerialLink, Shape, TorusConfig};

fn main() -> std::io::Result<()> {
    let designs = || {
        let mut cabled = TorusConfig::new(Shape::new([1; 3]).expect("one node is allowed"), Routing::Deterministic);
        cabled.link_delay = 1;
        let routers =
            |is_axis| Routing::ALL.iter().map(move |&routing| RouterBuild::standard(routing, is_axis).design());
        let (mut deep, mut options) = (cabled, DeepOptions::new(8));
        (options.tables, options.reduction) = (true, true);
        (deep.router, deep.deep) = (deep.router.deepest(), Some(options));
        let mut serial = deep;
        options.serial = true;
        serial.deep = Some(options);
        let whole = routers(false).chain([lower_new(SerialLink::default)]).map(|design| design.map(Design::whole));
        also_whole(routers(true))
            .into_iter()
            .chain([cabled.design(), deep.design(), serial.design()])
            .chain(whole)
            .collect()
    };
    write_kernels(designs, |block| Some(block.style))
}
