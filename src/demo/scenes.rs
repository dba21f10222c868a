//! Draws simple road scenes. Positions run from 0 to 1, across and down the frame.

use std::fmt;

use image::{Rgb, RgbImage};
use rand::{Rng, RngExt};

use crate::data::Size;

type Colour = [f32; 3];

/// What a synthetic scene shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// A country road by day, with a car ahead.
    Clear,
    /// A road lit by headlights.
    Night,
    /// A road under snow.
    Snow,
    /// A clear day with a striped barrier across the lane.
    Roadworks,
}

impl Condition {
    /// The conditions that the demo does not train on.
    pub const NOVEL: [Self; 3] = [Self::Night, Self::Snow, Self::Roadworks];
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A random scene under this condition.
pub fn draw_scene(condition: Condition, size: Size, random: &mut impl Rng) -> RgbImage {
    let mut between = |low: f32, high: f32| random.random_range(low..high);
    let scene = Scene {
        condition,
        horizon: between(0.38, 0.5),
        heading: between(0.4, 0.6),
        bend: between(-0.15, 0.15),
        hills: between(0.0, 6.3),
        dashes: between(0.0, 1.0),
        light: between(0.85, 1.1),
        car_nearness: between(0.15, 0.4),
        car_shade: between(0.1, 0.9),
        barrier_nearness: between(0.55, 0.85),
    };
    RgbImage::from_fn(size.width, size.height, |column, row| {
        let (x, y) = (column as f32 / size.width as f32, row as f32 / size.height as f32);
        let flake = condition == Condition::Snow && random.random_bool(0.03);
        let grain = random.random_range(-0.015..0.015);
        let colour = if flake { [1.0; 3] } else { scene.lit(x, y) };
        Rgb(colour.map(|value| (255.0 * (value + grain)) as u8))
    })
}

struct Scene {
    condition: Condition,
    horizon: f32,
    /// Where the road meets the horizon, before it bends.
    heading: f32,
    bend: f32,
    /// The phases of the skyline and of the centre line.
    hills: f32,
    dashes: f32,
    light: f32,
    /// Nearness runs from 0 at the horizon to 1 at the bottom of the frame.
    car_nearness: f32,
    car_shade: f32,
    barrier_nearness: f32,
}

impl Scene {
    fn lit(&self, x: f32, y: f32) -> Colour {
        let beam = (-((x - 0.5) / 0.25).powi(2) - ((y - 1.0) / 0.35).powi(2)).exp();
        let light = if self.condition == Condition::Night { 0.12 + beam } else { 1.0 };
        self.surface(x, y).map(|value| value * light * self.light)
    }

    fn surface(&self, x: f32, y: f32) -> Colour {
        let barrier = self.standing_at(self.barrier_nearness, [0.0, 0.7, 0.4], x, y);
        if let (Condition::Roadworks, Some([across, up])) = (self.condition, barrier) {
            let orange = (4.0 * across + up).fract() < 0.6;
            return if orange { [1.0, 0.4, 0.05] } else { [0.95; 3] };
        }
        if let Some([_, up]) = self.standing_at(self.car_nearness, [0.2, 0.28, 0.45], x, y) {
            let tyres_or_window = up < 0.15 || (0.6..0.9).contains(&up);
            return if tyres_or_window { [0.1, 0.12, 0.15] } else { [self.car_shade; 3] };
        }
        if y < self.horizon { self.sky(x, y) } else { self.ground(x, y) }
    }

    fn sky(&self, x: f32, y: f32) -> Colour {
        let skyline = self.horizon - 0.06 - 0.04 * (7.0 * x + self.hills).sin();
        match (y > skyline, self.condition == Condition::Snow) {
            (true, true) => [0.85, 0.87, 0.9],
            (true, false) => [0.25, 0.4, 0.3],
            (false, true) => [0.7, 0.72, 0.75],
            (false, false) => [0.35 + 0.8 * y, 0.55 + 0.6 * y, 0.9],
        }
    }

    fn ground(&self, x: f32, y: f32) -> Colour {
        let nearness = ((y - self.horizon) / (1.0 - self.horizon)).max(0.01);
        let aside = ((x - self.centre(nearness)) / nearness).abs();
        let dash = aside < 0.015 && (1.0 / nearness + self.dashes).fract() < 0.5;
        match (aside > 0.45, self.condition == Condition::Snow) {
            (true, true) => [0.93, 0.94, 0.97],
            (true, false) => [0.3, 0.5, 0.2],
            (false, true) => [0.6, 0.6, 0.63],
            (false, false) if dash || aside > 0.42 => [0.9; 3],
            (false, false) => [0.33, 0.33, 0.35],
        }
    }

    fn centre(&self, nearness: f32) -> f32 {
        self.heading + (0.5 - self.heading) * nearness + self.bend * (1.0 - nearness).powi(2)
    }

    /// Where a point lies on an upright rectangle that stands on the road, across and up it.
    fn standing_at(&self, nearness: f32, shape: [f32; 3], x: f32, y: f32) -> Option<[f32; 2]> {
        let [aside, width, height] = shape.map(|length| length * nearness);
        let across = (x - self.centre(nearness) - aside) / width + 0.5;
        let up = (self.horizon + nearness * (1.0 - self.horizon) - y) / height;
        [across, up].iter().all(|part| (0.0..1.0).contains(part)).then_some([across, up])
    }
}
