//! Charts of lines and dots, as SVG.

use std::ops::Range;

use plotters::prelude::*;

/// Okabe and Ito's colours, which readers with any colour vision can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(153, 153, 153),
];

/// How points are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    /// Joined in order.
    Line,
    /// Each alone.
    Dots,
}

/// Points that share a colour and a line of the legend.
#[derive(Clone, Debug)]
struct Series {
    /// What the legend calls them.
    name: String,
    /// How they are drawn.
    marks: Marks,
    /// As (x, y). Those that are not finite are left out.
    points: Vec<(f64, f64)>,
}

/// A chart whose axes span its points.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    title: String,
    axes: [String; 2],
    series: Vec<Series>,
}

impl Chart {
    /// An empty chart, with the names of its x and y axes.
    pub fn new(title: impl Into<String>, axes: [&str; 2]) -> Self {
        Self { title: title.into(), axes: axes.map(String::from), series: Vec::new() }
    }

    /// Adds a series.
    pub fn add(
        &mut self,
        name: impl Into<String>,
        marks: Marks,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        self.series.push(Series { name: name.into(), marks, points });
    }

    /// The chart as an SVG image.
    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, (720, 460))).expect("SVG is drawn in memory");
        svg
    }

    fn span(&self, coordinate: impl Fn(&(f64, f64)) -> f64) -> Range<f64> {
        let values = || self.series.iter().flat_map(|series| &series.points).map(&coordinate);
        let [low, high] = [f64::min, f64::max].map(|pick| values().reduce(pick).unwrap_or(0.0));
        let margin = if high > low { 0.03 * (high - low) } else { 0.5 * low.abs().max(1.0) };
        low - margin..high + margin
    }

    fn draw(&self, backend: SVGBackend) -> Result<(), Box<dyn std::error::Error>> {
        let page = backend.into_drawing_area();
        page.fill(&WHITE)?;
        let (plot, legend) = page.split_horizontally(520);
        let mut chart = ChartBuilder::on(&plot)
            .caption(&self.title, ("sans-serif", 20))
            .margin(12)
            .x_label_area_size(44)
            .y_label_area_size(60)
            .build_cartesian_2d(self.span(|it| it.0), self.span(|it| it.1))?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(&self.axes[0]).y_desc(&self.axes[1]).label_style(("sans-serif", 15));
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).draw()?;

        for ((series, colour), y) in
            self.series.iter().zip(COLOURS.iter().cycle()).zip((52..).step_by(22))
        {
            let points = series.points.iter().copied();
            match series.marks {
                Marks::Line => {
                    chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?
                }
                Marks::Dots => chart
                    .draw_series(points.map(|it| Circle::new(it, 3, colour.mix(0.65).filled())))?,
            };
            legend.draw(&Circle::new((8, y), 5, colour.filled()))?;
            legend.draw(&Text::new(series.name.clone(), (20, y - 5), ("sans-serif", 15)))?;
        }
        Ok(page.present()?)
    }
}
