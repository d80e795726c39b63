#include "emit/web/web.h"

#include "base/generated.h"
#include "base/json_write.h"
#include "emit/glsl/glsl.h"
#include "emit/wgsl/wgsl.h"
#include "ir/resource.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The runtime has these as numbers.
_Static_assert(offsetof(weft__launch, block_size) == 12 && offsetof(weft__launch, first_block) == 24, "kernel.js");
_Static_assert(offsetof(weft__image_argument, extent) == 16 && offsetof(weft__image_argument, pitch) == 32, "images");
_Static_assert(WEFT__GLSL_TABLES == 0 && WEFT__GLSL_TABLE_SHIFT == 11 && WEFT__GLSL_OTHER_UNIFORMS == 4, "webgl.js");

void weft__web_put_runtime(weft__text *text, const char *front) {
    const char *const files[] = {"kernel.js", "webgpu.js", "webgl.js", "values.js", front};
    weft__text_put(text, "// A kernel for WebGPU and WebGL 2, written by Weft. The default export creates it.\n");
    for (size_t i = 0; i < WEFT__COUNT_OF(files); i++)
        for (unsigned k = 0; k < weft__web_count; k++)
            if (strcmp(weft__web_names[k], files[i]) == 0) weft__text_format(text, "\n%s", weft__web_sources[k]);
}

// For a kernel that sets none, by the dimensions of the grid. Every WebGPU device allows them.
static const uint32_t usual_blocks[3][3] = {{256, 1, 1}, {16, 16, 1}, {8, 8, 4}};

static const char *comma(uint32_t index) { return index ? ", " : ""; }

// ---- Shaders ----

static void put_string(weft__text *text, const weft__text *string) {
    weft__json_put_string(text, weft__text_string(string));
    text->failed |= string->failed;
}

static void put_words(weft__text *text, const weft__text *words) {
    for (size_t at = 0; at < words->size; at += 4) {
        uint32_t word;
        memcpy(&word, words->data + at, sizeof word);
        weft__text_format(text, "%s%u", comma(at), word);
    }
}

// The declarations depend on the block, and so on the dimensions of the grid. The body is written once.
static void put_heads(weft__text *text, const weft__wgsl *shader, weft__wgsl_choice choice) {
    weft__wgsl bodiless = *shader;
    bodiless.body = (weft__text){0};
    for (uint32_t i = 0; i < (shader->layout.block_size[0] ? 1 : 3); i++) {
        if (!shader->layout.block_size[0]) memcpy(choice.block_size, usual_blocks[i], sizeof choice.block_size);
        weft__text head = {0};
        weft__wgsl_text(&bodiless, &choice, &head);
        weft__text_put(text, comma(i));
        put_string(text, &head);
        weft__text_free(&head);
    }
}

static void put_wgsl(weft__text *text, const weft__unit *unit, weft_error **error) {
    weft__wgsl shader = {0};
    if (!weft__emit_wgsl(unit, &shader, error)) {
        const weft__wgsl_layout *layout = &shader.layout;
        weft__wgsl_choice choice = weft__wgsl_usual_choice(&shader);
        weft__text_put(text, "{\"buffers\": [");
        for (uint32_t i = 0; i < layout->buffer_count; i++)
            weft__text_format(text, "%s{\"offset\": %u, \"binding\": %u, \"isWritten\": %s}", comma(i),
                              layout->buffers[i].argument_offset, WGSL_FIRST_BUFFER_BINDING + choice.places[i],
                              layout->buffers[i].is_written ? "true" : "false");
        weft__text_put(text, "], \"constants\": [");
        put_words(text, &shader.constants);
        weft__text_put(text, "], \"entry\": \"" WEFT__WGSL_ENTRY "\",\n    \"heads\": [");
        put_heads(text, &shader, choice);
        weft__text_put(text, "],\n    \"body\": ");
        put_string(text, &shader.body);
        weft__text_put(text, "}");
    }
    weft__wgsl_free(&shader);
}

