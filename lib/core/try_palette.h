/* The trial of a palette: a tile's colours are counted, sorted, and merged as far as is allowed. */
#ifndef DCTILE_CORE_TRY_PALETTE_H
#define DCTILE_CORE_TRY_PALETTE_H

#include "core/trial.h"

enum {
    KEY_BITS = 16, /* for each component */
    KEY_HALF = 1 << (KEY_BITS - 1),
    NO_LEADER = MOST_COLOURS,
};

SHARED unsigned long long key_at(const trial_space *space, int planes, int at) {
    unsigned long long key = 1;
    UNROLL
    for (int c = 0; c < 3; c++)
        key = key << KEY_BITS |
              (uint32_t)(KEY_HALF + (c < planes ? (int)space->samples[c].at[at] : 0));
    return key;
}

SHARED int component_of(unsigned long long key, int c) {
    return (int)(key >> KEY_BITS * (2 - c) & UINT16_MAX) - KEY_HALF;
}

/* The table has room for every pixel. */
TEAM uint32_t find_slot(trial_space *space, unsigned long long key) {
    uint32_t slot = (uint32_t)(key * 0x9E3779B97F4A7C15ULL >> 54);
    for (;; slot = (slot + 1) % COLOUR_SLOTS) {
        const unsigned long long found = TEAM_CLAIM(&space->table.keys[slot], key);
        if (found == key)
            return slot;
        if (found == 0) {
            const uint32_t number = TEAM_ADD(&space->list.count, 1);
            if (number < MOST_COLOURS)
                space->list.slots[number] = (uint16_t)slot;
            return slot;
        }
    }
}

/* Leaves each pixel's slot in space->work, and the colours in space->list. False if there are too
 * many. */
TEAM bool list_colours(int planes, trial_space *space) {
    colour_table *table = &space->table;
    colour_list *list = &space->list;
    FOR_TEAM (i, COLOUR_SLOTS)
        table->keys[i] = table->counts[i] = 0;
    if (TEAM_RANK == 0)
        list->count = 0;
    TEAM_SYNC();
    unsigned long long last = 0;
    uint32_t slot = 0;
    FOR_TEAM (i, TILE_AREA) {
        const int at = i / TILE * PITCH + i % TILE;
        const unsigned long long key = key_at(space, planes, at);
        slot = key == last ? slot : find_slot(space, key);
        last = key;
        TEAM_ADD(&table->counts[slot], 1);
        space->work.at[at] = (float)slot;
    }
    TEAM_SYNC();
    const int count = (int)list->count;
    TEAM_SYNC();
    if (count > MOST_COLOURS)
        return false;
    /* A colour's place is the number of smaller keys. Its slot keeps that. */
    FOR_TEAM (i, count)
        list->keys[i] = table->keys[list->slots[i]];
    TEAM_SYNC();
    FOR_TEAM (i, count) {
        const unsigned long long key = list->keys[i];
        int place = 0;
        for (int other = 0; other < count; other++)
            place += list->keys[other] < key;
        list->leaders[i] = (uint16_t)place;
    }
    TEAM_SYNC();
    FOR_TEAM (i, count) {
        const int own = list->slots[i], place = list->leaders[i];
        list->keys[place] = table->keys[own];
        list->counts[place] = (uint16_t)table->counts[own];
        table->counts[own] = (uint32_t)place;
    }
    TEAM_SYNC();
    return true;
}

/* One warp finds the commonest colour, of those without a leader if `unled`. Negative if none. */
TEAM int commonest_colour(const colour_list *list, bool unled) {
    uint32_t best = 0;
    EACH_LANE (i, list->count)
        best = max_u32(best, unled && list->leaders[i] != NO_LEADER
                                 ? 0
                                 : (uint32_t)(list->counts[i] * MOST_COLOURS + i));
    best = WARP_MAX(best);
    return best ? (int)(best % MOST_COLOURS) : -1;
}

