// What kernels that print leave in their launch's `print` buffer, and how that becomes text.
//
// The buffer is a header and then records. Any number of launches, of any modules, can fill one: the runtime zeroes the
// header before the first, and after the last reads the header and then `kept_words` words of records.
#ifndef WEFT_BUILDER_PRINT_H
#define WEFT_BUILDER_PRINT_H

#include "base/text.h"
#include "builder/module.h"

// The buffer is aligned to 16, and holds at least this.
typedef struct weft__print_header {
    uint64_t asked_words; // by every record, kept or not
    uint64_t lost_count;  // the records that did not fit
    uint32_t kept_words;
    uint32_t reserved[3];
} weft__print_header;

// A message's values follow, a word for each scalar, or two for one of 64 bits. A thread's records are in its order.
typedef struct weft__print_record {
    uint32_t word_count; // with these three
    uint32_t tag;        // of the launch, which tells the runtime whose module knows the format
    uint32_t format;
} weft__print_record;

// A message is pieces[0], the first value, pieces[1], and so on to pieces[count].
typedef struct weft__format {
    const char *const *pieces;
    const weft_type *const *types;
    uint32_t count, word_count;
} weft__format;

// The record at word `*position` of the `word_count` words after the header, moving `*position` past it. NULL at the
// end, or at a record that an unchecked kernel has damaged.
const weft__print_record *weft__print_next(const uint32_t *words, uint32_t word_count, uint32_t *position);

// Appends the message, with no newline of its own. False if the record is not one of this module's.
bool weft__print_text(const weft_module *module, const weft__print_record *record, weft__text *text);

#endif
