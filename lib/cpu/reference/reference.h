/* The reference's stages: plain scalar code that defines the format. Tiles have a pitch of TILE. */
#ifndef DCTILE_CPU_REFERENCE_REFERENCE_H
#define DCTILE_CPU_REFERENCE_REFERENCE_H

#include "cpu/stages.h"

extern const cpu_stages dcti_reference_stages;

/* A tile of a plane, sample by sample. */
void dcti_reference_load_tile(const frame_job *job, int p, int column, int row, float *tile);
void dcti_reference_forward_tile(int size, float *tile);
void dcti_reference_inverse_tile(int partition, int shift, float *tile);

void dcti_reference_analyse(const frame_job *job, int slice, const unit_list *units);
void dcti_reference_write_tokens(const frame_job *job, int plane, const unit_list *units, span next,
                                 plain_slice *out);
bool dcti_reference_read_tokens(const frame_job *job, int slice, const plain_slice *in,
                                const unit_list *units);
void dcti_reference_synthesise(const frame_job *job, int plane, const unit_head *head,
                               const uint32_t *pairs, int shift, float *tile);
void dcti_reference_restore(const frame_job *job, const joint_units *units, int shift,
                            float *const *tiles);
/* As code_directly() of cpu/direct_tiles.h. */
uint32_t dcti_reference_code_directly(const frame_job *job, const unit_list *list, int plane,
                                      int unit, int apart, uint32_t start, const float *samples);

/* The scan_entry() of a position in a unit of this mode, and its coefficient in a tile. */
static inline uint32_t entry_at(const frame_job *job, int mode, uint32_t position) {
    return job->rules
        ->scan[scan_of(mode)][cell_size(partition_of(mode), (int)position / CELL_AREA)][position];
}

static inline float *place_of(float *tile, uint32_t entry) {
    return tile + scan_y(entry) * TILE + scan_x(entry);
}

#endif
