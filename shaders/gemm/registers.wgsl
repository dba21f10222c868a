// Sums in registers, for direct.wgsl and staged.wgsl. The threads of a tile form a grid of
// ROW_THREADS x COLUMN_THREADS, and each keeps THREAD_ROWS x THREAD_COLUMNS blocks of 4x4 sums.

// Each block is [row][column].
alias Sums = array<array<mat4x4f, THREAD_COLUMNS>, THREAD_ROWS>;

// A thread's blocks interleave with its neighbours', so that together they touch adjacent quads.
fn row_quad(thread: u32, i: u32) -> u32 {
    return thread / COLUMN_THREADS + i * ROW_THREADS;
}

fn column_quad(thread: u32, j: u32) -> u32 {
    return thread % COLUMN_THREADS + j * COLUMN_THREADS;
}

fn add_outer_product(block: mat4x4f, rows: vec4f, columns: vec4f) -> mat4x4f {
    return mat4x4f(
        fma(rows.xxxx, columns, block[0]),
        fma(rows.yyyy, columns, block[1]),
        fma(rows.zzzz, columns, block[2]),
        fma(rows.wwww, columns, block[3]),
    );
}

// Writes one row of a thread's block (i, j).
fn store_row(tile: Tile, thread: u32, i: u32, j: u32, row: u32, sums: vec4f) {
    let column = tile.column + 4u * column_quad(thread, j);
    store_quad(tile, tile.row + 4u * row_quad(thread, i) + row, column, sums);
}
