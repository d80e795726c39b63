#include "table/table.h"

#include "memory.h"
#include "text.h"

const char *row_text(const table *t, const row *r) {
    char joined[128] = "", separator = t->separator == '\t' ? ' ' : t->separator;
    size_t length = 0;
    for (uint32_t column = 0; column < r->width && length < sizeof joined; column++)
        length += (size_t)snprintf(joined + length, sizeof joined - length, "%.*s%.100s", column > 0, &separator,
                                   cell_at(t, r, column));
    return text_excerpt(joined);
}

const char *column_title(const table *t, uint32_t column) {
    const char *name = t->header ? cell_at(t, t->header, column) : "";
    return *name ? format_text("column %u ('%s')", column + 1, text_excerpt(name))
                 : format_text("column %u", column + 1);
}

const char *lines_advice(uint32_t first, uint32_t last) {
    return format_text("add :lines=%.0u-%.0u to the file's name", first, last); // 0 prints as nothing
}