/* How far a colour may be moved. */
typedef struct merge_rule {
    float reach;  /* as a squared distance */
    int furthest; /* in any component */
    float price;  /* of a squared error, as a cost */
} merge_rule;

/* A colour that covers an area may move less, or the area would show the edges of its tiles. */
enum {
    FEW_PIXELS = 48
};

SHARED int cost_of_error(const merge_rule *rule, float squares) {
    return (int)fminf(squares * rule->price, 1 << 20);
}

/* One warp has colours join a leader, if that is within reach and their nearest so far. */
TEAM void follow_leader(const merge_rule *rule, int leader, colour_list *list) {
    EACH_LANE (i, list->count) {
        float distance = 0;
        int furthest = 0;
        UNROLL
        for (int c = 0; c < 3; c++) {
            const int apart = component_of(list->keys[i], c) - component_of(list->keys[leader], c);
            distance = fmaf((float)apart, (float)apart, distance);
            furthest = max_int(furthest, abs_int(apart));
        }
        const float reach = rule->reach * FEW_PIXELS / (float)max_int(list->counts[i], FEW_PIXELS);
        if (distance <= reach && furthest <= rule->furthest &&
            (list->leaders[i] == NO_LEADER || distance < list->distances[i])) {
            list->leaders[i] = (uint16_t)leader;
            list->distances[i] = distance;
        }
    }
}

/* The commonest colours lead, and stay exact. They end too far apart to merge in a later
 * generation. */
TEAM void merge_colours(const merge_rule *rule, colour_list *list) {
    const bool merges = rule->reach >= 1;
    EACH_WARP (only, 1) {
        EACH_LANE (i, list->count) {
            list->leaders[i] = (uint16_t)(merges ? (int)NO_LEADER : i);
            list->distances[i] = 0;
        }
        for (int leader = merges ? commonest_colour(list, true) : -1; leader >= 0;
             leader = commonest_colour(list, true))
            follow_leader(rule, leader, list);
        int kept = 0, error = 0;
        EACH_LANE (i, list->count) {
            kept += list->leaders[i] == i;
            error += cost_of_error(rule, list->distances[i] * (float)list->counts[i]);
        }
        kept = WARP_SUM(kept);
        error = WARP_SUM(error);
        if (IS_FIRST_LANE) {
            list->kept = (uint32_t)kept;
            list->error = error;
        }
    }
    TEAM_SYNC();
}

/* The index of a colour's leader, in a palette where G rises. */
SHARED int rising_index(const colour_list *list, int colour) {
    if (list->kept == list->count)
        return colour;
    int index = 0;
    for (int other = 0, leader = list->leaders[colour]; other < leader; other++)
        index += list->leaders[other] == other;
    return index;
}

/* Turns the slots in space->work into indexes, and lists the colour of each index in list.slots.
 * The palette begins at the end that is nearer to the first pixel, which is usually the paper, so
 * that the DCs stay as they are from tile to tile. Returns whether G falls. */
TEAM bool number_colours(trial_space *space) {
    colour_list *list = &space->list;
    const int last = (int)list->kept - 1;
    const bool falls =
        2 * rising_index(list, (int)space->table.counts[(int)space->work.at[0]]) > last;
    FOR_TEAM (i, list->count) {
        const int rising = rising_index(list, i), index = falls ? last - rising : rising;
        list->distances[i] = (float)index;
        if (list->leaders[i] == i)
            list->slots[index] = (uint16_t)i;
    }
    TEAM_SYNC();
    EACH_WARP (y, TILE)
        EACH_COLUMN (x) {
            float *at = space->work.at + y * PITCH + x;
            *at = list->distances[space->table.counts[(int)*at]];
        }
    TEAM_SYNC();
    return falls;
}

/* Component c of an entry, from the first entry's and in units of the scale. */
SHARED int entry_value(const colour_list *list, int scale, int c, int index) {
    const int value = component_of(list->keys[list->slots[index]], c) -
                      component_of(list->keys[list->slots[0]], c);
    return scale == 1 ? value : value / scale;
}

