//! Times one GANomaly training step in Burn on its wgpu backend (fusion and autotune on).
//!
//! Usage: `burn-peer [SIZE] [BATCH] [STEPS]`. Set `PEER_SOFTWARE=1` to use a software adapter.
//! Prints one JSON line.

use std::time::Instant;

use burn::nn::conv::{Conv2d, Conv2dConfig, ConvTranspose2d, ConvTranspose2dConfig};
use burn::nn::{BatchNorm, BatchNormConfig, PaddingConfig2d};
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::activation::{leaky_relu, log_sigmoid, relu};
use burn::tensor::{DeviceKind, Distribution};

const WIDTH: usize = 64;
const LATENT: usize = 100;

/// Channel counts from the first feature map down to the 4x4 one.
fn widths(size: usize) -> Vec<usize> {
    (0..(size / 4).ilog2()).map(|level| WIDTH << level).collect()
}

#[derive(Module, Debug)]
struct Encoder {
    stem: Conv2d,
    convs: Vec<Conv2d>,
    norms: Vec<BatchNorm>,
    head: Conv2d,
}

impl Encoder {
    fn new(size: usize, outputs: usize, device: &Device) -> Self {
        let widths = widths(size);
        let conv = |from, to| Conv2dConfig::new([from, to], [4, 4]).with_bias(false);
        let halve = |from, to| {
            conv(from, to)
                .with_stride([2, 2])
                .with_padding(PaddingConfig2d::Explicit(1, 1, 1, 1))
                .init(device)
        };
        Self {
            stem: halve(3, WIDTH),
            convs: widths.windows(2).map(|w| halve(w[0], w[1])).collect(),
            norms: widths[1..].iter().map(|&w| BatchNormConfig::new(w).init(device)).collect(),
            head: conv(widths[widths.len() - 1], outputs).init(device),
        }
    }

    fn features(&self, images: Tensor<4>) -> Tensor<4> {
        let stem = leaky_relu(self.stem.forward(images), 0.2);
        let layers = self.convs.iter().zip(&self.norms);
        layers.fold(stem, |x, (conv, norm)| leaky_relu(norm.forward(conv.forward(x)), 0.2))
    }

    fn forward(&self, images: Tensor<4>) -> Tensor<4> {
        self.head.forward(self.features(images))
    }
}

#[derive(Module, Debug)]
struct Decoder {
    deconvs: Vec<ConvTranspose2d>,
    norms: Vec<BatchNorm>,
    head: ConvTranspose2d,
}

impl Decoder {
    fn new(size: usize, device: &Device) -> Self {
        let widths: Vec<_> = widths(size).into_iter().rev().collect();
        let deconv = |from, to| ConvTranspose2dConfig::new([from, to], [4, 4]).with_bias(false);
        let double =
            |from, to| deconv(from, to).with_stride([2, 2]).with_padding([1, 1]).init(device);
        let mut deconvs = vec![deconv(LATENT, widths[0]).init(device)];
        deconvs.extend(widths.windows(2).map(|w| double(w[0], w[1])));
        Self {
            deconvs,
            norms: widths.iter().map(|&w| BatchNormConfig::new(w).init(device)).collect(),
            head: double(WIDTH, 3),
        }
    }

    fn forward(&self, latent: Tensor<4>) -> Tensor<4> {
        let layers = self.deconvs.iter().zip(&self.norms);
        let x = layers.fold(latent, |x, (deconv, norm)| relu(norm.forward(deconv.forward(x))));
        self.head.forward(x).tanh()
    }
}

#[derive(Module, Debug)]
struct Generator {
    first: Encoder,
    decoder: Decoder,
    second: Encoder,
}

fn main() {
    let argument = |index, default| {
        std::env::args().nth(index).map_or(default, |a| a.parse().expect("a number"))
    };
    let (size, batch, steps): (usize, usize, usize) =
        (argument(1, 32), argument(2, 64), argument(3, 5));
    let software = std::env::var_os("PEER_SOFTWARE").is_some();
    let device =
        Device::wgpu(if software { DeviceKind::Cpu } else { DeviceKind::DefaultDevice }).autodiff();

    let mut generator = Generator {
        first: Encoder::new(size, LATENT, &device),
        decoder: Decoder::new(size, &device),
        second: Encoder::new(size, LATENT, &device),
    };
    let mut critic = Encoder::new(size, 1, &device);
    let adam = AdamConfig::new().with_beta_1(0.5).with_epsilon(1e-8);
    let (mut generator_adam, mut critic_adam) = (adam.init(), adam.init());
    let real =
        Tensor::<4>::random([batch, 3, size, size], Distribution::Uniform(-1.0, 1.0), &device);

    let mut seconds = Vec::new();
    for _ in 0..steps + 2 {
        let start = Instant::now();
        let latent = generator.first.forward(real.clone());
        let fake = generator.decoder.forward(latent.clone());
        let relatent = generator.second.forward(fake.clone());
        let real_features = critic.features(real.clone());
        let fake_features = critic.clone().no_grad().features(fake.clone());
        let generator_loss = (fake_features - real_features.clone().detach()).square().mean()
            + (fake.clone() - real.clone()).abs().mean() * 50.0
            + (relatent - latent).square().mean();
        let gradients = GradientsParams::from_grads(generator_loss.backward(), &generator);
        generator = generator_adam.step(2e-4, generator, gradients);

        let real_term = log_sigmoid(critic.head.forward(real_features)).mean();
        let fake_term = log_sigmoid(-critic.forward(fake.detach())).mean();
        let gradients =
            GradientsParams::from_grads(((real_term + fake_term) * -0.5).backward(), &critic);
        critic = critic_adam.step(2e-4, critic, gradients);
        device.sync().expect("the step to finish");
        seconds.push(start.elapsed().as_secs_f64());
        eprintln!("step {}: {:.3} s", seconds.len(), seconds[seconds.len() - 1]);
    }
    let first = seconds[0];
    let steady = &mut seconds[2..];
    steady.sort_by(f64::total_cmp);
    println!(
        r#"{{"peer":"burn-wgpu","workload":"ganomaly-train","size":{size},"batch":{batch},"first_step_s":{first:.3},"median_ms":{:.2}}}"#,
        steady[steady.len() / 2] * 1e3
    );
}
