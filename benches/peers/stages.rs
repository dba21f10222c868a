//! oddroad's side of `compare_stages.py`, which writes the points and reads the results.
//!
//! Usage: `stages pca|svm FILE ROWS COLUMNS DEVICE`, where FILE holds raw `f32`. It prints the
//! seconds taken as JSON, and writes the components or the scores to `FILE.out`.

use std::error::Error;
use std::fs::{self, File};
use std::io::Read;
use std::time::Instant;

use ndarray::Array2;
use oddroad::Device;
use oddroad::stats::{OneClassSvm, Pca};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [stage, file, rows, columns, device] = &arguments[..] else {
        eprintln!("benches/peers/compare_stages.py runs this");
        return Ok(());
    };
    let mut values = vec![0f32; rows.parse::<usize>()? * columns.parse::<usize>()?];
    File::open(file)?.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    let points = Array2::from_shape_vec((rows.parse()?, columns.parse()?), values)?;
    let device = Device::open(device)?;

    let start = Instant::now();
    let (fit, result): (_, Vec<f32>) = if stage == "pca" {
        let pca = Pca::fit(&device, points.view(), 7)?;
        (start.elapsed(), pca.components().iter().copied().collect())
    } else {
        let svm = OneClassSvm::fit(points.view(), 0.05, None)?;
        (start.elapsed(), svm.score(&device, points.view())?.to_vec())
    };
    let [fit, score] = [fit, start.elapsed() - fit].map(|time| time.as_secs_f64());
    println!("{}", serde_json::json!({ "device": device.to_string(), "fit": fit, "score": score }));
    Ok(fs::write(format!("{file}.out"), bytemuck::cast_slice(&result))?)
}
