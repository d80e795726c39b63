// The nodes of a graph file, and the kernels that they name.
#include "graph/load.h"
#include "memory.h"
#include "program.h"

#include <string.h>

// Nodes that name the same kernel share it, and kernels of the same source share its module.
typedef struct file_kernel {
    struct file_kernel *older;
    program loaded;
    weft_kernel *compiled;
} file_kernel;

#define COMMON_KEYS "kind, name, comment, cost, stream"
#define LIST_KEYS COMMON_KEYS ", inputs, outputs"

static bool read_kind(document *d, const json *entry, weft_node_kind *kind) {
    static const char *const keys[] = {
        [WEFT_NODE_BARRIER] = LIST_KEYS,
        [WEFT_NODE_KERNEL] = LIST_KEYS ", kernel, size, block, shared_bytes, fusible",
        [WEFT_NODE_COPY] = COMMON_KEYS ", from, to, bytes, direction, from_device, to_device",
        [WEFT_NODE_FILL] = COMMON_KEYS ", buffer, value, bytes",
        [WEFT_NODE_EVENT_RECORD] = LIST_KEYS ", event",
        [WEFT_NODE_EVENT_WAIT] = LIST_KEYS ", event",
        [WEFT_NODE_CALLBACK] = LIST_KEYS ", label",
        [WEFT_NODE_CONDITIONAL] = COMMON_KEYS ", condition, if_true, if_false",
    };
    const char *tags[COUNT_OF(keys) + 1] = {0};
    for (weft_node_kind each = 0; each < COUNT_OF(keys); each++) tags[each] = weft_node_kind_name(each);
    const json *tag = member_of(entry, "kind");
    if (entry->kind != JSON_OBJECT) return check_object(d, entry, "a node", "");
    if (!tag) return FAIL_AT(d, entry, "a node needs a \"kind\", such as \"kernel\" or \"barrier\"");
    if (!read_choice(d, tag, tags, kind)) return false;
    if (*kind == WEFT_NODE_KERNEL && member_of(entry, "source"))
        return check_object(d, entry, "a kernel with a source",
                            COMMON_KEYS ", source, kernel, defines, size, args, fusible");
    return check_object(d, entry, *kind == WEFT_NODE_KERNEL ? "a kernel with no source" : "this kind of node",
                        keys[*kind]);
}

// ---- Kernels ----

static bool read_program(graph_file *file, const json *entry, options *result, const char **key) {
    document *d = &file->source;
    json defines = {0};
    *result = *file->given;
    result->kernel = NULL;
    if (!read_string(d, member_of(entry, "source"), &result->operand) ||
        !read_string(d, member_of(entry, "kernel"), &result->kernel) ||
        !read_list(d, member_of(entry, "defines"), &defines))
        return false;
    result->operand = graph_file_path(file, result->operand);
    *key = result->operand;
    words *all = &result->defines;
    *all = (words){NEW(const char *, all->count + defines.count), 0};
    for (uint64_t i = 0; i < defines.count; i++) {
        if (!read_string(d, &defines.items[i], &all->items[all->count])) return false;
        *key = format_text("%s\n%s", *key, all->items[all->count++]);
    }
    for (uint32_t i = 0; i < file->given->defines.count; i++) all->items[all->count++] = file->given->defines.items[i];
    return true;
}

static bool is_buffer(const weft_type *type) {
    return weft_type_kind(type) == WEFT_KIND_POINTER || weft_type_kind(type) == WEFT_KIND_BYTE_BUFFER;
}

static bool check_inputs(const weft_signature *signature) {
    if (weft_signature_capture_count(signature))
        return FAIL("kernel '%s' captures '%s', which a graph file cannot give: make it a parameter",
                    weft_signature_name(signature), weft_signature_capture_name(signature, 0));
    for (uint32_t i = 0; i < weft_signature_parameter_count(signature); i++) {
        const weft_type *type = weft_signature_parameter_type(signature, i);
        if (weft_type_is_resource(type) && !is_buffer(type))
            return FAIL("kernel '%s' takes '%s' (%s), which a graph file cannot give: build the graph in a program",
                        weft_signature_name(signature), weft_signature_parameter_name(signature, i),
                        weft_type_name(type));
    }
    return true;
}