SHARED int departure_step(const colour_list *list, int scale, int c, int detail, int index) {
    return entry_value(list, scale, c, index) - sloped(detail, entry_value(list, scale, 0, index)) -
           entry_value(list, scale, c, index - 1) +
           sloped(detail, entry_value(list, scale, 0, index - 1));
}

/* One warp picks the slope of R or B: that of grey, or that from the first entry to the last. */
TEAM int choose_ramp(const colour_list *list, int scale, int c) {
    const int last = (int)list->kept - 1, green = entry_value(list, scale, 0, last);
    const float ratio = green ? (float)entry_value(list, scale, c, last) / (float)green : 1;
    const int detail = (int)nearest_whole(within((ratio - 1) * SLOPE_ONE, INT8_MAX)) & UINT8_MAX;
    int gain = 0;
    EACH_LANE (i, last)
        gain += level_cost((float)departure_step(list, scale, c, 0, i + 1), SPARSE_FLOOR) -
                level_cost((float)departure_step(list, scale, c, detail, i + 1), SPARSE_FLOOR);
    return WARP_SUM(gain) > DETAIL_BITS * BIT ? detail : 0;
}

/* The levels of the second and third units. */
TEAM void write_palette(int scale_code, int opening, int mode, trial_space *space) {
    const colour_list *list = &space->list;
    const int last = (int)list->kept - 1, scale = scale_of(scale_code);
    EACH_WARP (y, TILE)
        EACH_COLUMN (x)
            space->levels[1][y * TILE + x] = space->levels[2][y * TILE + x] = 0;
    TEAM_SYNC();
    EACH_WARP (c, 3) {
        const int detail = c ? choose_ramp(list, scale, c) : 0;
        EACH_LANE (i, last) {
            const int step = entry_value(list, scale, 0, i + 1) - entry_value(list, scale, 0, i);
            if (c == 0)
                space->levels[1][i + 1] = (float)folded(abs_int(step));
            else
                space->levels[2][departure_position(last, c, i + 1)] =
                    (float)departure_step(list, scale, c, detail, i + 1);
        }
        const unit_head head = {component_of(list->keys[list->slots[0]], c),
                                0,
                                (uint8_t)mode,
                                0,
                                0,
                                (uint8_t)detail,
                                0,
                                0};
        if (c && IS_FIRST_LANE)
            space->heads[c] = head;
    }
    if (TEAM_RANK == 0) {
        space->levels[2][opening_position(last)] = (float)folded(opening);
        space->levels[2][scale_position(last)] = (float)folded(scale_code);
    }
    TEAM_SYNC();
    EACH_WARP (i, 2 * STRIPS) {
        int pairs = 0, cost = 0, magnitudes = 0;
        EACH_LANE (k, STRIP_AREA)
            tally_level(space->levels[1 + i / STRIPS][i % STRIPS * STRIP_AREA + k], &pairs, &cost,
                        &magnitudes);
        leave_tally(space, 1 + i / STRIPS, i % STRIPS, pairs, cost, magnitudes);
    }
    TEAM_SYNC();
}

/* After list_colours(). Returns the cost of its errors. */
TEAM int try_palette(const merge_rule *rule, int scale_code, bool fields, trial_space *space) {
    merge_colours(rule, &space->list);
    const bool falls = number_colours(space);
    const int last = (int)space->list.kept - 1;
    sweep how = {0, space->work.at[0], 1, (float)last};
    set_borders(&how, space);
    price_predictors(SWEEP_INDEXES, &how, 1, SPARSE_FLOOR, space);
    const int partition = choose_predictors(space, &how);
    take_levels(SWEEP_INDEXES, &how, 0, space);
    leave_head(space, 0, make_mode(partition, WAY_PALETTE, fields),
               component_of(space->list.keys[space->list.slots[0]], 0), how.predictors, last);
    write_palette(scale_code, 2 * (int)how.origin + falls, make_mode(WHOLE, WAY_PALETTE, fields),
                  space);
    return space->list.error;
}

#endif
