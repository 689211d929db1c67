/* Formats errors, and prints users' text so that it stays text on a terminal and in JSON. */
#include "messages.h"

#include <stdarg.h>
#include <stdint.h>

#define ERASE_LINE "\r\033[K"

static bool status_shown; /* guarded by the lock of stderr */

void problem_set(problem *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

/* The length of the UTF-8 character at `text`, or 0 if there is none. JSON is UTF-8 in every
 * locale, so mbrtowc() does not serve. */
static int next_character(const unsigned char *text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xC0 || *code >= 0xF8)
        return 0;
    int length = 2 + (*code >= 0xE0) + (*code >= 0xF0);
    *code &= 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code < 0xE000;
    return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

/* C0 and C1 controls, and the characters that break a line or reverse its direction. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

void print_text(FILE *stream, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        int length = next_character(at, &code);
        if (length && !is_control(code)) {
            fwrite(at, 1, length, stream);
            at += length;
        } else {
            fprintf(stream, "\\x%02x", *at++);
        }
    }
}

void print_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code;
        int length = next_character(at, &code);
        if (!length)
            fputs("\\ufffd", stream);
        else if (code == '"' || code == '\\')
            fprintf(stream, "\\%c", *at);
        else if (is_control(code))
            fprintf(stream, "\\u%04x", code);
        else
            fwrite(at, 1, length, stream);
        at += length ? length : 1;
    }
    fputc('"', stream);
}

void show_status(const char *line) {
    flockfile(stderr);
    if (line || status_shown)
        fprintf(stderr, ERASE_LINE "%s", line ? line : "");
    status_shown = line != NULL;
    fflush(stderr);
    funlockfile(stderr);
}

void report(const char *format, ...) {
    problem line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    show_status(NULL);
    fputs("dctile: ", stderr);
    print_text(stderr, line.text);
    fputc('\n', stderr);
    funlockfile(stderr);
}
