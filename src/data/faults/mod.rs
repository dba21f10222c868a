//! Simulated camera faults, from which training learns what each does to the user's own frames.
//!
//! Real faults vary more than any simulation, so each one here draws its strength, shape and colour
//! from wide ranges. Lengths are in pixels of a frame that is 224 wide.

mod canvas;
mod covers;

use canvas::{Border, Canvas};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// One kind of simulated fault. Several kinds may share a name.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The `why` of a frame that shows the fault.
    pub name: &'static str,
    simulate: fn(&Canvas, &mut ChaCha8Rng) -> Canvas,
}

impl Fault {
    /// Every kind. Opposite faults are kinds of their own, since one direction cannot find both.
    pub const ALL: [Self; 24] = [
        Self::new("blurred", |frame, random| frame.blurred(spread(random, 0.5, 1.8))),
        Self::new("blurred", |frame, random| shaken(frame, 0.0, random)),
        Self::new("blurred", |frame, random| shaken(frame, 90.0, random)),
        Self::new("soiled", covers::mud),
        Self::new("soiled", |frame, random| covers::drops(frame, 2.0..6.0, random)),
        Self::new("soiled", |frame, random| covers::drops(frame, 0.5..1.5, random)),
        Self::new("soiled", covers::smear),
        Self::new("blocked", |frame, random| covers::obstruction(frame, 0.0..0.2, random)),
        Self::new("blocked", |frame, random| covers::obstruction(frame, 0.2..0.9, random)),
        Self::new("dark", |frame, random| exposed(frame, spread(random, 0.25, 0.6), random)),
        Self::new("dark", unlit),
        Self::new("overexposed", |frame, random| exposed(frame, spread(random, 1.6, 3.5), random)),
        Self::new("hazy", hazy),
        Self::new("moved", |frame, random| rolled(frame, spread(random, 7.0, 16.0))),
        Self::new("moved", |frame, random| rolled(frame, -spread(random, 7.0, 16.0))),
        Self::new("moved", rolled_whole),
        Self::new("moved", |frame, _| frame.rotated(180.0, 1.0, Border::Mirror)),
        Self::new("colour", |frame, random| tinted(frame, 30.0, random)),
        Self::new("colour", |frame, random| tinted(frame, 120.0, random)),
        Self::new("colour", |frame, random| tinted(frame, 210.0, random)),
        Self::new("colour", |frame, random| tinted(frame, 300.0, random)),
        Self::new("colour", |frame, _| frame.map(|_, [red, green, blue]| [blue, green, red])),
        Self::new("noisy", |frame, random| noisy(frame, 0.0..0.3, random)),
        Self::new("noisy", |frame, random| noisy(frame, 0.7..1.0, random)),
    ];

    const fn new(name: &'static str, simulate: fn(&Canvas, &mut ChaCha8Rng) -> Canvas) -> Self {
        Self { name, simulate }
    }

    /// Whether the fault cannot show in a grey frame.
    pub fn needs_colour(self) -> bool {
        self.name == "colour"
    }

    /// The bytes of a frame of this height and width, in colour or grey, with the fault.
    pub(crate) fn apply(
        self,
        pixels: &[u8],
        extent: [usize; 2],
        random: &mut ChaCha8Rng,
    ) -> Vec<u8> {
        let channels = pixels.len() / (extent[0] * extent[1]);
        (self.simulate)(&Canvas::from_bytes(pixels, extent), random).to_bytes(channels)
    }
}

/// A number whose logarithm is uniform, so that mild faults are as common as strong ones.
fn spread(random: &mut ChaCha8Rng, low: f32, high: f32) -> f32 {
    random.random_range(low.ln()..high.ln()).exp()
}

/// Motion blur within 45 degrees of this direction.
fn shaken(frame: &Canvas, degrees: f32, random: &mut ChaCha8Rng) -> Canvas {
    let (down, across) = (degrees + random.random_range(-45.0..45.0)).to_radians().sin_cos();
    let length = spread(random, 2.5, 9.0) * frame.scale();
    frame.map(|[y, x], _| {
        let mut sum = [0.0; 3];
        for step in -4..=4 {
            let offset = length * step as f32 / 9.0;
            let sample = frame.sample([y + down * offset, x + across * offset], Border::Mirror);
            sum = std::array::from_fn(|channel| sum[channel] + sample[channel] / 9.0);
        }
        sum
    })
}

