/* Derives output names, and refuses command lines that would overwrite the wrong file. */
#include "targets.h"

#include "tools/io/spared.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* What a clip's name gains in a folder, as messages spell it and as a count of digits. */
#define FRAME_NUMBER "%04d"
enum {
    FRAME_DIGITS = 4,
    NEW_FOLDER_MODE = 0777,
};

static const char *last_operand(const settings *chosen) {
    return chosen->operands[chosen->operand_count - 1];
}

bool target_is_folder(const settings *chosen) {
    const char *path = last_operand(chosen);
    struct stat status;
    return (*path && !*basename(path)) ||
           (strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode));
}

size_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? (size_t)(dot - name) : strlen(name);
}

int compare_stems(const void *a, const void *b) {
    const char *first = basename(*(char *const *)a), *second = basename(*(char *const *)b);
    size_t length = stem_length(first), other = stem_length(second);
    return length == other ? memcmp(first, second, length) : length < other ? -1 : 1;
}

static bool check_folder_inputs(const settings *chosen, problem *why) {
    size_t count = chosen->operand_count - 1;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(chosen->operands[i], "-") || numbered_parse(chosen->operands[i]).suffix)
            return FAIL(why, "%s: this input needs the name of an output file, not a folder",
                        chosen->operands[i]);
    char **sorted = calloc(chosen->operand_count, sizeof *sorted);
    if (!sorted)
        return FAIL(why, "out of memory");
    qsort(memcpy(sorted, chosen->operands, count * sizeof *sorted), count, sizeof *sorted,
          compare_stems);
    bool distinct = true;
    for (size_t i = 1; distinct && i < count; i++)
        if (!compare_stems(&sorted[i - 1], &sorted[i]))
            distinct = FAIL(why, "%s and %s would have the same name in %s", sorted[i - 1],
                            sorted[i], last_operand(chosen));
    free(sorted);
    return distinct;
}

const file_type *requested_type(const settings *chosen) {
    if (chosen->format || target_is_folder(chosen))
        return chosen->format;
    const file_type *type = type_of_path(last_operand(chosen));
    return type && type->name ? type : NULL;
}

bool check_targets(const settings *chosen, bool writes_coded, bool joins, problem *why) {
    const char *path = last_operand(chosen), *name = basename(path);
    if (target_is_folder(chosen))
        return check_folder_inputs(chosen, why);
    if (chosen->operand_count > 2 && !joins)
        return FAIL(
            why, "%s: with several inputs OUT must be a folder; end it with / to create one", path);
    /* `dctile encode *.png` must not overwrite the second of two pictures. */
    const file_type *type = requested_type(chosen);
    if (type && type->muxer && numbered_parse(path).suffix)
        return FAIL(why, "%s: MOV and Matroska files are not numbered", path);
    if (writes_coded)
        return (type ? type->coded : !type_of_path(path)) ||
               FAIL(why,
                    "%s: this name is that of a picture or of other video; end it "
                    "in " EXTENSIONS_CODED,
                    path);
    if (type ? !type->pixels : name[stem_length(name)] && !chosen->read.raw.layout)
        return FAIL(why, "%s: end the name in " EXTENSIONS_WRITTEN ", or give --format", path);
    return true;
}

bool prepare_targets(const settings *chosen, problem *why) {
    const char *target = last_operand(chosen);
    if (target_is_folder(chosen) && mkdir(target, NEW_FOLDER_MODE) && errno != EEXIST)
        return FAIL(why, "%s: cannot create the folder: %s", target, strerror(errno));
    return spare_inputs(chosen->operands, chosen->operand_count - 1, why);
}

bool target_path(const settings *chosen, const char *input_path, const file_type *type,
                 bool many_frames, char path[PATH_MAX], numbered_name *target, problem *why) {
    const int extension = 1 + (int)strcspn(type->extensions + 1, ".");
    const char *out = last_operand(chosen), *name = basename(input_path);
    const bool folder = target_is_folder(chosen), numbers = type->one_frame && many_frames;
    int length = folder
                     ? snprintf(path, PATH_MAX, "%s%s%.*s%s%.*s", out, *basename(out) ? "/" : "",
                                (int)(chosen->keeps_extension ? strlen(name) : stem_length(name)),
                                name, numbers ? "-" FRAME_NUMBER : "", extension, type->extensions)
                     : snprintf(path, PATH_MAX, "%s", out);
    if (length >= PATH_MAX)
        return FAIL(why, "%s: the name is too long", out);
    /* A %d that came from the input's own name is only text. */
    *target = folder ? (numbered_name){.path = path} : numbered_parse(path);
    if (folder && numbers) {
        const char *sign = strrchr(path, '%');
        *target =
            (numbered_name){path, (int)(sign - path), FRAME_DIGITS, sign + strlen(FRAME_NUMBER)};
    }
    return true;
}
