// Feeds core.wgsl straight from the tensors, four depths at a time, with no workgroup memory.
// That suits a thin product, whose threads have little to share, and a software adapter, where
// workgroup memory is no faster than any other and barriers are slow.

@compute @workgroup_size(THREADS)
fn main(at: Invocation) {
    if group_index(at) >= GROUPS {
        return;
    }
    let tile = tile_of(group_index(at));
    var a_strips: array<Strip, THREAD_ROWS>;
    @unroll for (var i = 0u; i < THREAD_ROWS; i++) {
        a_strips[i] = strip_at(LEFT, tile.row + 4u * row_quad(at.thread, i));
    }
    var b_strips: array<Strip, THREAD_COLUMNS>;
    @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
        b_strips[j] = strip_at(RIGHT, tile.column + 4u * column_quad(at.thread, j));
    }

    var sums = Sums();
    for (var depth = tile.first_depth; depth < tile.end_depth; depth += 4u) {
        var columns: array<mat4x4f, THREAD_COLUMNS>;
        @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
            columns[j] = load_block(RIGHT, b_strips[j], depth);
        }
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
                store_row(tile, at.thread, i, j, row, sums[i][j][row]);
            }
        }
    }
}