static file_kernel *find_kernel(graph_file *file, const json *entry) {
    options wanted;
    const char *key;
    if (!read_program(file, entry, &wanted, &key)) return NULL;
    void **known = name_map_slot(&file->kernels, format_text("%s\n%s", wanted.kernel ? wanted.kernel : "", key));
    if (*known) return *known;
    file_kernel *kernel = *known = NEW(file_kernel, 1);
    kernel->older = file->newest_kernel;
    file->newest_kernel = kernel;
    void **module = name_map_slot(&file->modules, key);
    report_about(place_of(&file->source, member_of(entry, "source")));
    bool done = (file_has_extension(wanted.operand, ".weft") || FAIL("%s is not a .weft file", wanted.operand)) &&
                program_load(&wanted, *module, &kernel->loaded) && check_inputs(kernel->loaded.signature);
    report_about(NULL);
    *module = kernel->loaded.desc.module;
    return done ? kernel : NULL;
}

void release_kernels(graph_file *file) {
    for (file_kernel *kernel = file->newest_kernel; kernel; kernel = kernel->older) {
        weft_kernel_release(kernel->compiled);
        program_release(&kernel->loaded);
    }
    name_map_release(&file->kernels);
    name_map_release(&file->modules);
}

static bool check_args(document *d, const json *entry, const weft_signature *signature) {
    const json *args = member_of(entry, "args");
    const char *names = "", *missing = "";
    for (uint32_t i = 0; i < weft_signature_parameter_count(signature); i++) {
        const char *name = weft_signature_parameter_name(signature, i);
        names = list_with(names, name);
        if (!args || !member_of(args, name)) missing = list_with(missing, name);
    }
    if (args && args->kind != JSON_OBJECT) return check_object(d, args, "\"args\"", names);
    if (args && !check_object(d, args, format_text("kernel '%s'", weft_signature_name(signature)), names)) return false;
    return !*missing || FAIL_AT(d, args ? args : entry, "kernel '%s' needs \"args\" for %s",
                                weft_signature_name(signature), missing);
}

static const json *argument_of(const json *entry, const weft_signature *signature, uint32_t index) {
    return member_of(member_of(entry, "args"), weft_signature_parameter_name(signature, index));
}

// The first parameter or condition that a buffer is given for decides, and a byte buffer has no say.
static bool offer_type(graph_file *file, const json *reference, const weft_type *type) {
    uint32_t number;
    if (!read_reference(&file->source, reference, &file->buffer_names, &number)) return false;
    file_buffer *root = &file->buffers[file->buffers[number].root];
    if (!root->type) root->type = type;
    return true;
}

bool find_buffer_types(graph_file *file) {
    const json *first = file->node_list.items;
    for (uint32_t number = 0; number < file->node_list.count; number++) {
        weft_node_kind kind = 0;
        if (!read_kind(&file->source, &first[number], &kind)) return false;
        if (!member_of(&first[number], "source")) continue;
        const file_kernel *kernel = find_kernel(file, &first[number]);
        if (!kernel || !check_args(&file->source, &first[number], kernel->loaded.signature)) return false;
        const weft_signature *signature = kernel->loaded.signature;
        for (uint32_t i = 0; i < weft_signature_parameter_count(signature); i++) {
            const weft_type *type = weft_signature_parameter_type(signature, i);
            if (weft_type_kind(type) == WEFT_KIND_POINTER &&
                !offer_type(file, argument_of(&first[number], signature, i), weft_type_element(type)))
                return false;
        }
    }
    for (uint32_t number = 0; number < file->node_list.count; number++) {
        const json *condition = member_of(&first[number], "condition");
        if (condition && !offer_type(file, condition, WEFT_INT)) return false;
    }
    return true;
}

// Whether two types have the same numbers in the same places, whichever modules they are from.
static bool same_layout(const weft_type *a, const weft_type *b) {
    layout x, y;
    if (a == b) return true;
    if (!layout_of(a, &x) || !layout_of(b, &y) || x.size != y.size || x.numbers.count != y.numbers.count) return false;
    for (uint64_t i = 0; i < x.numbers.count; i++)
        if (x.numbers.items[i].scalar != y.numbers.items[i].scalar ||
            x.numbers.items[i].offset != y.numbers.items[i].offset)
            return false;
    return true;
}

