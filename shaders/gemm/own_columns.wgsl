// Each thread of direct.wgsl loads its own columns.

alias ColumnPlaces = array<Strip, THREAD_COLUMNS>;

fn column_places(thread: u32, tile: Tile) -> ColumnPlaces {
    var strips: ColumnPlaces;
    @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
        strips[j] = strip_at(RIGHT, tile.column + 4u * column_quad(thread, j), 1u);
    }
    return strips;
}

fn load_columns(strips: ColumnPlaces, depth: u32) -> array<mat4x4f, THREAD_COLUMNS> {
    var columns: array<mat4x4f, THREAD_COLUMNS>;
    @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
        columns[j] = load_block(RIGHT, strips[j], depth);
    }
    return columns;
}
