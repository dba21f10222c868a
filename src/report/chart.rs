//! Charts of lines and dots, as SVG.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

/// Okabe and Ito's colours, which readers with any colour vision can tell apart.
const COLOURS: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"];
const LEFT: f64 = 68.0;
/// About the width of a letter of the legend.
const LETTER: f64 = 7.2;

/// How points are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Marks {
    /// Joined in order.
    Line,
    /// Joined in order, and filled.
    Area,
    /// Each alone.
    Dots,
}

/// Points that share a colour and an entry of the legend.
#[derive(Clone, Debug, Serialize)]
struct Series {
    name: String,
    marks: Marks,
    points: Vec<(f64, f64)>,
    /// The frame behind each dot, if a page shows them.
    frames: Vec<usize>,
    colour: &'static str,
    /// Where its entry of the legend starts.
    key: (f64, f64),
}

/// A chart whose axes span its points.
#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    axes: [String; 2],
    size: [f64; 2],
    series: Vec<Series>,
    /// An axis, and the value on it.
    threshold: Option<(usize, f64)>,
}

impl Chart {
    /// An empty chart, with the names of its x and y axes.
    pub fn new(title: impl Into<String>, axes: [&str; 2]) -> Self {
        let (title, axes) = (title.into(), axes.map(String::from));
        Self { title, axes, size: [560.0, 380.0], series: Vec::new(), threshold: None }
    }

    /// Adds a series of (x, y). Points that are not finite are left out.
    pub fn add(
        &mut self,
        name: impl Into<String>,
        marks: Marks,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        let (name, colour) = (name.into(), COLOURS[self.series.len() % COLOURS.len()]);
        let width = |name: &str| 32.0 + LETTER * name.chars().count() as f64;
        let key =
            self.series.last().map_or((12.0, 46.0), |last| match last.key.0 + width(&last.name) {
                x if x + width(&name) <= self.size[0] => (x, last.key.1),
                _ => (12.0, last.key.1 + 20.0),
            });
        self.series.push(Series { name, marks, points, frames: Vec::new(), colour, key });
    }

    /// Adds finite dots, each with the number of its frame on a page.
    pub(super) fn add_frames(
        &mut self,
        name: &str,
        dots: impl IntoIterator<Item = (usize, (f64, f64))>,
    ) {
        let (frames, points): (_, Vec<_>) = dots.into_iter().unzip();
        self.add(name, Marks::Dots, points);
        self.series.last_mut().expect("it was just added").frames = frames;
    }

    /// For the whole width of a page.
    pub(super) fn wide(self, height: f64) -> Self {
        Self { size: [1140.0, height], ..self }
    }

    pub(super) fn with_threshold(self, axis: usize, value: f32) -> Self {
        Self { threshold: Some((axis, value.into())), ..self }
    }

    /// The chart as an SVG image.
    pub fn svg(&self) -> String {
        let ([width, height], mut series) = (self.size, self.series.clone());
        let top = series.last().map_or(46.0, |last| last.key.1) + 22.0;
        let (right, bottom) = (width - 16.0, top + height - 118.0);
        let (across, down) = (self.scale(0, [LEFT, right]), self.scale(1, [bottom, top]));
        for (x, y) in series.iter_mut().flat_map(|series| &mut series.points) {
            (*x, *y) = (across.place(*x), down.place(*y));
        }
        let threshold = self.threshold.map(|(axis, value)| match axis {
            0 => [across.place(value), bottom, across.place(value), top],
            _ => [LEFT, down.place(value), right, down.place(value)],
        });
        let context = context! {
            width, top, right, bottom, height => bottom + 50.0, left => LEFT,
            title => self.title.as_str(), axes => Serde(&self.axes),
            series => Serde(series), threshold => Serde(threshold),
            x_ticks => Serde(across.ticks()), y_ticks => Serde(down.ticks()),
        };
        super::render(include_str!("chart.svg"), context)
    }

    fn scale(&self, axis: usize, ends: [f64; 2]) -> Scale {
        let points = self.series.iter().flat_map(|series| &series.points);
        let threshold = self.threshold.filter(|it| it.0 == axis).map(|it| it.1);
        let values = points.map(|&(x, y)| [x, y][axis]).chain(threshold);
        let [low, high] =
            [f64::min, f64::max].map(|pick| values.clone().reduce(pick).unwrap_or(0.0));
        let margin = if high > low { 0.03 * (high - low) } else { 0.5 * low.abs().max(1.0) };
        Scale { span: [low - margin, high + margin], ends }
    }
}

/// Takes the values of an axis to places in the picture.
struct Scale {
    span: [f64; 2],
    ends: [f64; 2],
}

#[derive(Serialize)]
struct Tick {
    at: f64,
    label: String,
}

impl Scale {
    fn place(&self, value: f64) -> f64 {
        let (Self { span: [low, high], ends: [start, end] }, tenths) = (self, 10.0);
        (tenths * (start + (end - start) * (value - low) / (high - low))).round() / tenths
    }

    /// At multiples of one, two or five times a power of ten.
    fn ticks(&self) -> Vec<Tick> {
        let [low, high] = self.span;
        let least = (high - low) / 7.0;
        let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * 10f64.powf(least.log10().floor()));
        let step = steps.into_iter().find(|&step| step >= least).unwrap_or(least);
        let digits = (0.999 - step.log10()).max(0.0) as usize;
        let values =
            ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|it| it as f64 * step);
        values
            .map(|value| Tick { at: self.place(value), label: format!("{value:.digits$}") })
            .collect()
    }
}
