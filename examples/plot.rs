//! Draws the benchmark's speed-ups against size, as SVG, with a line for each case against its fastest peer.
//!
//! ```sh
//! cargo bench --bench peers -- --json cg/solid/cuda > results.jsonl
//! cargo run --example plot -- "The solver on an H100" solver.svg < results.jsonl
//! ```

use std::{collections::BTreeMap, error::Error, io, path::PathBuf};

use clap::Parser;
use plotters::prelude::*;
use serde_json::Value;

#[derive(Parser)]
struct Arguments {
    title: String,
    /// The file to write
    svg: PathBuf,
}

/// For each case and size, the least speed-up.
type Lines = BTreeMap<String, BTreeMap<u64, f64>>;

/// These stay apart for readers who are colour-blind.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

fn main() -> Result<(), Box<dyn Error>> {
    let Arguments { title, svg } = Arguments::parse();
    let lines = read(&io::read_to_string(io::stdin())?)?;
    let points = || lines.values().flatten().map(|(&n, &ratio)| (n as f64, ratio));
    let (least, most, top) = points()
        .map(|(n, ratio)| (n, n, ratio))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2.max(b.2)))
        .ok_or("there are no results on standard input")?;
    let (left, right) = (least / 1.5, most * 1.5);

    let page = SVGBackend::new(&svg, (640, 380)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(title, ("sans-serif", 20))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(48)
        .build_cartesian_2d((left..right).log_scale(), 0.0..1.1 * top.max(1.0))?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|n| format!("{n:e}"))
        .x_desc("size")
        .y_desc("the peer's time over ours")
        .draw()?;
    chart.draw_series(LineSeries::new([(left, 1.0), (right, 1.0)], BLACK))?;
    for ((case, line), colour) in lines.iter().zip(COLOURS.iter().cycle()) {
        let style = colour.filled().stroke_width(2);
        let line = line.iter().map(|(&n, &ratio)| (n as f64, ratio));
        let drawn = chart.draw_series(LineSeries::new(line, style).point_size(3))?;
        drawn.label(case).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    Ok(page.present()?)
}

fn read(text: &str) -> Result<Lines, Box<dyn Error>> {
    let mut lines = Lines::new();
    for row in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let row = row?;
        let fields = || {
            let ratio = row["peer_us"].as_f64()? / row["ours_us"].as_f64()?;
            Some((row["case"].as_str()?, row["n"].as_u64()?, ratio))
        };
        let (case, n, ratio) = fields().ok_or_else(|| format!("{row} is not a result"))?;
        let least = lines.entry(case.into()).or_default().entry(n).or_insert(ratio);
        *least = least.min(ratio);
    }
    Ok(lines)
}
