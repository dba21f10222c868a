//! Finds the boxes of objects in a heat map.

use ndarray::{Array2, ArrayView2};
use serde::Serialize;

use crate::data::{Crop, Framing, Size};

/// An object reaches as far as the map stays above this share of the way from a usual cell to its peak.
const EDGE_SHARE: f32 = 0.7;
/// The most objects in a frame.
const MOST_OBJECTS: usize = 16;

/// A part of a frame that is novel enough to flag it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// The object's box, in pixels of the whole frame as it came.
    #[serde(flatten)]
    pub area: Crop,
    /// The highest value of the heat map in the object.
    pub peak: f32,
}

/// The heat map's values that decide where objects are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Levels {
    /// The value of a usual cell.
    pub usual: f32,
    /// The least peak of an object.
    pub least_peak: f32,
}

/// The objects in a frame of this size, the most novel first.
pub(super) fn objects(
    map: ArrayView2<f32>,
    levels: Levels,
    framing: &Framing,
    size: Size,
) -> Vec<Object> {
    let mut peaks =
        Vec::from_iter(map.indexed_iter().filter(|(_, value)| **value > levels.least_peak));
    peaks.sort_by(|a, b| b.1.total_cmp(a.1));
    let (mut taken, mut objects) = (Array2::from_elem(map.dim(), false), Vec::new());
    for (start, &peak) in peaks {
        let edge = peak.min(levels.usual + EDGE_SHARE * (peak - levels.usual));
        let (mut waiting, mut cells) = (vec![start], Vec::new());
        while let Some(cell) = waiting.pop() {
            if map.get(cell).is_some_and(|&it| it >= edge)
                && !std::mem::replace(&mut taken[cell], true)
            {
                cells.push(cell);
                waiting.extend(around(cell));
            }
        }
        // Cells that run into a higher object are its slope.
        let is_higher = |cell| map.get(cell).is_some_and(|&it| it > peak);
        if cells.is_empty() || cells.iter().flat_map(|&cell| around(cell)).any(is_higher) {
            continue;
        }
        let span = |axis: fn(&(usize, usize)) -> usize| {
            cells.iter().map(axis).min().unwrap_or(0)..cells.iter().map(axis).max().unwrap_or(0) + 1
        };
        let area =
            framing.area_of_cells([span(|cell| cell.0), span(|cell| cell.1)], map.dim(), size);
        objects.push(Object { area, peak });
    }
    objects.truncate(MOST_OBJECTS);
    objects
}

/// A cell's eight neighbours and itself. Some may lie outside the map.
fn around((row, column): (usize, usize)) -> impl Iterator<Item = (usize, usize)> {
    (0..9).map(move |step| ((row + step / 3).wrapping_sub(1), (column + step % 3).wrapping_sub(1)))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn each_peak_over_the_threshold_gets_one_box_in_the_frames_pixels() {
        let map = array![
            [9.0, 8.0, 0.0, 0.0, 0.0, 4.0],
            [7.0, 6.0, 0.0, 0.0, 0.0, 0.0],
            [0.0, 5.5, 0.0, 0.0, 6.0, 5.0],
        ];
        let levels = Levels { usual: 0.0, least_peak: 5.0 };
        let found = objects(map.view(), levels, &Framing::default(), Size::new(60, 60));
        let boxes = Vec::from_iter(found.iter().map(|it| (it.area.to_string(), it.peak)));
        assert_eq!(boxes, [("0,0,20,40".into(), 9.0), ("40,40,20,20".into(), 6.0)]);
    }
}
