/* Direct units, from their levels to samples. They hold a tile of one plane, or one of RGB in three
 * units, whose DCs are the G, R and B that the rest counts from.
 *
 * In a predicted unit the levels are residuals. The first unit's detail gives a scale for the tile,
 * and the details of the others say how much of G, and of R, to add to them.
 *
 * In a palette tile the first unit gives each pixel's index, and its detail the last index. The
 * other two list the palette: G in steps, and R and B as they depart from a slope on G. */
#ifndef DCTILE_CORE_DIRECT_H
#define DCTILE_CORE_DIRECT_H

#include "core/finish.h"
#include "core/predict.h"

/* Each back end has its own. It sweeps `count` tiles, and the team may then read them all. */
TEAM void sweep_tiles(sweep_kind kind, const sweep *how, padded_tile *tiles, int count);

enum {
    MOST_COLOURS = 256,
    FIRST_POWER_CODE = 247, /* scales below it are whole numbers from 1, and then powers of two */
    REPEATED_BYTES = 257,   /* the last scale, of 8-bit samples that were stretched to 16 */
    SLOPE_ONE = 32,         /* in a palette */
    SHARE_ONE = 8,
};

typedef struct palette {
    int16_t colours[3][MOST_COLOURS]; /* G, R and B */
} palette;

SHARED int scale_of(int code) {
    return code < FIRST_POWER_CODE ? code + 1
           : code < UINT8_MAX      ? 256 << (code - FIRST_POWER_CODE)
                                   : (int)REPEATED_BYTES;
}

/* What a predicted unit leaves out of R or B. Its detail has the eighths of G and of R, with the
 * bit for all of G flipped. */
SHARED float unrounded_share(int detail, float green, float red) {
    return loose_fma(red, (float)(detail >> 4) / SHARE_ONE,
                     green * ((float)(detail % 16 ^ SHARE_ONE) / SHARE_ONE));
}

SHARED float shared_part(int detail, float green, float red) {
    return nearest_whole(unrounded_share(detail, green, red));
}

SHARED int sloped(int detail, int green) {
    return ((SLOPE_ONE + signed_byte((uint32_t)detail)) * green + SLOPE_ONE / 2) >> 5;
}

/* Where the third unit of a palette tile has each of its values. */
SHARED int departure_position(int last, int c, int entry) {
    return (c - 1) * (last + 1) + entry;
}
SHARED int opening_position(int last) { /* twice the first pixel's index, plus 1 if G falls */
    return last + 1;
}
SHARED int scale_position(int last) {
    return 2 * (last + 1);
}

SHARED int level_at(const padded_tile *tile, int position) {
    return (int)tile->at[position / TILE * PITCH + position % TILE];
}

SHARED uint32_t predictors_of(const unit_head *head) {
    const uint32_t styles =
        partition_of(head->mode) == WHOLE ? style_at(head->styles, 0) * 0x01010101 : head->styles;
    return styles & (PREDICTORS - 1) * 0x01010101U;
}

SHARED float residual_step(const frame_header *header, int way) {
    return way == WAY_BOUNDED ? (float)(2 * header->max_error + 1) : 1;
}

/* ---- The two ways ---- */

SHARED float from_origin(int32_t dc, float scale, float value) {
    return within(loose_fma(value, scale, (float)dc), SAMPLE_LIMIT);
}

/* Component c of every entry. */
SHARED void read_palette(const unit_head *heads, const padded_tile *tiles, int c, palette *out) {
    const int last = heads[0].detail, detail = heads[c].detail;
    const int sign = unfolded(level_at(&tiles[2], opening_position(last))) % 2 ? -1 : 1;
    const float scale = (float)scale_of(unfolded(level_at(&tiles[2], scale_position(last))) % 256);
    for (int i = 0, green = 0, departure = 0; i <= last; i++) {
        if (i > 0) {
            green = min_int(green + unfolded(level_at(&tiles[1], i)), SAMPLE_LIMIT);
            departure += c ? level_at(&tiles[2], departure_position(last, c, i)) : 0;
        }
        const int value = c ? sloped(detail, sign * green) + departure : sign * green;
        const float colour =
            from_origin(heads[c].dc, scale, (float)clamp_int(value, -SWEEP_LIMIT, SWEEP_LIMIT));
        out->colours[c][i] = (int16_t)clamp_int((int)colour, INT16_MIN, INT16_MAX);
    }
}

