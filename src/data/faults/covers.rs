//! Simulated faults in which something lies on the lens, or in front of it.

use std::f32::consts::TAU;
use std::ops::Range;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::canvas::{Border, Canvas, Colour, blend};
use super::spread;

/// Splashes of earth in any shade, sharp or out of focus.
pub fn mud(frame: &Canvas, random: &mut ChaCha8Rng) -> Canvas {
    let count = spread(random, 3.0, 30.0);
    let splashes = Spots::new(frame, count as usize, spread(random, 0.06, 0.25), 0.3, random);
    let (shade, redness) = (spread(random, 0.12, 0.45), random.random_range(0.05..0.45));
    let earth = [1.0 + redness / 2.0, 1.0, 1.0 - redness].map(|tint| shade * tint);
    let (softness, opacity) = (spread(random, 1.0, 8.0), random.random_range(0.8..1.0));
    frame.map(|at, pixel| blend(pixel, earth, opacity * splashes.cover(at, softness).0))
}

/// Drops of water. Each blurs what is behind it by an amount in this range, and most show it upside down.
pub fn drops(frame: &Canvas, blur: Range<f32>, random: &mut ChaCha8Rng) -> Canvas {
    let count = spread(random, 10.0, 70.0);
    let drops = Spots::new(frame, count as usize, spread(random, 0.08, 0.3), 0.08, random);
    let (behind, softness) =
        (frame.blurred(spread(random, blur.start, blur.end)), spread(random, 0.5, 2.5));
    let lens = if blur.start > 1.0 && random.random() { 1.0 } else { -spread(random, 0.8, 3.5) };
    let glint = random.random_range(0.0..0.12);
    frame.map(|at, pixel| match drops.cover(at, softness) {
        (0.0, _) => pixel,
        (cover, centre) => {
            let seen = [0, 1].map(|axis| centre[axis] + lens * (at[axis] - centre[axis]));
            blend(pixel, blend(behind.sample(seen, Border::Mirror), [1.0; 3], glint), cover)
        }
    })
}

/// Patches of a film of grease or dust, which blur and tint.
pub fn smear(frame: &Canvas, random: &mut ChaCha8Rng) -> Canvas {
    let count = random.random_range(2..8);
    let patches = Spots::new(frame, count, random.random_range(0.2..0.5), 0.3, random);
    let (behind, softness) = (frame.blurred(spread(random, 2.0, 6.0)), spread(random, 6.0, 25.0));
    let (dust, thickness) = (random.random_range(0.25..0.6), random.random_range(0.2..0.6));
    frame.map(|at, pixel| {
        let film =
            blend(behind.sample(at, Border::Edge), [1.15 * dust, dust, 0.8 * dust], thickness);
        blend(pixel, film, patches.cover(at, softness).0)
    })
}

/// A flat object, with a brightness in this range, that covers a side, a corner or the middle.
pub fn obstruction(frame: &Canvas, brightness: Range<f32>, random: &mut ChaCha8Rng) -> Canvas {
    let shade = random.random_range(brightness);
    let colour: Colour = [(); 3].map(|()| shade * random.random_range(0.85..1.15));
    let (share, softness) = (spread(random, 0.18, 0.5), spread(random, 0.5, 12.0) * frame.scale());
    let height = [share, share.sqrt(), share.sqrt(), 1.0][random.random_range(0..4)];
    let sides = [height * frame.height(), share / height * frame.width()];
    let room = [frame.height() - sides[0], frame.width() - sides[1]];
    let corner = room.map(|room| room * random.random_range(-2.0..3.0f32).clamp(0.0, 1.0));
    let slant = if random.random() { 0.0 } else { random.random_range(-0.4..0.4) };
    frame.map(|[y, x], pixel| {
        let at =
            [y + slant * (x - frame.width() / 2.0) / 2.0, x + slant * (y - frame.height() / 2.0)];
        // An edge of the object that lies on the frame's own edge goes on past it.
        let depth = |axis: usize| {
            let (from, to) = (at[axis] - corner[axis], corner[axis] + sides[axis] - at[axis]);
            let from = if corner[axis] > 0.0 { from } else { f32::MAX };
            if corner[axis] < room[axis] { from.min(to) } else { from }
        };
        blend(pixel, colour, ramp(depth(0).min(depth(1)) / softness))
    })
}

/// A smooth step from zero at -1 to one at 1.
fn ramp(depth: f32) -> f32 {
    let share = (0.5 + 0.5 * depth).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// Roundish shapes that are scattered over a frame.
struct Spots {
    spots: Vec<Spot>,
    scale: f32,
}

struct Spot {
    centre: [f32; 2],
    radius: f32,
    /// The amplitude and the phase of the outline's second, third and fourth harmonics.
    ripples: [(f32, f32); 3],
}

impl Spots {
    /// `count` spots whose areas add up to about this `share` of the frame.
    fn new(
        frame: &Canvas,
        count: usize,
        share: f32,
        roughness: f32,
        random: &mut ChaCha8Rng,
    ) -> Self {
        let radius = (2.0 * share * frame.height() * frame.width() / (TAU * count as f32)).sqrt();
        let roughness = random.random_range(0.0..roughness);
        let spot = |_| Spot {
            centre: [frame.height(), frame.width()].map(|side| random.random_range(0.0..side)),
            radius: radius * random.random_range(0.5..1.4),
            ripples: [(); 3]
                .map(|()| (roughness * random.random::<f32>(), TAU * random.random::<f32>())),
        };
        Self { spots: (0..count).map(spot).collect(), scale: frame.scale() }
    }

    /// How far a pixel is covered, and the centre of the spot that covers it most.
    fn cover(&self, [y, x]: [f32; 2], softness: f32) -> (f32, [f32; 2]) {
        let (softness, mut most) = (softness * self.scale, (0.0, [y, x]));
        for &Spot { centre, radius, ripples } in &self.spots {
            let [down, across] = [y - centre[0], x - centre[1]];
            if down.abs().max(across.abs()) > 2.0 * radius + softness {
                continue;
            }
            let angle = down.atan2(across);
            let ripple = |(order, (size, phase)): (u8, (f32, f32))| {
                size * (f32::from(order) * angle + phase).sin()
            };
            let outline = radius * (1.0 + (2..).zip(ripples).map(ripple).sum::<f32>());
            let cover = ramp((outline - down.hypot(across)) / softness);
            if cover > most.0 {
                most = (cover, centre);
            }
        }
        most
    }
}
