/* Encoding and decoding frames that differ: the room that they take, their set-ups, and their
 * asynchronous calls. */
#include "cuda/host/mixed.h"

static size_t table_room(size_t bytes) {
    return round_up(bytes, TABLE_ALIGNMENT);
}

/* The room for a set-up's limits, from that of a picture of one tile and of a column of them. */
static mixed_room room_for(const mixed_limits *limits, mixed_room tile, size_t column_space) {
    const size_t column_tiles = MAX_SLICE_ROWS / TILE + 1;
    return (mixed_room){limits->count * tile.space +
                            limits->tiles * (column_space / column_tiles + 1),
                        limits->count * tile.table};
}

static queue loader(cuda_context *cuda, cudaError_t error) {
    return (queue){.error = error, .loads_only = true, .merges = &cuda->merger};
}

static void refuse(mixing *mix, dctile_result *result, dctile_status status) {
    begin_frame(mix->to.merges);
    dcti_refuse(&mix->to, result, status);
}

/* ---- Decoding ---- */

static workspace decode_space(const decode_plan *plan) {
    const size_t early = dcti_early_surface_bytes(plan);
    return dcti_decode_workspace(&plan->grid, early, dcti_surface_bytes(plan) - early);
}

/* Three stages, two rounds of two, and two after the tiles. */
static size_t decode_table(void) {
    return table_room(sizeof(decode_args)) + launch_room(3 + 2 * 2, MAX_DETAIL_BYTES) +
           table_room(sizeof(workspace)) + launch_room(2, sizeof(surface_pair));
}

mixed_room dcti_mixed_decode_room(const decode_plan *plan) {
    return (mixed_room){decode_space(plan).stride, decode_table()};
}

void dcti_mix_decode(mixing *mix, const decode_plan *plan, const pixel_planes *pixels,
                     dctile_bytes frame, dctile_result *result) {
    decode_args args = {.input = {frame.data, frame.size, NULL}, .results = result};
    if (dcti_mix_frame(mix, &plan->grid, decode_space(plan), &args.batch))
        dcti_enqueue_decode_stages(mix->cuda, &mix->to, *plan, dcti_make_surface(pixels), &args);
}

dctile_status dcti_cuda_mixed_decode_setup(cuda_context *cuda, const mixed_limits *limits) {
    size_t spaces[2] = {0};
    queue load = loader(cuda, cudaSuccess);
    /* The first two take the most room, and between them these run every stage. */
    static const dctile_shape samples[] = {
        {TILE, TILE, 16, DCTILE_SAMPLING_444, 1},
        {TILE, MAX_SLICE_ROWS + TILE, 16, DCTILE_SAMPLING_444, 1},
        {TILE, TILE, 8, DCTILE_SAMPLING_RGB, 0},
        {TILE, TILE, 8, DCTILE_SAMPLING_GRAY, 0}};
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        const frame_grid grid = make_grid(&samples[i]);
        /* No plan has more in its surfaces than deep chroma and deep RGBA, or later that again. */
        const size_t plane = (size_t)TILE * grid.shape.height * sizeof(uint16_t),
                     own = dcti_decode_workspace(&grid, (2 + 4) * plane, 4 * plane).stride;
        spaces[i % 2] = own > spaces[i % 2] ? own : spaces[i % 2];
        dcti_load_decode_stages(cuda, &load, &(batch_args){.grid = grid, .frames = 1});
    }
    for (int channels = 1; channels <= MAX_PLANES; channels++)
        dcti_resize(&load, &(batch_args){0}, &(resizing){.channels = channels});
    dcti_refuse(&load, NULL, DCTILE_OK);
    if (load.error == cudaSuccess)
        load.error = dcti_reserve_mixer(
            &cuda->mixed_decoder,
            room_for(limits, (mixed_room){spaces[0], decode_table()}, spaces[1]), TABLE_SLOTS);
    return dcti_cuda_status(cuda, load.error);
}

