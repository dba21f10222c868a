// One step of Adam (Kingma and Ba 2015) on a whole network, whose tensors lie side by side in each
// of the four buffers. Nothing changes if any gradient is not finite.

var<storage, read> non_finite: vec4f;
// As in advance.wgsl: the corrections, the good steps, and the scale of the gradients.
var<storage, read> state: vec4f;
var<storage, read> gradients: array<vec4f>;
var<storage, read_write> parameters: array<vec4f>;
var<storage, read_write> means: array<vec4f>;
var<storage, read_write> squares: array<vec4f>;

fn apply(i: u32) {
    if non_finite.x != 0.0 {
        return;
    }
    let gradient = gradients[i] / state.w;
    let mean = BETA1 * means[i] + TAKE1 * gradient;
    let square = BETA2 * squares[i] + TAKE2 * gradient * gradient;
    means[i] = mean;
    squares[i] = square;
    let spread = sqrt(square / state.y) + EPSILON;
    parameters[i] -= LEARNING_RATE / state.x * mean / spread;
}
