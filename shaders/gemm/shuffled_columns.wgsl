// For direct.wgsl, where a workgroup is one subgroup and its threads all have the same columns.
// Each loads SHARE of their quads, and they pass them around. On a software adapter a shuffle is
// one instruction, and a load is a loop over the threads.

// Quad n of block j is number 4 j + n, and belongs to the member with that number modulo THREADS.
struct ColumnPlaces {
    outer: array<Place, SHARE>,
    depth_offset: u32,
}

fn column_places(thread: u32, tile: Tile) -> ColumnPlaces {
    let member = subgroupExclusiveAdd(1u);
    let offset = select(member % 4u, 0u, B_ALONG_DEPTH);
    var outer: array<Place, SHARE>;
    @unroll for (var turn = 0u; turn < SHARE; turn++) {
        outer[turn] = outer_place(RIGHT, tile.column + turn * THREADS + member - offset);
    }
    return ColumnPlaces(outer, offset);
}

fn load_columns(places: ColumnPlaces, depth: u32) -> array<mat4x4f, THREAD_COLUMNS> {
    let inner = depth_place(RIGHT, depth + places.depth_offset);
    var own: array<vec4f, SHARE>;
    @unroll for (var turn = 0u; turn < SHARE; turn++) {
        own[turn] = fetch(RIGHT, places.outer[turn], inner);
    }
    var columns: array<mat4x4f, THREAD_COLUMNS>;
    @unroll for (var j = 0u; j < THREAD_COLUMNS; j++) {
        @unroll for (var n = 0u; n < 4u; n++) {
            columns[j][n] = subgroupShuffle(own[(4u * j + n) / THREADS], (4u * j + n) % THREADS);
        }
        if B_ALONG_DEPTH {
            columns[j] = transpose(columns[j]);
        }
    }
    return columns;
}
