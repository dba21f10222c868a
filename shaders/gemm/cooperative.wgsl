// Feeds core.wgsl to cooperative matrices (tensor cores): f16 operands, and f32 sums.
//
// Operands are staged as in staged.wgsl, but as they lie in memory, since a fragment can be loaded
// either way round. A fragment is FRAGMENT x FRAGMENT values that one subgroup holds. The TEAMS
// subgroups that multiply form a grid COLUMN_TEAMS wide, and each keeps TEAM_ROWS x TEAM_COLUMNS
// fragments of sums. THREADS allows for the largest subgroups. With smaller ones there are more
// than TEAMS, and the rest only load.

enable f16;
enable wgpu_cooperative_matrix;
// naga asks that a whole workgroup takes each branch. Drivers ask only that a subgroup does.
diagnostic(off, derivative_uniformity);

alias Left = COOPERATIVE_MATRIX<f16, A>;
alias Right = COOPERATIVE_MATRIX<f16, B>;
alias Sum = COOPERATIVE_MATRIX<f32, C>;

// Each line is padded by 16 bytes, so that neighbouring lines start in different banks.
const A_PITCH = select(4u * TILE_ROWS, DEPTH_STEP, A_ALONG_DEPTH) + 8u;
const B_PITCH = select(4u * TILE_COLUMNS, DEPTH_STEP, B_ALONG_DEPTH) + 8u;
const B_START = A_PITCH * select(DEPTH_STEP, 4u * TILE_ROWS, A_ALONG_DEPTH);
const STAGE = B_START + B_PITCH * select(DEPTH_STEP, 4u * TILE_COLUMNS, B_ALONG_DEPTH);
const AREA = FRAGMENT * FRAGMENT;

// Metal loads fragments only from arrays of scalars.
var<workgroup> stage: array<f16, STAGE>;
// One fragment from each team, row by row.
var<workgroup> finished: array<f32, TEAMS * AREA>;

fn staged(side: u32, outer: u32, depth: u32) -> u32 {
    let pitch = select(B_PITCH, A_PITCH, side == LEFT);
    return side * B_START + select(depth * pitch + outer, outer * pitch + depth, along_depth(side));
}

// A driver may convert by cutting, which shrinks every product and turns an overflow into 65,504,
// where loss scaling cannot see it. There this rounds first, and an overflow is not finite.
fn to_half(values: vec4f) -> vec4<f16> {
    if !ROUND_FIRST {
        return vec4<f16>(values);
    }
    let bits = bitcast<vec4u>(values);
    let overflows = (bits & vec4u(0x7fffffffu)) >= vec4u(0x477ff000u);
    let rounded = (bits + 0x1000u) & vec4u(0xffffe000u);
    return vec4<f16>(bitcast<vec4f>(select(rounded, bits | vec4u(0x7f800000u), overflows)));
}

fn stage_block(side: u32, loader: Loader, block: Block) {
    @unroll for (var n = 0u; n < 4u; n++) {
        let halves = to_half(masked(block)[n]);
        let first = staged(side, loader.outer + n * outer_step(side), loader.depth);
        @unroll for (var lane = 0u; lane < 4u; lane++) {
            stage[first + lane] = halves[lane];
        }
    }
}

// A thread has A_LOADS loaders of A, and then those of B.
fn side_of(n: u32) -> u32 {
    return select(RIGHT, LEFT, n < A_LOADS);
}

fn loaders_of(n: u32) -> u32 {
    return select(B_LOADERS, A_LOADERS, n < A_LOADS);
}

// `coopLoadT` takes rows that are contiguous, and `coopLoad` columns.
fn left_fragment(row: u32, depth: u32) -> Left {
    if A_ALONG_DEPTH {
        return coopLoadT<Left>(&stage[staged(LEFT, row, depth)], A_PITCH);
    }
    return coopLoad<Left>(&stage[staged(LEFT, row, depth)], A_PITCH);
}

fn right_fragment(column: u32, depth: u32) -> Right {
    if B_ALONG_DEPTH {
        return coopLoad<Right>(&stage[staged(RIGHT, column, depth)], B_PITCH);
    }
    return coopLoadT<Right>(&stage[staged(RIGHT, column, depth)], B_PITCH);
}

// The (row, column) in the tile of a team's fragment (i, j).
fn corner_of(team: u32, i: u32, j: u32) -> vec2u {
    let first = vec2u(team / COLUMN_TEAMS * TEAM_ROWS, team % COLUMN_TEAMS * TEAM_COLUMNS);
    return (first + vec2u(i, j)) * FRAGMENT;
}

fn store_finished(tile: Tile, thread: u32, i: u32, j: u32) {
    workgroupBarrier();
    for (var at = 4u * thread; at < TEAMS * AREA; at += 4u * THREADS) {
        let place = corner_of(at / AREA, i, j) + vec2u(at % AREA / FRAGMENT, at % FRAGMENT);
        let sums = vec4f(finished[at], finished[at + 1u], finished[at + 2u], finished[at + 3u]);
        store_quad(tile, tile.row + place.x, tile.column + place.y, sums);
    }
    workgroupBarrier();
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_id) team: u32,
) {
    if group_index(id) >= GROUPS {
        return;
    }
    let tile = tile_of(group_index(id));
    var loaders: array<Loader, LOADS>;
    var blocks: array<Block, LOADS>;
    @unroll for (var n = 0u; n < LOADS; n++) {
        loaders[n] = loader_of(side_of(n), tile, (n * THREADS + thread) % loaders_of(n));
        if tile.first_depth < tile.end_depth && thread < loaders_of(n) {
            blocks[n] = load(side_of(n), loaders[n], tile.first_depth);
        }
    }

    var sums: array<array<Sum, TEAM_COLUMNS>, TEAM_ROWS>;
    for (var depth = tile.first_depth; depth < tile.end_depth; depth += DEPTH_STEP) {
        @unroll for (var n = 0u; n < LOADS; n++) {
            if thread < loaders_of(n) {
                stage_block(side_of(n), loaders[n], blocks[n]);
            }
        }
        workgroupBarrier();
        @unroll for (var n = 0u; n < LOADS; n++) {
            if depth + DEPTH_STEP < tile.end_depth && thread < loaders_of(n) {
                blocks[n] = load(side_of(n), loaders[n], depth + DEPTH_STEP);
            }
        }

        if team < TEAMS {
            for (var k = 0u; k < DEPTH_STEP; k += FRAGMENT) {
                var columns: array<Right, TEAM_COLUMNS>;
                @unroll for (var j = 0u; j < TEAM_COLUMNS; j++) {
                    columns[j] = right_fragment(corner_of(team, 0u, j).y, k);
                }
                @unroll for (var i = 0u; i < TEAM_ROWS; i++) {
                    let rows = left_fragment(corner_of(team, i, 0u).x, k);
                    @unroll for (var j = 0u; j < TEAM_COLUMNS; j++) {
                        sums[i][j] = coopMultiplyAdd(rows, columns[j], sums[i][j]);
                    }
                }
            }
        }
        workgroupBarrier();
    }
    @unroll for (var i = 0u; i < TEAM_ROWS; i++) {
        @unroll for (var j = 0u; j < TEAM_COLUMNS; j++) {
            if team < TEAMS {
                coopStoreT(sums[i][j], &finished[team * AREA], FRAGMENT);
            }
            store_finished(tile, thread, i, j);
        }
    }
}