/// A gain on the stored values, where 0.53 and 1.9 are two stops of light, and another tone curve.
fn exposed(frame: &Canvas, gain: f32, random: &mut ChaCha8Rng) -> Canvas {
    let gamma = spread(random, 0.9, 1.1);
    frame.map(|_, pixel| pixel.map(|value| gain * value.powf(gamma)))
}

/// So little light that only the brightest parts of the ground remain, as at night.
fn unlit(frame: &Canvas, random: &mut ChaCha8Rng) -> Canvas {
    let (gamma, gain) = (spread(random, 1.5, 3.0), spread(random, 0.4, 1.2));
    let (sky, warmth) = (spread(random, 0.03, 0.3), random.random_range(0.0..0.4));
    let lamps = [1.0, 1.0 - warmth / 2.0, 1.0 - warmth];
    frame.map(|[y, _], pixel| {
        let light = gain * (sky + (1.0 - sky) * (2.5 * y / frame.height() - 0.75).clamp(0.0, 1.0));
        std::array::from_fn(|channel| light * lamps[channel] * pixel[channel].powf(gamma))
    })
}

/// A veil of light, which may be thickest at the horizon.
fn hazy(frame: &Canvas, random: &mut ChaCha8Rng) -> Canvas {
    let (clearness, light) = (random.random_range(0.35..0.7f32), random.random_range(0.6..0.95));
    let (horizon, depth) = (random.random_range(0.0..0.6), random.random_range(0.0..1.0));
    let light = [(); 3].map(|()| light + random.random_range(-0.02..0.02));
    frame.map(|[y, _], pixel| {
        let nearness = (y / frame.height() - horizon).max(0.0) / (1.0 - horizon);
        canvas::blend(light, pixel, clearness.powf(1.0 + depth * (0.4 - nearness)))
    })
}

/// The part of a rolled frame that was seen. A real camera would see new scenery in the corners.
fn rolled(frame: &Canvas, degrees: f32) -> Canvas {
    let (sine, cosine) = degrees.abs().to_radians().sin_cos();
    let aspect = (frame.width() / frame.height()).max(frame.height() / frame.width());
    frame.rotated(degrees, cosine + sine * aspect, Border::Mirror)
}

/// All of a frame that is rolled either way, with its corners filled in.
fn rolled_whole(frame: &Canvas, random: &mut ChaCha8Rng) -> Canvas {
    let degrees = spread(random, 7.0, 25.0) * if random.random() { 1.0 } else { -1.0 };
    let border = [Border::Black, Border::Edge, Border::Mirror][random.random_range(0..3)];
    frame.rotated(degrees, 1.0, border)
}

/// A wrong white balance, within 45 degrees of this hue.
fn tinted(frame: &Canvas, hue: f32, random: &mut ChaCha8Rng) -> Canvas {
    let (hue, strength) = (hue + random.random_range(-45.0..45.0), spread(random, 0.1, 0.3));
    let gains = [0.0, 120.0, 240.0f32].map(|own| (strength * (hue - own).to_radians().cos()).exp());
    frame.map(|_, pixel| std::array::from_fn(|channel| gains[channel] * pixel[channel]))
}

/// Noise of which a share in this range is the same in all channels.
fn noisy(frame: &Canvas, shared: std::ops::Range<f32>, random: &mut ChaCha8Rng) -> Canvas {
    let (deviation, shared) = (spread(random, 0.012, 0.06), random.random_range(shared));
    let mut normal =
        |variance: f32| deviation * variance.sqrt() * random.sample::<f32, _>(StandardNormal);
    frame.map(|_, pixel| {
        let common = normal(shared);
        pixel.map(|value| value + common + normal(1.0 - shared))
    })
}
