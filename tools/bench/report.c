/* Writes the table and the CSV file. */
#include "report.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MIN_COLUMN = 7,
    LINE_SIZE = 2048
};

static FILE *csv;
static const char *csv_path, *suite_name;
static char heading[LINE_SIZE]; /* the figures' names, as last printed */

subject subject_of(const char *codec, const frame *source) {
    return (subject){.codec = codec, .source = source, .quality = NAN, .bytes = NAN, .psnr = NAN};
}

void subject_note(subject *row, const char *format, ...) {
    const size_t used = strlen(row->setting);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(row->setting + used, sizeof row->setting - used, format, arguments);
    va_end(arguments);
}

static void flush(void) {
    if (fflush(stdout) != 0)
        fail_on_file("standard output");
    if (csv && fflush(csv) != 0)
        fail_on_file(csv_path);
}

void report_to_csv(const char *path) {
    csv_path = path;
    csv = fopen(path, "w");
    if (!csv)
        fail_on_file(path);
    fputs("suite,codec,width,height,format,setting,quality,bpp,psnr,figure,value\n", csv);
    flush();
}

void report_begin(const char *suite, const char *summary, const char *device) {
    suite_name = suite;
    heading[0] = '\0';
    printf("\n%s: %s%s%s\n", suite, summary, *device ? ", on " : "", device);
    flush();
}

static int column_width(const figure *column) {
    const int width = (int)strlen(column->name);
    return width > MIN_COLUMN ? width : MIN_COLUMN;
}

static void print_heading_if_new(const figure *figures, size_t count) {
    char names[LINE_SIZE] = "";
    for (size_t i = 0; i < count; i++) {
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, " %*s", MIN_COLUMN, figures[i].name);
    }
    if (strcmp(names, heading) == 0)
        return;
    memcpy(heading, names, sizeof heading);
    printf("%-9s %-9s %-9s %-22s %5s %6s %6s%s\n", "codec", "size", "format", "setting", "q", "bpp",
           "dB", names);
}

static void print_number(double value, int width, int decimals) {
    if (isnan(value))
        printf(" %*s", width, "-");
    else
        printf(" %*.*f", width, decimals, value);
}

static void write_number(double value, char end) {
    if (!isnan(value))
        fprintf(csv, "%.6g", value);
    fputc(end, csv);
}

void report_row(const subject *row, const figure *figures, size_t count) {
    const frame *source = row->source;
    const char *format = source->kind->name;
    const double bpp = 8 * row->bytes / source->pixels;
    char size[sizeof "4294967295x4294967295"];
    snprintf(size, sizeof size, "%ux%u", source->size.width, source->size.height);

    print_heading_if_new(figures, count);
    printf("%-9s %-9s %-9s %-22s", row->codec, size, format, row->setting);
    print_number(row->quality, 5, 1);
    print_number(bpp, 6, 3);
    print_number(row->psnr, 6, 2);
    for (size_t i = 0; i < count; i++) {
        const double value = figures[i].value;
        print_number(value, column_width(&figures[i]), value < 1 ? 4 : value < 100 ? 2 : 1);
    }
    putchar('\n');

    for (size_t i = 0; csv && i < count; i++) {
        fprintf(csv, "%s,%s,%u,%u,%s,%s,", suite_name, row->codec, source->size.width,
                source->size.height, format, row->setting);
        write_number(row->quality, ',');
        write_number(bpp, ',');
        write_number(row->psnr, ',');
        fprintf(csv, "\"%s\",", figures[i].name);
        write_number(figures[i].value, '\n');
    }
    flush();
}
