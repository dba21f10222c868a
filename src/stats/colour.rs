//! Two trivial detectors, which any real one should beat: brightness and mean colour.

use nalgebra::{Matrix3, Vector3};

/// Rec. 601's shares of red, green and blue in brightness.
const LUMA: Vector3<f32> = Vector3::new(0.299, 0.587, 0.114);

/// The mean colours of known frames, as a normal distribution.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Colours {
    pub(crate) mean: [f32; 3],
    pub(crate) covariance: [[f32; 3]; 3],
}

impl Colours {
    /// The mean red, green and blue of a frame's bytes, which have one channel or three.
    pub fn of_frame(pixels: &[u8], grey: bool) -> [f32; 3] {
        if grey {
            return [pixels.iter().map(|&it| u64::from(it)).sum::<u64>() as f32
                / pixels.len() as f32; 3];
        }
        let add =
            |sums: [u64; 3], pixel: &[u8; 3]| [0, 1, 2].map(|it| sums[it] + u64::from(pixel[it]));
        pixels
            .as_chunks()
            .0
            .iter()
            .fold([0; 3], add)
            .map(|sum| 3.0 * sum as f32 / pixels.len() as f32)
    }

    /// Takes the mean colour of each known frame.
    pub fn fit(colours: &[[f32; 3]]) -> Self {
        let (count, colours) = (colours.len() as f32, colours.iter().map(|&it| Vector3::from(it)));
        let mean = colours.clone().sum::<Vector3<_>>() / count;
        let spread: Matrix3<_> = colours.map(|it| (it - mean) * (it - mean).transpose()).sum();
        Self { mean: mean.into(), covariance: (spread / count).into() }
    }

    /// How far a frame's brightness is from the usual.
    pub fn brightness_score(&self, colour: [f32; 3]) -> f32 {
        LUMA.dot(&self.gap(colour)).abs()
    }

    /// The squared Mahalanobis distance of a frame's mean colour.
    pub fn colour_score(&self, colour: [f32; 3]) -> f32 {
        // A tenth of a level keeps grey frames' covariance invertible.
        let floor = Matrix3::<f64>::identity() * 0.01;
        let inverse = (Matrix3::<f32>::from(self.covariance).cast::<f64>() + floor).try_inverse();
        let gap: Vector3<f64> = self.gap(colour).cast();
        gap.dot(&(inverse.unwrap_or_else(Matrix3::identity) * gap)) as f32
    }

    fn gap(&self, colour: [f32; 3]) -> Vector3<f32> {
        Vector3::from(colour) - Vector3::from(self.mean)
    }
}