static void put_glsl(weft__text *text, const weft__unit *unit, weft_error **error) {
    weft__glsl_shader shader = {0};
    if (!weft__emit_glsl(unit, false, &shader, error)) {
        weft__text_format(text, "{\"argumentVectors\": %u, \"mostThreads\": %u, \"inputs\": [", shader.argument_vectors,
                          weft__glsl_most_threads(&shader));
        for (uint32_t i = 0; i < shader.inputs.count; i++)
            weft__text_format(text, "%s%u", comma(i), shader.inputs.items[i]);
        weft__text_put(text, "], \"stores\": [");
        for (uint32_t i = 0; i < shader.stores.count; i++)
            weft__text_format(text, "%s{\"offset\": %u, \"width\": %u}", comma(i), shader.stores.items[i].buffer,
                              shader.stores.items[i].width);
        weft__text_put(text, "], \"tables\": [");
        put_words(text, &shader.tables);
        weft__text_put(text, "],\n    \"vertex\": ");
        weft__json_put_string(text, WEFT__GLSL_VERTEX_SHADER);
        weft__text_put(text, ",\n    \"fragment\": ");
        put_string(text, &shader.text);
        weft__text_put(text, "}");
    }
    weft__glsl_shader_free(&shader);
}

static const struct language {
    const char *mode;
    weft__target (*target)(void);
    void (*put)(weft__text *text, const weft__unit *unit, weft_error **error);
} languages[] = {{"webgpu", weft__wgsl_target, put_wgsl}, {"webgl2", weft__glsl_target, put_glsl}};

uint32_t weft__web_put_program(weft__text *text, const weft_module *module, const weft_signature *kernel,
                               const weft__options *options, weft_error **error) {
    if (kernel->prints || options->validate || (options->assertions && module->messages.count)) {
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "in a browser a kernel cannot print, assert or be validated");
        return 0;
    }
    uint32_t able = 0;
    weft_error *causes[WEFT__COUNT_OF(languages)] = {0};
    weft__text_format(text, "{\"argumentSize\": %u, \"blocks\": [", kernel->argument_size);
    for (uint32_t i = 0; i < 3; i++) {
        const uint32_t *block = kernel->block_size[0] ? kernel->block_size : usual_blocks[i];
        weft__text_format(text, "[%u, %u, %u]%s", block[0], block[1], block[2], i < 2 ? ", " : "]");
    }
    for (uint32_t i = 0; i < WEFT__COUNT_OF(languages) && !*error; i++) {
        weft__unit unit = {0};
        weft__target target = languages[i].target();
        weft__text_format(text, ",\n  \"%s\": ", languages[i].mode);
        if (!weft__module_extract(module, kernel, &unit, &causes[i]) &&
            !weft__run_pipeline(&unit, &target, options, &causes[i]))
            languages[i].put(text, &unit, &causes[i]);
        weft__unit_free(&unit);
        weft_status status = weft_error_status(causes[i]);
        if (!status) {
            able |= 1U << i;
        } else if (status == WEFT_ERR_UNSUPPORTED || status == WEFT_ERR_LIMIT) {
            weft__text_put(text, "{\"refusal\": ");
            weft__json_put_string(text, weft_error_message(causes[i]));
            weft__text_put(text, "}");
        } else {
            weft_error_retain(causes[i]);
            weft__fail_with(error, causes[i]);
        }
    }
    weft__text_put(text, "}");
    if (!able)
        weft__fail(error, weft_error_status(causes[0]), "on WebGPU, %s; on WebGL 2, %s", weft_error_message(causes[0]),
                   weft_error_message(causes[1]));
    for (uint32_t i = 0; i < WEFT__COUNT_OF(languages); i++) weft_error_release(causes[i]);
    return *error ? 0 : able;
}

// ---- Kernels that describe themselves ----

static void put_scalar(weft__text *text, weft_scalar scalar) {
    weft__json_put_string(text, weft_type_name(weft_scalar_type(scalar)));
}

