// Moves the running mean and variance towards a batch's. BESSEL makes the variance unbiased.

var<storage, read> mean: array<vec4f>;
var<storage, read> variance: array<vec4f>;
var<storage, read_write> running_mean: array<vec4f>;
var<storage, read_write> running_variance: array<vec4f>;

fn apply(i: u32) {
    running_mean[i] = (1.0 - MOMENTUM) * running_mean[i] + MOMENTUM * mean[i];
    running_variance[i] = (1.0 - MOMENTUM) * running_variance[i] + MOMENTUM * BESSEL * variance[i];
}
