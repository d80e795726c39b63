// From the caller's values to the compiler's inputs, and to device memory.
#include "base/number.h"
#include "gpujs/gpujs.h"

#include <inttypes.h>
#include <string.h>

static uint64_t scalar_size(weft_scalar scalar) { return scalar ? weft_type_size(weft_scalar_type(scalar)) : 4; }

// Saturates just past the limit.
static uint64_t number_count(const weft__js_input *input) {
    uint64_t count = input->components ? input->components : 1;
    for (uint32_t axis = 0; axis < input->dimensions; axis++) {
        count *= input->size[axis];
        if (count > INT32_MAX) count = (uint64_t)INT32_MAX + 1;
    }
    return count;
}

uint64_t weft__gpujs_input_size(const weft__js_input *input) {
    return number_count(input) * scalar_size(input->element);
}

bool weft__gpujs_is_too_large(const weft__js_input *input) { return number_count(input) > INT32_MAX; }

bool weft__gpujs_same_shape(const weft__js_input *x, const weft__js_input *y) {
    return x->kind == y->kind && x->components == y->components && x->dimensions == y->dimensions &&
           memcmp(x->size, y->size, sizeof x->size) == 0 && x->element == y->element && x->normalized == y->normalized;
}

weft_js_value weft__gpujs_shape_of(const weft__js_input *input) {
    weft_js_value shape = {.kind = input->normalized ? WEFT_JS_KIND_IMAGE : WEFT_JS_KIND_ARRAY,
                           .element = input->element,
                           .components = input->components};
    memcpy(shape.size, input->size, input->dimensions * sizeof shape.size[0]);
    return shape;
}

void weft__gpujs_put_shape(weft__text *text, const weft__js_input *input) {
    if (input->kind != JS_INPUT_ARRAY) {
        if (input->kind == JS_INPUT_VECTOR)
            weft__text_format(text, "an Array(%u)", input->components);
        else
            weft__text_put(text, input->kind == JS_INPUT_NUMBER ? "a number" : "a boolean");
        return;
    }
    weft__text_put(text, input->normalized ? "an image of " : "an array of ");
    for (uint32_t axis = 0; axis < input->dimensions; axis++)
        weft__text_format(text, "%s%u", axis ? " x " : "", input->size[axis]);
    if (input->components && !input->normalized) weft__text_format(text, " Array(%u)s", input->components);
}

// ---- Describing ----

static bool is_on_host(const weft_js_value *value) {
    return value->kind >= WEFT_JS_KIND_VECTOR && value->kind <= WEFT_JS_KIND_IMAGE;
}

// Of a vector, an array, an image or a buffer. Its element is the one that the device gets.
static weft_status read_shape(const weft_js_value *value, weft__js_input *input, weft_error **error) {
    bool is_image = value->kind == WEFT_JS_KIND_IMAGE, is_vector = value->kind == WEFT_JS_KIND_VECTOR;
    weft_scalar element = value->element;
    *input = (weft__js_input){.kind = is_vector ? JS_INPUT_VECTOR : JS_INPUT_ARRAY,
                              .components = is_image                 ? 4
                                            : value->components == 1 ? 0
                                                                     : value->components,
                              .element = is_image ? WEFT_SCALAR_UBYTE : WEFT_SCALAR_FLOAT,
                              .normalized = is_image};
    if (is_image && ((element && element != WEFT_SCALAR_UBYTE) || (value->components && value->components != 4)))
        return REFUSE(error, "an image is four bytes a pixel");
    if (element >= WEFT_SCALAR_BYTE && element <= WEFT_SCALAR_UINT)
        input->element = is_vector ? WEFT_SCALAR_FLOAT : element;
    else if (element && element != WEFT_SCALAR_FLOAT && (element != WEFT_SCALAR_DOUBLE || !is_on_host(value)))
        return REFUSE(error, "its elements must be floats, integers of up to 32 bits, or on the host doubles");
    if (input->components > 4 || (is_vector && !input->components))
        return REFUSE(error, "a small array has 2 to 4 components, not %u", value->components);
    if (is_vector) return WEFT_OK;

    if (value->size[2] && !value->size[1]) return REFUSE(error, "its size has a z but no y");
    if (is_image && !value->size[1]) return REFUSE(error, "an image needs a width and a height");
    input->dimensions = value->size[2] ? 3 : value->size[1] ? 2 : 1;
    memcpy(input->size, value->size, sizeof input->size);
    if (weft__gpujs_is_too_large(input) || value->size[1] > INT32_MAX || value->size[2] > INT32_MAX)
        return weft__fail(error, WEFT_ERR_LIMIT, "an array must have fewer than 2^31 numbers");
    return WEFT_OK;
}

