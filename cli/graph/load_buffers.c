// The buffers of a graph file: their types, their sizes and what they start with.
#include "formats/format.h"
#include "graph/load.h"
#include "memory.h"

#include <inttypes.h>
#include <string.h>

file_buffer *graph_file_buffer(graph_file *file, const char *flag, const char *word, const char **rest) {
    const char *name = split_name(word, rest);
    uint32_t number = 0, count = name ? find_name(&file->buffer_names.names, name, &number) : 0;
    if (!name)
        report_usage("%s needs a buffer's name, as in NAME=%s", flag, word);
    else if (count != 1)
        report_error("%s: %s buffer of %s is called '%s'", flag, count ? "more than one" : "no", file->source.file.path,
                     name);
    else if (file->buffers[number].root != number)
        report_error("%s: buffer '%s' is a view: name the buffer behind it", flag, name);
    else
        return &file->buffers[number];
    return NULL;
}

// ---- Before types are known ----

static const weft_type *type_named(const char *name) {
    for (weft_scalar scalar = WEFT_SCALAR_BOOL; scalar <= WEFT_SCALAR_DOUBLE; scalar++)
        for (uint32_t count = 1; count <= 4; count++) {
            const weft_type *vector = count == 1 ? weft_scalar_type(scalar) : weft_vector_type(scalar, count),
                            *matrix = weft_matrix_type(scalar, count);
            if (vector && !strcmp(weft_type_name(vector), name)) return vector;
            if (matrix && !strcmp(weft_type_name(matrix), name)) return matrix;
        }
    return NULL;
}

static bool read_earlier(graph_file *file, const json *entry, uint32_t number, uint32_t *result) {
    if (!read_reference(&file->source, entry, &file->buffer_names, result)) return false;
    return *result < number || FAIL_AT(&file->source, entry, "\"%s\" needs a buffer that comes earlier", entry->key);
}

static bool read_outline(graph_file *file, uint32_t number) {
    document *d = &file->source;
    const json *entry = &file->buffer_list.items[number], *view = member_of(entry, "view"),
               *type = member_of(entry, "type");
    file_buffer *buffer = &file->buffers[number];
    const char *type_name = NULL;
    *buffer = (file_buffer){.entry = entry, .root = number};
    if (!(view ? check_object(d, entry, "a view", "name, comment, view, first, count, offset, size")
               : check_object(d, entry, "a buffer",
                              "name, comment, type, count, size, like, data, external, alignment")) ||
        !read_string(d, member_of(entry, "name"), &buffer->name) || !read_string(d, type, &type_name) ||
        !read_flag(d, member_of(entry, "external"), &buffer->is_external) ||
        (view && !read_earlier(file, view, number, &buffer->root)))
        return false;
    buffer->root = file->buffers[buffer->root].root;
    buffer->type = type_name ? type_named(type_name) : NULL;
    return !type_name || buffer->type ||
           FAIL_AT(d, type, "\"%.80s\" is not a scalar, vector or matrix type, such as float or int4", type_name);
}

static bool read_command_line(graph_file *file) {
    const char *rest;
    for (uint32_t i = 0; i < file->given->args.count; i++) {
        file_buffer *buffer = graph_file_buffer(file, "--arg", file->given->args.items[i], &rest);
        if (!buffer) return false;
        if (buffer->given) return FAIL("--arg: buffer '%s' is given twice", buffer->name);
        buffer->given = rest;
    }
    for (uint32_t i = 0; i < file->given->outs.count; i++) {
        file_buffer *buffer = graph_file_buffer(file, "--out", file->given->outs.items[i], &rest);
        if (!buffer) return false;
        buffer->is_external = true;
    }
    return true;
}

// `leads` has each buffer's way to one of those that copies connect it with.
static uint32_t leader_of(uint32_t *leads, uint32_t buffer) {
    while (leads[buffer] != buffer) buffer = leads[buffer] = leads[leads[buffer]];
    return buffer;
}

// A copy moves bytes, so data that was given a type of its own would arrive as other numbers.
static bool share_types_along_copies(graph_file *file) {
    uint32_t count = file->buffer_names.count, *leads = NEW(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) leads[i] = file->buffers[i].root;
    for (uint32_t number = 0; number < file->node_list.count; number++) {
        const json *node = &file->node_list.items[number], *from = member_of(node, "from"), *to = member_of(node, "to");
        uint32_t origin, target;
        if (!from || !to) continue;
        if (!read_reference(&file->source, from, &file->buffer_names, &origin) ||
            !read_reference(&file->source, to, &file->buffer_names, &target))
            return false;
        origin = leader_of(leads, origin);
        leads[leader_of(leads, target)] = origin;
    }
    const weft_type **types = NEW(const weft_type *, count);
    for (uint32_t i = count; i--;)
        if (file->buffers[i].type) types[leader_of(leads, i)] = file->buffers[i].type;
    for (uint32_t i = 0; i < count; i++)
        if (!file->buffers[i].type) file->buffers[i].type = types[leader_of(leads, i)];
    return true;
}

// ---- Sizes and contents ----