dctile_status dcti_cuda_mixed_decode(cuda_context *cuda, const decode_call *call, void *stream) {
    if (!dcti_cuda_reaches(cuda, stream, call->sets->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    mixing mix = dcti_begin_mixing(cuda, &cuda->mixed_decoder, stream, decode_units(call));
    for (const decode_set *set = call->sets; set < call->sets + call->count; set++) {
        if (set->refusal)
            refuse(&mix, set->results, set->refusal);
        else if (!dcti_cuda_reaches(cuda, stream, set->frames->data, 1) ||
                 !dcti_cuda_reaches_planes(cuda, stream, &set->pixels, &(bool){0}))
            refuse(&mix, set->results, DCTILE_ERROR_POINTER);
        else
            dcti_mix_decode(&mix, &set->plan, &set->pixels, *set->frames, set->results);
    }
    return dcti_end_mixing(&mix);
}

/* ---- Encoding ---- */

/* A pass analyses narrow colour, other colour and alpha apart. Then it has three more stages, or
 * five if it measures, or one if it is a probe. */
static size_t encode_table(bool has_byte_limit, bool has_psnr, size_t header_bytes) {
    const size_t size_passes = has_byte_limit ? MAX_SEARCH_PASSES : 1,
                 error_passes = has_psnr ? MAX_SEARCH_PASSES : 0,
                 probes = has_byte_limit ? PROBES : 0;
    return table_room(sizeof(surface_pair)) + table_room(sizeof(dctile_controls)) +
           sizeof(encoder_constants) + table_room(header_bytes) + 2 * TABLE_ALIGNMENT +
           (3 + probes + 2 * error_passes) * table_room(sizeof(encode_args)) +
           error_passes * table_room(sizeof(decode_args)) +
           launch_room(4 + 3 * probes + 6 * size_passes + 8 * error_passes, MAX_DETAIL_BYTES);
}

mixed_room dcti_mixed_encode_room(const encode_plan *plan) {
    return (mixed_room){dcti_encode_workspace(plan).stride,
                        encode_table(plan->goal.max_bytes, plan->goal.wants_psnr,
                                     slice_table_offset(&plan->header))};
}

/* NULL without memory. */
static const coefficient_weights *mix_weights(mixing *mix, const encode_plan *plan) {
    const coefficient_weights *host = dcti_cuda_weights(mix->cuda, plan);
    int kind = 0;
    while (kind < mix->kinds && mix->weights[kind].host != host)
        kind++;
    if (!host || kind == WEIGHT_KINDS)
        return NULL;
    if (kind == mix->kinds) {
        mix->weights[mix->kinds++].host = host;
        mix->weights[kind].device = dcti_add_to_table(mix->to.merges, host, sizeof *host);
    }
    return mix->weights[kind].device;
}

void dcti_mix_encode(mixing *mix, const encode_set *given) {
    const encode_plan *plan = given->plan;
    merger *table = mix->to.merges;
    encode_args args = dcti_encode_args(plan, given->header);
    encode_set set = *given;
    args.weights = mix_weights(mix, plan);
    table->overflows |= !args.weights;
    if (!dcti_mix_frame(mix, &plan->grid, dcti_encode_workspace(plan), &args.batch))
        return;
    /* The header follows the constants. It is read by whole words, and up to a timestamp's end. */
    static const uint8_t zeros[TABLE_ALIGNMENT];
    args.constants =
        dcti_add_to_table(table, &(encoder_constants){plan->goal}, sizeof(encoder_constants));
    dcti_add_to_table(table, set.header, slice_table_offset(&plan->header));
    dcti_add_to_table(table, zeros, sizeof zeros);
    if (set.controls)
        set.controls = dcti_add_to_table(table, set.controls, sizeof *set.controls);
    dcti_enqueue_encode_stages(mix->cuda, &mix->to, &set, false, NULL, &args);
}

dctile_status dcti_cuda_mixed_encode_setup(cuda_context *cuda, const mixed_limits *limits,
                                           const encode_plan *samples) {
    size_t spaces[2] = {0};
    queue load = loader(cuda, cudaSuccess);
    for (int i = 0; i < SAMPLE_PLANS; i++) {
        const size_t own = dcti_encode_workspace(&samples[i]).stride;
        spaces[i % 2] = own > spaces[i % 2] ? own : spaces[i % 2];
        dcti_load_encode_stages(cuda, &load, &samples[i]);
    }
    dcti_refuse(&load, NULL, DCTILE_OK);
    const size_t table = encode_table(limits->has_byte_limit, limits->has_psnr, PLAIN_HEADER_BYTES);
    mixed_room room = room_for(limits, (mixed_room){spaces[0], table}, spaces[1]);
    room.table += weight_room(limits->count) + limits->metadata;
    if (load.error == cudaSuccess)
        load.error = dcti_reserve_mixer(&cuda->mixed_encoder, room, TABLE_SLOTS);
    return dcti_cuda_status(cuda, load.error);
}

dctile_status dcti_cuda_mixed_encode(cuda_context *cuda, const encode_call *call, void *stream) {
    if (!dcti_cuda_reaches(cuda, stream, call->sets->results, sizeof(uint64_t)))
        return DCTILE_ERROR_POINTER;
    mixing mix = dcti_begin_mixing(cuda, &cuda->mixed_encoder, stream, encode_units(call));
    for (const encode_set *set = call->sets; set < call->sets + call->count; set++) {
        if (set->refusal)
            refuse(&mix, set->results, set->refusal);
        else if (!dcti_cuda_reaches(cuda, stream, set->output, 1) ||
                 !dcti_cuda_reaches_planes(cuda, stream, &set->pixels, &(bool){0}))
            refuse(&mix, set->results, DCTILE_ERROR_POINTER);
        else
            dcti_mix_encode(&mix, set);
    }
    return dcti_end_mixing(&mix);
}