TEAM void restore_palette(const unit_head *heads, palette *entries, padded_tile *tiles) {
    const int last = heads[0].detail;
    const int first = min_int(unfolded(level_at(&tiles[2], opening_position(last))) / 2, last);
    const sweep how = {predictors_of(&heads[0]), (float)first, 1, (float)last};
    FOR_TEAM (c, 3)
        read_palette(heads, tiles, c, entries);
    sweep_tiles(SWEEP_INDEXES, &how, tiles, 1);
    EACH_WARP (y, TILE)
        EACH_COLUMN (x) {
            const int at = y * PITCH + x, index = (int)tiles[0].at[at];
            tiles[0].at[at] = entries->colours[1][index];
            tiles[1].at[at] = entries->colours[0][index];
            tiles[2].at[at] = entries->colours[2][index];
        }
}

TEAM void restore_predicted(const frame_header *header, const unit_head *heads, int planes,
                            padded_tile *tiles) {
    sweep how[3];
    int pairs = 0;
    IN_REGISTERS
    for (int p = 0; p < planes; p++) {
        const sweep own = {predictors_of(&heads[p]), 0,
                           residual_step(header, way_of(heads[0].mode)), SWEEP_LIMIT};
        how[p] = own;
        pairs += heads[p].pairs;
    }
    if (pairs)
        sweep_tiles(SWEEP_RESTORE, how, tiles, planes);
    const float scale = (float)scale_of(heads[0].detail);
    const unit_head first = heads[0], second = heads[planes / 2], third = heads[planes - 1];
    EACH_WARP (y, TILE) {
        const int row = y * PITCH;
        if (planes == 1) {
            EACH_COLUMN (x)
                tiles[0].at[row + x] = from_origin(first.dc, scale, tiles[0].at[row + x]);
            continue;
        }
        EACH_COLUMN (x) {
            const float g = tiles[0].at[row + x];
            const float r =
                within(tiles[1].at[row + x] + shared_part(second.detail, g, 0), SWEEP_LIMIT);
            const float b = tiles[2].at[row + x] + shared_part(third.detail, g, r);
            tiles[0].at[row + x] = from_origin(second.dc, scale, r);
            tiles[1].at[row + x] = from_origin(first.dc, scale, g);
            tiles[2].at[row + x] = from_origin(third.dc, scale, b);
        }
    }
}

/* ---- A tile ---- */

/* In a lossy frame, R, G and B become its planes, so that they can lie beside those of the DCT. */
TEAM void turn_to_axes(const frame_header *header, int rows, padded_tile *tiles) {
    float axes[3][3], shares[3];
    UNROLL
    for (int p = 0; p < 3; p++) {
        shares[p] = 1 / axis_length(header->axes[p]);
        UNROLL
        for (int c = 0; c < 3; c++)
            axes[p][c] = header->axes[p][c];
    }
    EACH_WARP (y, rows)
        EACH_COLUMN (x) {
            const int at = y * PITCH + x;
            const float r = tiles[0].at[at], g = tiles[1].at[at], b = tiles[2].at[at];
            UNROLL
            for (int p = 0; p < 3; p++)
                tiles[p].at[at] = mix(axes[p], r, g, b) * shares[p];
        }
}

/* A lossless unit of version 1 has its own scan, and its first sample is its DC. */
TEAM void restore_version_1(const unit_head *heads, int planes, padded_tile *tiles) {
    const sweep own = {PREDICT_MEDIAN, 0, 1, SAMPLE_LIMIT}, how[3] = {own, own, own};
    FOR_TEAM (p, planes)
        tiles[p].at[0] = (float)heads[p].dc;
    TEAM_SYNC();
    sweep_tiles(SWEEP_RESTORE, how, tiles, planes);
}

/* The levels of a tile's joint units, none of which has a transform, to its planes at scale
 * 1 / 2^shift. The levels lie in their places among zeros, and the team can see them. */
TEAM void restore_tile(const frame_header *header, const unit_head *heads, int planes, int shift,
                       palette *entries, padded_tile *tiles) {
    const int mode = heads[0].mode;
    if (!is_direct(mode))
        restore_version_1(heads, planes, tiles);
    else if (planes == 3 && way_of(mode) == WAY_PALETTE)
        restore_palette(heads, entries, tiles);
    else
        restore_predicted(header, heads, planes, tiles);
    if (shift || in_fields(mode)) {
        TEAM_SYNC();
        EACH_WARP (p, planes)
            finish_tile(tiles[p].at, PITCH, in_fields(mode), shift, true);
        TEAM_SYNC();
    }
    if (planes == 3 && has_axes(header))
        turn_to_axes(header, TILE >> shift, tiles);
    TEAM_SYNC();
}

#endif