// A value's type, whose size the argument block bounds.
static void put_layout(weft__text *text, const weft_type *type) {
    uint32_t count = weft_type_count(type);
    if (weft_type_is_scalar(type)) {
        put_scalar(text, weft_type_scalar(type));
    } else if (weft_type_kind(type) == WEFT_KIND_STRUCT) {
        weft__text_put(text, "{\"members\": [");
        for (uint32_t i = 0; i < count; i++) {
            weft__text_format(text, "%s{\"offset\": %" PRIu64 ", \"name\": ", comma(i),
                              weft_type_member_offset(type, i));
            weft__json_put_string(text, weft_type_member_name(type, i));
            weft__text_put(text, ", \"layout\": ");
            put_layout(text, weft_type_member_type(type, i));
            weft__text_put(text, "}");
        }
        weft__text_put(text, "]}");
    } else {
        const weft_type *element = weft_type_element(type);
        weft__text_format(text, "{\"count\": %u, \"stride\": %" PRIu64 ", \"element\": ", count,
                          weft_type_size(element));
        put_layout(text, element);
        weft__text_put(text, "}");
    }
}

static void put_parameter(weft__text *text, const weft__parameter *parameter, weft_error **error) {
    weft_kind kind = weft_type_kind(parameter->type);
    const weft_type *element = kind == WEFT_KIND_BYTE_BUFFER ? WEFT_UINT : weft_type_element(parameter->type);
    weft__text_format(text, "\n  {\"offset\": %u, \"name\": ", parameter->offset);
    weft__json_put_string(text, parameter->name);
    if (kind < WEFT_KIND_POINTER) {
        weft__text_put(text, ", \"layout\": ");
        put_layout(text, parameter->type);
    } else if (kind == WEFT_KIND_POINTER || kind == WEFT_KIND_BYTE_BUFFER) {
        weft__text_format(text, ", \"stride\": %" PRIu64 ", \"scalar\": ", weft_type_size(element));
        put_scalar(text, kind == WEFT_KIND_POINTER ? weft_type_scalar(element) : WEFT_SCALAR_NONE);
    } else if (kind == WEFT_KIND_IMAGE || kind == WEFT_KIND_VOLUME) {
        weft__text_format(text, ", \"dimensions\": %d, \"texel\": ", kind == WEFT_KIND_IMAGE ? 2 : 3);
        put_scalar(text, weft_type_scalar(element));
    } else {
        weft__fail(error, WEFT_ERR_UNSUPPORTED, "a page cannot give '%s', which is a %s", parameter->name,
                   weft_type_name(parameter->type));
    }
    weft__text_put(text, "},");
}

static void put_grid(weft__text *text, const char *grid, weft_error **error) {
    const char *rest = grid;
    for (uint32_t axis = 0; axis < 3 && *rest >= '0' && *rest <= '9'; axis++) {
        char *end;
        unsigned long long extent = strtoull(rest, &end, 10);
        if (extent > UINT32_MAX) break;
        weft__text_format(text, "%s%llu%s", axis ? ", " : "[", extent, *end ? "" : "]");
        if (!*end) return;
        rest = *end == ',' ? end + 1 : "";
    }
    weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "'%s' is not a grid, such as 640,360", grid);
}

weft_status weft__emit_web(weft__text *text, const weft_module *module, const weft_signature *kernel,
                           const weft__options *options, const char *grid, weft_error **error) {
    weft__options own = *options;
    own.storages = weft__storage_bit(WEFT_STORAGE_BYTE4) | weft__storage_bit(WEFT_STORAGE_INT4) |
                   weft__storage_bit(WEFT_STORAGE_FLOAT4);
    weft__web_put_runtime(text, "typed_kernel.js");
    weft__text_put(text, "\nconst description = {\"name\": ");
    weft__json_put_string(text, kernel->name);
    weft__text_put(text, ", \"output\": ");
    if (grid)
        put_grid(text, grid, error);
    else
        weft__text_put(text, "null");
    weft__text_put(text, ", \"parameters\": [");
    for (uint32_t i = 0; i < kernel->parameter_count; i++) put_parameter(text, &kernel->parameters[i], error);
    for (uint32_t i = 0; i < kernel->capture_count; i++) put_parameter(text, &kernel->captures[i], error);
    weft__text_put(text, "\n], \"program\": ");
    if (!*error) weft__web_put_program(text, module, kernel, &own, error);
    weft__text_put(text, "};\n");
    return weft__pending(error);
}
