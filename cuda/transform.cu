/* The transform on its own. A block of one warp owns a tile of floats. A lane owns a column of it
 * while loading and storing, so that both are coalesced. */
#include "cuda/tile.cuh"

template <int SIZE> DEVICE void apply_factors(const float *weights, float *column) {
    constexpr int SIDE = CELL << SIZE;
    UNROLL
    for (int v = 0; v < SIDE; v++) {
        const float factor = weighted_norm(SIDE, lane_index() % SIDE, v, weights);
        UNROLL
        for (int y = v; y < TILE; y += SIDE)
            column[y] *= factor;
    }
}

DEVICE uint8_t *corner_of(const dctile_floats &planes, size_t plane, int x) {
    return (uint8_t *)(planes.data + x) + plane * planes.stride + blockIdx.y * planes.pitch * TILE;
}

template <int SIZE, bool INVERSE>
static __global__ void RESIDENT(WARP, 32)
    transform(ARGUMENT transform_call call, const uint32_t first_plane) {
    __shared__ shared_tile tile;
    const dctile_transform_options &options = call.options;
    const size_t plane = first_plane + blockIdx.z;
    const int x = (int)blockIdx.x * TILE + lane_index(), top = (int)blockIdx.y * TILE;
    const int width = (int)options.width, rows = (int)options.height - top;
    const int whole_width = (int)round_up(width, CELL << SIZE),
              whole_rows = (int)round_up(rows, CELL << SIZE);
    join_stream();

    float line[TILE];
    const uint8_t *in =
        corner_of(call.input, plane, min_int(x, (INVERSE ? whole_width : width) - 1));
    UNROLL
    for (int y = 0; y < TILE; y++) {
        line[y] = *(const float *)in;
        if (y + 1 < (INVERSE ? whole_rows : rows))
            in += call.input.pitch;
    }
    if (INVERSE)
        apply_factors<SIZE>(options.weights, line);
    else
        forward_line(SIZE, line);
    columns_to_rows(tile, line);
    if (INVERSE)
        inverse_line(0, SIZE, SIZE, line);
    else
        forward_line(SIZE, line);
    rows_to_columns(tile, line);
    if (INVERSE)
        inverse_line(0, SIZE, SIZE, line);
    else
        apply_factors<SIZE>(options.weights, line);

    if (x >= (INVERSE ? width : whole_width))
        return;
    uint8_t *out = corner_of(call.output, plane, x);
    UNROLL
    for (int y = 0; y < TILE; y++, out += call.output.pitch)
        if (y < (INVERSE ? rows : whole_rows))
            *(float *)out = line[y];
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