static bool read_argument(graph_file *file, const json *entry, const weft_type *type, weft_arg *result) {
    document *d = &file->source;
    if (is_buffer(type)) {
        uint32_t number;
        if (!read_reference(d, entry, &file->buffer_names, &number)) return false;
        *result = WEFT_ARG(number);
        const weft_type *held = file->buffers[number].type;
        if (!file->buffers[number].size)
            return FAIL_AT(d, entry,
                           "this buffer has no size: give it \"count\", \"like\" or \"data\", or --arg NAME=VALUE");
        return weft_type_kind(type) != WEFT_KIND_POINTER || same_layout(held, weft_type_element(type)) ||
               FAIL_AT(d, entry, "'%s' has type %s, but this buffer holds %s", entry->key, weft_type_name(type),
                       weft_type_name(held));
    }
    source given;
    value data;
    report_about(format_text("%s: '%s' (%s)", place_of(d, entry), entry->key, weft_type_name(type)));
    bool done = read_value(file, entry, false, type, &given) && value_convert(&given, type, &data) &&
                (shape_count(&data.axes) == 1 || FAIL("it takes one %s, not several", weft_type_name(type)));
    report_about(NULL);
    if (done) *result = (weft_arg){WEFT_ARG_BYTES, (uint32_t)data.element.size, {.bytes = data.bytes}};
    return done;
}

static bool read_code(graph_file *file, const json *entry, weft_node_desc *desc) {
    file_kernel *kernel = find_kernel(file, entry);
    if (!kernel) return false;
    const weft_signature *signature = kernel->loaded.signature;
    if (!member_of(entry, "size"))
        return FAIL_AT(&file->source, entry, "a kernel needs a \"size\": how many threads to run");
    desc->arg_count = weft_signature_parameter_count(signature);
    weft_arg *args = NEW(weft_arg, desc->arg_count);
    desc->args = args;
    for (uint32_t i = 0; i < desc->arg_count; i++)
        if (!read_argument(file, argument_of(entry, signature, i), weft_signature_parameter_type(signature, i),
                           &args[i]))
            return false;
    weft_error *error = NULL;
    if (!kernel->compiled)
        kernel->compiled = weft_kernel_compile(graph_file_device(file, &error), &kernel->loaded.desc, &error);
    desc->kernel = kernel->compiled;
    return succeeded(error);
}

// A number, a list of up to three, or a buffer's name for one thread to each element.
static bool read_extents(graph_file *file, const json *entry, weft_grid *grid) {
    document *d = &file->source;
    if (!entry) return true;
    if (entry->kind == JSON_STRING) {
        uint32_t number;
        if (!read_reference(d, entry, &file->buffer_names, &number)) return false;
        const shape *axes = &file->buffers[number].data.axes;
        *grid = (weft_grid){.dimensions = axes->rank && axes->rank <= 3 ? axes->rank : 1, .size = {shape_count(axes)}};
        for (uint32_t axis = 0; axes->rank <= 3 && axis < axes->rank; axis++)
            grid->size[axis] = axes->extents[axes->rank - 1 - axis];
        if (grid->dimensions == 2 && grid->size[0] == 1 && grid->size[1] > 1)
            report_warning("%s: this buffer has the shape %s, so its threads lie along y: for x, give it flat data",
                           place_of(d, entry), shape_text(axes));
        return true;
    }
    bool is_list = entry->kind == JSON_LIST;
    if (is_list && (entry->count < 1 || entry->count > 3))
        return FAIL_AT(d, entry, "\"%s\" needs 1 to 3 numbers, not %s", entry->key, json_describe(entry));
    grid->dimensions = is_list ? (uint32_t)entry->count : 1;
    for (uint32_t axis = 0; axis < grid->dimensions; axis++)
        if (!read_count(d, is_list ? &entry->items[axis] : entry, UINT32_MAX, &grid->size[axis])) return false;
    return true;
}

static bool read_kernel(graph_file *file, const json *entry, weft_node_desc *desc, weft_grid *grid) {
    document *d = &file->source;
    weft_grid block = {0};
    bool fusible = true;
    desc->grid = grid;
    if (!read_extents(file, member_of(entry, "size"), grid) || !read_extents(file, member_of(entry, "block"), &block) ||
        !read_flag(d, member_of(entry, "fusible"), &fusible) ||
        !read_string(d, member_of(entry, "kernel"), &desc->kernel_name) ||
        !read_word(d, member_of(entry, "shared_bytes"), &desc->shared_bytes))
        return false;
    desc->unfusible = !fusible;
    for (uint32_t axis = 0; block.dimensions && axis < 3; axis++)
        desc->block[axis] = axis < block.dimensions ? (uint32_t)block.size[axis] : 1;
    return !member_of(entry, "source") || read_code(file, entry, desc);
}

// ---- Every kind ----

static void print_label(void *label) { puts(label); }

static bool read_one(graph_file *file, const json *entry, const weft_graph_buffer **list, uint32_t *count) {
    if (!entry) return true;
    uint32_t *number = NEW(uint32_t, 1);
    *list = number;
    *count = 1;
    return read_reference(&file->source, entry, &file->buffer_names, number);
}