uint64_t weft_js_value_size(const weft_js_value *value) {
    weft__js_input input;
    if (!value || (!is_on_host(value) && value->kind != WEFT_JS_KIND_BUFFER) || read_shape(value, &input, NULL))
        return 0;
    return number_count(&input) * scalar_size(input.normalized ? WEFT_SCALAR_UBYTE : value->element);
}

static void to_floats(const weft_js_value *value, uint64_t count, float *to) {
    const void *from = value->as.data;
    weft__float_mode mode = weft__float_mode_enter();
    for (uint64_t i = 0; i < count; i++) switch (value->element) {
        case WEFT_SCALAR_DOUBLE: to[i] = (float)((const double *)from)[i]; break;
        case WEFT_SCALAR_BYTE: to[i] = ((const int8_t *)from)[i]; break;
        case WEFT_SCALAR_UBYTE: to[i] = ((const uint8_t *)from)[i]; break;
        case WEFT_SCALAR_SHORT: to[i] = ((const int16_t *)from)[i]; break;
        case WEFT_SCALAR_USHORT: to[i] = ((const uint16_t *)from)[i]; break;
        case WEFT_SCALAR_INT: to[i] = (float)((const int32_t *)from)[i]; break;
        case WEFT_SCALAR_UINT: to[i] = (float)((const uint32_t *)from)[i]; break;
        default: to[i] = ((const float *)from)[i];
        }
    weft__float_mode_leave(mode);
}

static void describe_data(const weft_js_value *value, bool needs_data, weft__gpujs_operand *operand,
                          weft_error **error) {
    weft__js_input *input = &operand->input;
    if (read_shape(value, input, error)) return;
    uint64_t count = number_count(input);
    if (needs_data && count && !value->as.data) REFUSE(error, "its data is NULL");
    operand->has_vector =
        input->kind == JS_INPUT_VECTOR || (input->dimensions == 1 && !input->components && count <= 4);
    if (operand->has_vector && value->as.data) to_floats(value, count, input->vector);
}

static void describe_buffer(const weft_js *js, const weft_js_value *value, bool needs_data, weft__js_input *input,
                            weft_error **error) {
    const weft_buffer *buffer = value->as.buffer;
    if (read_shape(value, input, error) || !needs_data) return;
    if (!buffer)
        REFUSE(error, "its buffer is NULL");
    else if (buffer->storage->device != js->device)
        REFUSE(error, "its buffer belongs to another device");
    else if (buffer->size < weft__gpujs_input_size(input))
        REFUSE(error, "its size needs %" PRIu64 " bytes, but its buffer has %" PRIu64, weft__gpujs_input_size(input),
               buffer->size);
}

void weft__gpujs_describe(const weft_js *js, const weft_js_value *value, weft__gpujs_staging staging,
                          weft__gpujs_operand *operand, weft_error **error) {
    *operand = (weft__gpujs_operand){0};
    if (*error) return;
    switch (value ? value->kind : 0) {
    case WEFT_JS_KIND_NUMBER: operand->input.number = value->as.number; break;
    case WEFT_JS_KIND_BOOLEAN:
        operand->input = (weft__js_input){.kind = JS_INPUT_BOOLEAN, .number = value->as.number != 0};
        break;
    case WEFT_JS_KIND_VECTOR:
    case WEFT_JS_KIND_ARRAY:
    case WEFT_JS_KIND_IMAGE: describe_data(value, staging != STAGE_NOTHING, operand, error); break;
    case WEFT_JS_KIND_BUFFER: describe_buffer(js, value, staging != STAGE_NOTHING, &operand->input, error); break;
    case WEFT_JS_KIND_PLACEHOLDER: weft__gpujs_describe_placeholder(js, value, operand, error); break;
    case WEFT_JS_KIND_TEXTURE:
        if (!value->as.texture)
            REFUSE(error, "the texture is NULL");
        else if (value->as.texture->js != js)
            REFUSE(error, "the texture belongs to another instance: weft_js_texture_share() gives this one its own");
        else if (!weft__gpujs_texture_check(value->as.texture, error))
            operand->input = value->as.texture->shape;
        break;
    default: REFUSE(error, "it is not a value of any kind");
    }
}

