// Feeds core.wgsl straight from the tensors, four depths at a time, with no workgroup memory.
// That suits a thin product, whose threads have little to share, and a software adapter, where
// workgroup memory is no faster than any other and barriers are slow. own_columns.wgsl or
// shuffled_columns.wgsl loads the columns.

fn fetch(side: u32, outer: Place, inner: Place) -> vec4f {
    let at = address(side, outer, inner);
    var values = vec4f();
    if at.inside {
        if side == LEFT {
            values = a[at.index];
        } else {
            values = b[at.index];
        }
    }
    return values;
}

// A strip's values at four depths, as [depth][outer].
fn load_block(side: u32, strip: Strip, depth: u32) -> mat4x4f {
    var block: mat4x4f;
    if along_depth(side) {
        let inner = depth_place(side, depth);
        @unroll for (var n = 0u; n < 4u; n++) {
            block[n] = fetch(side, strip[n], inner);
        }
        return transpose(block);
    }
    @unroll for (var n = 0u; n < 4u; n++) {
        block[n] = fetch(side, strip[0], depth_place(side, depth + n));
    }
    return block;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = group_index(id);
    if group >= GROUPS {
        return;
    }
    let tile = tile_of(group);
    var a_strips: array<Strip, THREAD_ROWS>;
    @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
        a_strips[i] = strip_at(LEFT, tile.row + 4u * row_quad(thread, i), 1u);
    }
    let b_places = column_places(thread, tile);

    var sums: Sums;
    for (var depth = tile.first_depth; depth < tile.end_depth; depth += 4u) {
        let columns = load_columns(b_places, depth);
        @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
            let rows = load_block(LEFT, a_strips[i], depth);
            @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
                @unroll for (var k = 0u; k < 4u; k++) {
                    sums[i][j] = add_outer_product(sums[i][j], rows[k], columns[j][k]);
                }
            }
        }
    }
    @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
        @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
            @unroll for (var row = 0u; row < 4u; row++) {
                store_row(tile, thread, i, j, row, sums[i][j][row]);
            }
        }
    }
}
