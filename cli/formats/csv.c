// CSV and TSV. cli/table has the stages of reading.
#include "formats/format.h"

#include "memory.h"
#include "number.h"
#include "table/table.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// One column is a list. So is one row, unless it is one element.
static shape shape_of(const table *t) {
    uint64_t rows = (uint64_t)(data_end(t) - data_begin(t));
    bool is_element = t->element.numbers.count == t->column_count;
    if (t->column_count == 1) return (shape){1, {rows}};
    if (rows == 1 && !t->header && !is_element) return (shape){1, {t->column_count}};
    return (shape){2, {rows, t->column_count}};
}

// What the file has beyond the numbers and their names, or NULL.
static const char *unread_part(const table *t) {
    if (t->given.first_line || t->given.last_line) return "what lies outside its :lines";
    bool *is_read = NEW(bool, t->width);
    for (uint32_t index = 0; index < t->column_count; index++) is_read[t->columns[index]] = true;
    for (const row *r = data_begin(t); r < data_end(t); r++)
        for (uint32_t column = 0; column < r->width; column++)
            if (!is_read[column] && *cell_at(t, r, column)) return column_title(t, column);
    return NULL;
}

bool csv_read(contents *file, const read_request *request, array *result) {
    table *t = NEW(table, 1);
    t->path = file->path;
    if (request->element && !layout_of(request->element, &t->element)) return false;
    if (!table_parse_settings(request->settings, &t->given) || !text_decode(file) ||
        !table_split(t, (char *)file->bytes) || !table_find_data(t) || !table_choose_columns(t) ||
        !table_read_numbers(t, &result->texts) || !table_check_ends(t, result->texts))
        return false;
    const char *unread = unread_part(t);
    if (unread) file_note_input(t->path, unread);
    result->axes = shape_of(t);
    result->table = t;
    result->doubt = t->given.columns ? NULL : t->doubt;
    return true;
}

void csv_check_name(const array *data, const char *argument) {
    const table *t = data->table;
    if (!t || !t->header || t->given.columns || t->column_count == 1 || t->element.numbers.count > 1) return;
    for (uint32_t index = 0; index < t->column_count; index++) {
        const char *name = cell_at(t, t->header, t->columns[index]);
        if (strcasecmp(name, argument) != 0) continue;
        WARN_ON(t, t->header, "all %u columns are read, row by row. For '%s' alone, add :columns=%s to the file's name",
                t->column_count, name, name);
        return;
    }
}

const char *csv_place(const array *data, uint64_t index) {
    const table *t = data->table;
    return format_text("%s:%u, %s", t->path, data_begin(t)[index / t->column_count].line,
                       column_title(t, t->columns[index % t->column_count]));
}

// ---- Writing ----

// A float gets the fewest digits that give it back, whether its reader rounds once or goes through a double. It keeps
// its ".0", so that no reader takes it for an integer or a header.
static void write_number(FILE *stream, weft_scalar scalar, const unsigned char *from) {
    long double number = number_load(scalar, from);
    if (!scalar_is_float(scalar)) {
        if (number < 0)
            fprintf(stream, "%lld", (long long)number);
        else
            fprintf(stream, "%llu", (unsigned long long)number);
        return;
    }
    double value = (double)number;
    if (!isfinite(value)) {
        fputs(isnan(value) ? "nan" : value < 0 ? "-inf" : "inf", stream);
        return;
    }
    char text[32];
    unsigned char back[sizeof(double)];
    for (int digits = scalar == WEFT_SCALAR_DOUBLE ? 15 : scalar == WEFT_SCALAR_FLOAT ? 6 : 3; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (number_store(scalar, strtod(text, NULL), back) && number_load(scalar, back) == number &&
            (scalar != WEFT_SCALAR_FLOAT || strtof(text, NULL) == value))
            break;
    }
    fputs(text, stream);
    if (!strpbrk(text, ".e")) fputs(".0", stream);
}

// A row is an element of several numbers, or else the last axis. A struct's members get a header.
bool csv_write(output_file *file, const array *data) {
    char separator = file_has_extension(file->path, ".tsv") ? '\t' : ',';
    const layout *element = data->element;
    const leaf *parts = element && (element->numbers.count > 1 || element->has_members) ? element->numbers.items : NULL;
    uint64_t width = parts ? element->numbers.count : data->axes.rank > 1 ? data->axes.extents[data->axes.rank - 1] : 1;
    for (uint64_t column = 0; parts && element->has_members && column < width; column++)
        fprintf(file->stream, "%s%c", parts[column].path + (*parts[column].path == '.'),
                column + 1 < width ? separator : '\n');
    const unsigned char *at = data->bytes, *end = at + shape_count(&data->axes) * data->item_size;
    while (at < end && !ferror(file->stream))
        for (uint64_t column = 0; column < width; column++) {
            weft_scalar scalar = parts ? parts[column].scalar : data->scalar;
            write_number(file->stream, scalar, at);
            putc(column + 1 < width ? separator : '\n', file->stream);
            at += scalar_size(scalar);
        }
    return true;
}