// `in_elements` or `in_bytes`, as bytes. `is_given` learns whether there was either.
static bool read_bytes(document *d, const json *entry, const char *in_elements, const char *in_bytes, uint64_t element,
                       uint64_t *result, bool *is_given) {
    const json *elements = member_of(entry, in_elements), *bytes = member_of(entry, in_bytes);
    *is_given = elements || bytes;
    if (elements && bytes) return FAIL_AT(d, bytes, "give \"%s\" or \"%s\", not both", in_elements, in_bytes);
    if (!read_count(d, bytes, UINT64_MAX, result) || !read_count(d, elements, UINT64_MAX / element, result))
        return false;
    if (elements) *result *= element;
    return true;
}

static bool read_contents(graph_file *file, file_buffer *buffer) {
    const json *data = member_of(buffer->entry, "data");
    source given;
    if (!buffer->given && !data) return true;
    buffer->is_external = true;
    report_about(buffer->given ? format_text("buffer '%s'", buffer->name) : place_of(&file->source, data));
    bool done = buffer->given ? source_read(buffer->given, true, buffer->type, &given)
                              : read_value(file, data, true, buffer->type, &given);
    if (done) csv_check_name(&given.data, buffer->name);
    // Contents that no kernel has a type for keep their own.
    if (done && !buffer->type) buffer->type = given.data.scalar ? weft_scalar_type(given.data.scalar) : WEFT_FLOAT;
    done = done && value_convert(&given, buffer->type, &buffer->data);
    report_about(NULL);
    return done;
}

static bool read_size(graph_file *file, uint32_t number) {
    document *d = &file->source;
    file_buffer *buffer = &file->buffers[number];
    const json *like = member_of(buffer->entry, "like");
    uint32_t model = 0;
    if (like && !read_earlier(file, like, number, &model)) return false;
    if (like && !buffer->type) buffer->type = file->buffers[model].type;
    if (!read_contents(file, buffer)) return false;
    if (!buffer->type) buffer->type = WEFT_UBYTE;
    uint64_t element = weft_type_size(buffer->type);
    bool has_size;
    if (!read_bytes(d, buffer->entry, "count", "size", element, &buffer->size, &has_size)) return false;
    if (like && has_size) return FAIL_AT(d, like, "a buffer that is \"like\" another takes its size from there");
    if (buffer->size % element)
        return FAIL_AT(d, buffer->entry, "%" PRIu64 " bytes are not whole elements of type %s", buffer->size,
                       weft_type_name(buffer->type));
    shape axes = like ? file->buffers[model].data.axes : (shape){1, {buffer->size / element}};
    if (like && __builtin_mul_overflow(shape_count(&axes), element, &buffer->size)) buffer->size = UINT64_MAX;
    if (!buffer->data.bytes) {
        buffer->data.axes = axes;
        return layout_of(buffer->type, &buffer->data.element);
    }
    if ((has_size || like) && buffer->size != value_size(&buffer->data))
        return FAIL_AT(d, buffer->entry,
                       "this buffer has %" PRIu64 " elements of type %s, but its contents have %" PRIu64,
                       buffer->size / element, weft_type_name(buffer->type), shape_count(&buffer->data.axes));
    buffer->size = value_size(&buffer->data);
    return true;
}

static bool add_whole(graph_file *file, uint32_t number) {
    file_buffer *buffer = &file->buffers[number];
    uint32_t alignment = 0;
    if (!read_size(file, number) || !read_word(&file->source, member_of(buffer->entry, "alignment"), &alignment))
        return false;
    weft_error *error = NULL;
    weft_graph_add_buffer(file->graph,
                          WEFT_GRAPH_BUFFER_DESC(.name = buffer->name, .size = buffer->size, .alignment = alignment,
                                                 .external = buffer->is_external),
                          &error);
    return succeeded_at(&file->source, buffer->entry, error);
}

static bool add_view(graph_file *file, uint32_t number) {
    document *d = &file->source;
    file_buffer *view = &file->buffers[number];
    view->type = file->buffers[view->root].type;
    uint64_t offset = 0, element = weft_type_size(view->type);
    uint32_t whole = 0;
    bool has_offset, has_size;
    if (!read_earlier(file, member_of(view->entry, "view"), number, &whole) ||
        !read_bytes(d, view->entry, "first", "offset", element, &offset, &has_offset) ||
        !read_bytes(d, view->entry, "count", "size", element, &view->size, &has_size))
        return false;
    if (!has_size) view->size = offset < file->buffers[whole].size ? file->buffers[whole].size - offset : element;
    view->data.axes = (shape){1, {view->size / element}};
    weft_error *error = NULL;
    weft_graph_add_view(file->graph, whole, offset, view->size, &error);
    return succeeded_at(d, view->entry, error);
}

bool load_buffers(graph_file *file) {
    uint32_t count = file->buffer_names.count;
    for (uint32_t number = 0; number < count; number++)
        if (!read_outline(file, number)) return false;
    if (!read_command_line(file) || !find_buffer_types(file) || !share_types_along_copies(file)) return false;
    for (uint32_t number = 0; number < count; number++)
        if (!(file->buffers[number].root == number ? add_whole : add_view)(file, number)) return false;
    return true;
}
