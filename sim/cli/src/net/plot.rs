//! The latency-load plot.

use anyhow::Result;
use nearbank_testbenches::net::NetReport;
use plotters::prelude::*;

const PIXELS: (u32, u32) = (800, 500);
const MEAN: RGBColor = RGBColor(0, 90, 170);
const TAIL: RGBColor = RGBColor(120, 175, 220);
const LIMIT: RGBColor = RGBColor(90, 90, 90);
const SATURATED: RGBColor = RGBColor(200, 60, 30);

/// An SVG of one or more reports, in order of load. Saturated loads are crosses along the top.
pub fn latency_against_load(title: &str, reports: &[NetReport]) -> Result<String> {
    let NetReport { bound, zero_load_latency, .. } = reports[0];
    let curve = |latency: fn(&NetReport) -> Option<f64>| -> Vec<_> {
        reports.iter().filter_map(|report| Some((report.offered, latency(report)?))).collect()
    };
    let (means, tails) = (curve(|report| report.latency), curve(|report| Some(report.latency_percentiles?.p99 as f64)));
    let right = 1.05 * reports.iter().map(|report| report.offered).fold(bound, f64::max);
    let top = 1.15 * tails.iter().chain(&means).map(|point| point.1).fold(2.0 * zero_load_latency, f64::max);

    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, PIXELS).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(60)
        .build_cartesian_2d(0.0..right, 0.0..top)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_desc("offered load, flits/node/cycle")
        .y_desc("latency, cycles")
        .y_label_formatter(&|cycles| format!("{cycles:.0}"))
        .draw()?;

    let corner = vec![(0.0, zero_load_latency), (bound, zero_load_latency), (bound, top)];
    for (name, points, colour, dot) in
        [("mean", means, MEAN, 3), ("99th percentile", tails, TAIL, 3), ("analytic bound", corner, LIMIT, 0)]
    {
        let line = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new(points, line.filled()).point_size(dot))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], line));
    }
    let saturated = reports.iter().filter(|report| report.saturated);
    chart
        .draw_series(saturated.map(|report| Cross::new((report.offered, 0.97 * top), 5, SATURATED.stroke_width(2))))?
        .label("saturated")
        .legend(|(x, y)| Cross::new((x + 10, y), 5, SATURATED.stroke_width(2)));
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .border_style(LIMIT)
        .draw()?;
    page.present()?;
    drop((chart, page));
    Ok(svg)
}
