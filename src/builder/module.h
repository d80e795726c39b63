// What a finished builder leaves, as the layers above it see it.
#ifndef WEFT_BUILDER_MODULE_H
#define WEFT_BUILDER_MODULE_H

#include "base/references.h"
#include "ir/ir.h"
#include "ir/launch.h"

#include <weft/builder.h>

typedef struct weft__parameter {
    const char *name;
    const weft_type *type;
    // In the argument block: of the value; of a weft__buffer_argument for a pointer, or for a byte buffer, which is
    // bound like a `uint *`; or of the struct that ir/resource.h or ir/indirect.h gives for any other resource. Each
    // takes weft_type_size() bytes.
    uint32_t offset;
} weft__parameter;

struct weft_signature {
    const char *name;
    const weft__parameter *parameters, *captures; // the captures lie after the parameters
    uint32_t parameter_count, capture_count;
    bool prints;         // so its launch needs a `print` buffer
    bool sets_instances; // of an accel, so that a build must read them back
    uint32_t function;   // in the module's unit
    uint32_t block_size[3];
    uint32_t argument_size; // with the header and the captures; a multiple of 16
};

typedef struct weft__source_file {
    const char *name, *text;
    size_t size;
} weft__source_file;

typedef struct weft__position {
    uint32_t file, line, column;
} weft__position;

struct weft_module {
    weft__references references;
    weft__arena arena;
    weft__unit unit; // a weft_function is the number of a function in here
    WEFT__LIST(weft_signature) kernels;
    WEFT__LIST(weft__source_file) files; // these two are numbered from 1
    WEFT__LIST(weft__position) positions;
    WEFT__LIST(weft__parameter) captures; // all that it declares, at the offsets of weft__capture_offset()
    WEFT__LIST(const char *) messages;    // of its ASSERTs
    WEFT__LIST(struct weft__format) formats;
};

// Kernels share functions but not argument blocks, so in a module each capture lies in a block of its own, beyond the
// real one. weft__module_extract() moves it.
static inline uint32_t weft__capture_offset(uint32_t index) { return (index + 1) * WEFT__MAX_ARGUMENT_BYTES; }
static inline bool weft__is_capture_offset(uint64_t offset) { return offset >= WEFT__MAX_ARGUMENT_BYTES; }
static inline uint32_t weft__capture_index(uint64_t offset) {
    return (uint32_t)(offset / WEFT__MAX_ARGUMENT_BYTES) - 1;
}

// Whether the module declares this capture, whichever kernels reach it.
bool weft__module_has_capture(const weft_module *module, const char *name);

// The whole text for a FAULT_ASSERT, such as "assertion failed: the key is too long". Never NULL.
const char *weft__module_message(const weft_module *module, uint64_t number);

// Fills an empty unit with one kernel and all that it reaches. The caller frees it, also on failure.
weft_status weft__module_extract(const weft_module *module, const weft_signature *kernel, weft__unit *unit,
                                 weft_error **error);

// Where an instruction's `position` is. Nowhere, for one that the module does not have.
weft__place weft__module_place(const weft_module *module, uint32_t position);
weft__place weft__module_position_place(const weft_module *module, weft__position position);

// Equal for types of one size with the same scalars at the same offsets, whatever their names and modules.
uint64_t weft__type_fingerprint(const weft_type *type);

#endif
