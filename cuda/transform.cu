/* The transform on its own. A block of one warp owns a tile of floats, and a lane a row or a
 * column. */
#include "cuda/shared/tile.cuh"

template <int SIZE> DEVICE void apply_factors(const float *weights, float *row) {
    constexpr int SIDE = CELL << SIZE;
    UNROLL
    for (int u = 0; u < SIDE; u++) {
        const float factor = weighted_norm(SIDE, u, lane_index() % SIDE, weights);
        UNROLL
        for (int x = u; x < TILE; x += SIDE)
            row[x] *= factor;
    }
}

/* The part of a plane that a tile covers. */
struct float_window {
    uint8_t *corner;
    size_t pitch;
    int columns, rows;

    __device__ __forceinline__ bool takes_vectors() const {
        return columns >= TILE && rows >= TILE && ((uintptr_t)corner | pitch) % 16 == 0;
    }

    /* A lane's four floats in each run of four rows. */
    __device__ __forceinline__ float4 *vector(int round) const {
        return (float4 *)(corner + (4 * round + lane_index() / 8) * pitch) + lane_index() % 8;
    }
};

DEVICE float4 *vector_in(shared_tile &tile, int round) {
    return (float4 *)&tile.at[(4 * round + lane_index() / 8) * PITCH] + lane_index() % 8;
}

DEVICE float_window window_in(const dctile_floats &planes, const dctile_transform_options &options,
                              size_t plane, int multiple) {
    const int left = (int)blockIdx.x * TILE, top = (int)blockIdx.y * TILE;
    return {(uint8_t *)(planes.data + left) + plane * planes.stride + top * planes.pitch,
            planes.pitch, (int)round_up(options.width, multiple) - left,
            (int)round_up(options.height, multiple) - top};
}

/* Past the window, its last column and row repeat. */
DEVICE void load_floats(const float_window &from, shared_tile &tile) {
    if (from.takes_vectors()) {
        float4 fours[TILE / 4];
        UNROLL
        for (int round = 0; round < TILE / 4; round++)
            fours[round] = __ldcg(from.vector(round));
        UNROLL
        for (int round = 0; round < TILE / 4; round++)
            *vector_in(tile, round) = fours[round];
    } else {
#pragma unroll 16
        for (int y = 0; y < TILE; y++)
            tile.at[y * PITCH + lane_index()] =
                ((const float *)(from.corner +
                                 min_int(y, from.rows - 1) *
                                     from.pitch))[min_int(lane_index(), from.columns - 1)];
    }
    __syncwarp();
}

DEVICE void store_floats(const float_window &to, shared_tile &tile) {
    __syncwarp();
    if (to.takes_vectors()) {
        UNROLL
        for (int round = 0; round < TILE / 4; round++)
            *to.vector(round) = *vector_in(tile, round);
    } else if (lane_index() < to.columns) {
        for (int y = 0; y < min_int(to.rows, TILE); y++)
            ((float *)(to.corner + y * to.pitch))[lane_index()] = tile.at[y * PITCH + lane_index()];
    }
}

template <int SIZE, bool INVERSE>
static __global__ void RESIDENT(WARP, 32)
    transform(ARGUMENT transform_call call, const uint32_t first_plane) {
    __shared__ shared_tile tile;
    const size_t plane = first_plane + blockIdx.z;
    float line[TILE];
    join_stream();
    load_floats(window_in(call.input, call.options, plane, INVERSE ? CELL << SIZE : 1), tile);
    if (INVERSE) {
        load_row(tile, line);
        apply_factors<SIZE>(call.options.weights, line);
        inverse_line(0, SIZE, SIZE, line);
        rows_to_columns(tile, line);
        inverse_line(0, SIZE, SIZE, line);
        store_column(tile, line);
    } else {
        load_column(tile, line);
        forward_line(SIZE, line);
        columns_to_rows(tile, line);
        forward_line(SIZE, line);
        apply_factors<SIZE>(call.options.weights, line);
        store_row(tile, line);
    }
    store_floats(window_in(call.output, call.options, plane, INVERSE ? 1 : CELL << SIZE), tile);
}

void dcti_transform(queue *to, const transform_call *call) {
    constexpr uint32_t MAX_GRID_DEPTH = 65535;
    void (*const kernels[2][SIZES])(transform_call, uint32_t) = {
        {transform<SIZE_8, false>, transform<SIZE_16, false>, transform<SIZE_32, false>},
        {transform<SIZE_8, true>, transform<SIZE_16, true>, transform<SIZE_32, true>}};
    const dctile_transform_options &options = call->options;
    for (uint32_t first = 0, planes; first < options.planes; first += planes) {
        planes = min_u32(options.planes - first, MAX_GRID_DEPTH);
        launch(to, kernels[options.inverse != 0][options.block / 16],
               dim3(divide_up(options.width, TILE), divide_up(options.height, TILE), planes), WARP,
               *call, first);
    }
}