// A descriptor takes 0 for the default, which is not what a file would mean by it.
static bool read_positive(document *d, const json *entry, uint64_t most, uint64_t *result) {
    return read_count(d, entry, most, result) &&
           (!entry || *result || FAIL_AT(d, entry, "\"%s\" cannot be 0", entry->key));
}

static bool read_stream(document *d, const json *entry, uint32_t *result) {
    uint64_t hint = 0;
    bool done = read_positive(d, entry, UINT32_MAX, &hint);
    *result = (uint32_t)hint;
    return done;
}

// read_kind() has refused the keys of other kinds, so this reads them all alike.
static bool read_fields(graph_file *file, const json *entry, weft_node_desc *desc) {
    static const char *const directions[] = {"device_to_device", "host_to_device", "device_to_host", "peer", NULL};
    document *d = &file->source;
    const directory *buffers = &file->buffer_names, *nodes = &file->node_names;
    return read_string(d, member_of(entry, "name"), &desc->name) &&
           read_positive(d, member_of(entry, "cost"), UINT32_MAX, &desc->cost) &&
           read_stream(d, member_of(entry, "stream"), &desc->stream) &&
           read_references(d, member_of(entry, "inputs"), buffers, &desc->inputs, &desc->input_count) &&
           read_references(d, member_of(entry, "outputs"), buffers, &desc->outputs, &desc->output_count) &&
           read_one(file, member_of(entry, "from"), &desc->inputs, &desc->input_count) &&
           read_one(file, member_of(entry, "condition"), &desc->inputs, &desc->input_count) &&
           read_one(file, member_of(entry, "to"), &desc->outputs, &desc->output_count) &&
           read_one(file, member_of(entry, "buffer"), &desc->outputs, &desc->output_count) &&
           read_positive(d, member_of(entry, "bytes"), UINT64_MAX, &desc->size) &&
           read_choice(d, member_of(entry, "direction"), directions, &desc->direction) &&
           read_word(d, member_of(entry, "from_device"), &desc->from_device) &&
           read_word(d, member_of(entry, "to_device"), &desc->to_device) &&
           read_word(d, member_of(entry, "value"), &desc->value) &&
           read_word(d, member_of(entry, "event"), &desc->event) &&
           read_string(d, member_of(entry, "label"), &desc->callback_label) &&
           read_references(d, member_of(entry, "if_true"), nodes, &desc->if_true, &desc->true_count) &&
           read_references(d, member_of(entry, "if_false"), nodes, &desc->if_false, &desc->false_count);
}

// Bytes may be anything, and a vector may be its scalars.
static void warn_of_reinterpreting(graph_file *file, const json *entry, const weft_node_desc *copy) {
    if (!copy->input_count || !copy->output_count) return;
    const weft_type *from = file->buffers[*copy->inputs].type, *to = file->buffers[*copy->outputs].type;
    weft_scalar held = weft_type_scalar(from), wanted = weft_type_scalar(to);
    if (held && wanted && held != wanted && from != WEFT_UBYTE && to != WEFT_UBYTE)
        report_warning("%s: this copies the bytes of %s into a buffer of %s, and converts nothing",
                       place_of(&file->source, entry), weft_type_name(from), weft_type_name(to));
}

static bool add_node(graph_file *file, const json *entry) {
    weft_node_desc desc = {.struct_size = sizeof desc};
    weft_grid grid = {.dimensions = 1, .size = {1}};
    if (!read_kind(&file->source, entry, &desc.kind) || !read_fields(file, entry, &desc) ||
        (desc.kind == WEFT_NODE_KERNEL && !read_kernel(file, entry, &desc, &grid)))
        return false;
    if (desc.kind == WEFT_NODE_COPY) warn_of_reinterpreting(file, entry, &desc);
    if (desc.kind == WEFT_NODE_CALLBACK) {
        desc.function = print_label;
        desc.user = (void *)(desc.callback_label ? desc.callback_label : desc.name ? desc.name : "host_cb");
    }
    weft_error *error = NULL;
    if (weft_graph_get_node(file->graph, weft_graph_add_node(file->graph, &desc, &error), &desc, &error))
        return succeeded_at(&file->source, entry, error);
    for (uint32_t i = 0; i < desc.output_count; i++)
        file->buffers[file->buffers[desc.outputs[i]].root].is_written = true;
    return true;
}

bool load_nodes(graph_file *file) {
    for (uint32_t number = 0; number < file->node_list.count; number++)
        if (!add_node(file, &file->node_list.items[number])) return false;
    return true;
}