// ---- Staging ----

void weft__gpujs_flip(const weft__js_input *input, void *pixels) {
    size_t row = (size_t)input->size[0] * 4, height = input->size[1];
    unsigned char *image = pixels, held[1024];
    for (uint32_t z = 0; z < (input->dimensions == 3 ? input->size[2] : 1); z++, image += row * height)
        for (size_t y = 0; y < height / 2; y++)
            for (size_t x = 0; x < row; x += sizeof held) {
                size_t size = row - x < sizeof held ? row - x : sizeof held;
                unsigned char *top = image + y * row + x, *bottom = image + (height - 1 - y) * row + x;
                memcpy(held, top, size);
                memcpy(top, bottom, size);
                memcpy(bottom, held, size);
            }
}

static weft__gpujs_storage *upload(weft_js *js, const void *data, uint64_t size, weft__gpujs_staging staging,
                                   weft_error **error) {
    if (staging == STAGE_NOW && size) {
        const weft_buffer_desc *desc = WEFT_BUFFER_DESC(.label = "texture", .size = size, .data = data);
        weft_buffer *buffer = js->spare_count ? weft_buffer_create(js->device, desc, NULL) : NULL;
        if (!buffer) weft__gpujs_free_spares(js);
        return weft__gpujs_storage_wrap(buffer ? buffer : weft_buffer_create(js->device, desc, error), error);
    }
    weft__gpujs_storage *storage = weft__gpujs_storage_create(js, size, error);
    if (storage && size)
        (staging == STAGE_IN_PLACE ? weft_stream_upload : weft_stream_write)(js->stream, storage->buffer, 0, data, size,
                                                                             error);
    return storage;
}

static weft__gpujs_storage *stage_host(weft_js *js, const weft_js_value *value, const weft__js_input *input,
                                       weft__gpujs_staging staging, weft_error **error) {
    uint64_t size = weft__gpujs_input_size(input);
    if (!size || (!input->normalized && value->element != WEFT_SCALAR_DOUBLE))
        return upload(js, value->as.data, size, staging, error);
    void *converted = weft__reallocate(NULL, size);
    if (!converted) {
        weft__fail_memory(error);
        return NULL;
    }
    if (input->normalized)
        weft__gpujs_flip(input, memcpy(converted, value->as.data, size));
    else
        to_floats(value, number_count(input), converted);
    weft__gpujs_storage *storage = upload(js, converted, size, staging == STAGE_NOW ? STAGE_NOW : STAGE_COPY, error);
    weft__free(converted);
    return storage;
}

static weft__gpujs_storage *borrow(weft_js *js, weft_buffer *buffer, uint64_t size, weft_error **error) {
    if (!size) return weft__gpujs_storage_create(js, 0, error);
    weft_buffer *bytes = weft_buffer_retype(buffer, NULL, error);
    weft__gpujs_storage *storage = weft__gpujs_storage_wrap(weft_buffer_view(bytes, 0, size, error), error);
    weft_buffer_release(bytes);
    if (storage) storage->is_borrowed = true;
    return storage;
}

void weft__gpujs_stage(weft_js *js, const weft_js_value *value, weft__gpujs_staging staging,
                       weft__gpujs_operand *operand, weft_error **error) {
    weft__js_input *input = &operand->input;
    if (*error || staging == STAGE_NOTHING || input->kind != JS_INPUT_ARRAY) return;
    if (value->kind == WEFT_JS_KIND_TEXTURE)
        operand->storage = weft__gpujs_storage_hold(value->as.texture->storage);
    else if (value->kind == WEFT_JS_KIND_BUFFER)
        operand->storage = borrow(js, value->as.buffer, weft__gpujs_input_size(input), error);
    else
        operand->storage = stage_host(js, value, input, staging, error);
    if (operand->storage) input->buffer = operand->storage->buffer;
}
