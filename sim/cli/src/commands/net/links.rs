//! Every link's use, as a table or as a picture.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use nearbank_circuits::torus::Shape;
use nearbank_net::{LINK_NAMES, LinkUse};
use plotters::prelude::*;

use crate::output::chart::GREY;

/// In pixels: between two nodes, round the layers, and above them.
const PITCH: i32 = 44;
const MARGIN: i32 = 24;
const HEADING: i32 = 96;
const LEAST_WIDTH: i32 = 760;
/// Each link's stroke, from its node's centre. Traffic keeps to the right, and z runs diagonally.
const STROKES: [[(i32, i32); 2]; 6] = [
    [(5, 3), (PITCH - 5, 3)],
    [(-5, -3), (5 - PITCH, -3)],
    [(3, -5), (3, 5 - PITCH)],
    [(-3, 5), (-3, PITCH - 5)],
    [(7, -7), (17, -17)],
    [(-7, 7), (-17, 17)],
];
/// From idle to full.
const SHADES: [RGBColor; 3] = [RGBColor(232, 236, 240), RGBColor(70, 160, 210), RGBColor(10, 25, 90)];
const FAILED: RGBColor = RGBColor(220, 40, 30);

/// The links of a run that work. Their use is unknown unless the run `is_steady`.
pub struct Links<'a> {
    pub title: String,
    pub shape: Shape,
    pub links: &'a [LinkUse],
    pub is_steady: bool,
}

fn shade(busy: f64) -> RGBColor {
    let place = 2.0 * busy.clamp(0.0, 1.0);
    let (low, high, share) =
        if place < 1.0 { (SHADES[0], SHADES[1], place) } else { (SHADES[1], SHADES[2], place - 1.0) };
    let mix = |low: u8, high: u8| (f64::from(low) * (1.0 - share) + f64::from(high) * share).round() as u8;
    RGBColor(mix(low.0, high.0), mix(low.1, high.1), mix(low.2, high.2))
}

impl Links<'_> {
    /// A picture if the file's name ends in `.svg`, and otherwise CSV.
    pub fn write(&self, name: &Path, mut out: impl Write) -> Result<()> {
        if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
            out.write_all(self.picture()?.as_bytes())?;
            return Ok(out.flush()?);
        }
        let mut table = csv::Writer::from_writer(out);
        table.write_record(["x", "y", "z", "direction", "busy"])?;
        for link in self.links {
            table.serialize((link.node, link.direction, self.is_steady.then_some(link.busy)))?;
        }
        Ok(table.flush()?)
    }

    /// A grid for each layer along z, with x to the right and y upwards. The links that close a ring stick out.
    fn picture(&self) -> Result<String> {
        let [width, height, depth] = self.shape.sizes().map(|size| size as i32);
        let columns = (1..=depth).find(|columns| columns * columns >= 2 * depth).unwrap_or(depth);
        let layer = ((width + 1) * PITCH + MARGIN, (height + 1) * PITCH + MARGIN);
        let page = ((MARGIN + columns * layer.0).max(LEAST_WIDTH), HEADING + (depth + columns - 1) / columns * layer.1);
        let corner = |z: i32| (MARGIN + z % columns * layer.0, HEADING + z / columns * layer.1);
        let uses: HashMap<_, _> = self.links.iter().map(|link| ((link.node, link.direction), link.busy)).collect();

        let mut svg = String::new();
        let sheet = SVGBackend::with_string(&mut svg, (page.0 as u32, page.1 as u32)).into_drawing_area();
        let text = |words: String, place, size: u32| sheet.draw(&Text::new(words, place, ("sans-serif", size)));
        sheet.fill(&WHITE)?;
        text(self.title.clone(), (MARGIN, 12), 20)?;
        for tenth in 0..=10 {
            let left = MARGIN + 20 * tenth;
            sheet.draw(&Rectangle::new([(left, 44), (left + 20, 58)], shade(f64::from(tenth) / 10.0).filled()))?;
        }
        let scale = if self.is_steady { "0 to 100% busy" } else { "no steady state, so none is shaded" };
        text(format!("{scale}; red has failed"), (MARGIN + 232, 44), 15)?;
        text("x runs right, y up and z diagonally; traffic keeps to the right".into(), (MARGIN, 66), 15)?;
        (0..depth).try_for_each(|z| text(format!("z = {z}"), corner(z), 15))?;

        for node in (0..self.shape.nodes()).map(|node| self.shape.coordinates(node)) {
            let ([x, y, _], (left, top)) = (node.map(|coordinate| coordinate as i32), corner(node[2] as i32));
            let centre = (left + (x + 1) * PITCH, top + (height - y) * PITCH);
            for link in (0..LINK_NAMES.len()).filter(|link| self.shape.sizes()[link / 2] > 1) {
                let busy = uses.get(&(node, LINK_NAMES[link]));
                let colour = busy.map_or(FAILED, |&busy| shade(if self.is_steady { busy } else { 0.0 }));
                let ends = STROKES[link].map(|(right, down)| (centre.0 + right, centre.1 + down));
                sheet.draw(&PathElement::new(ends, colour.stroke_width(4)))?;
            }
            sheet.draw(&Circle::new(centre, 4, GREY.filled()))?;
        }
        sheet.present()?;
        drop(sheet);
        Ok(svg)
    }
}
