// gpu.js's names for types. A declared type says how a value is to be seen, and refuses one that cannot be seen so.
// It never changes a number: a fraction that is declared an Integer is kept, as in JavaScript.
#include "gpujs/gpujs.h"

#include <string.h>

typedef enum form { FORM_NUMBER, FORM_BOOLEAN, FORM_VECTOR, FORM_ARRAY, FORM_MATRIX, FORM_IMAGE } form;

struct weft__gpujs_type {
    const char *name;
    form form;
    uint32_t dimensions, components; // 0: any
};

#define SMALL_ARRAYS(n)                                                                                                \
    {"Array(" #n ")", FORM_VECTOR, 0, n}, {"Array1D(" #n ")", FORM_ARRAY, 1, n},                                       \
        {"Array2D(" #n ")", FORM_ARRAY, 2, n}, {"Array3D(" #n ")", FORM_ARRAY, 3, n},                                  \
        {"ArrayTexture(" #n ")", FORM_ARRAY, 0, n}, {                                                                  \
        "Matrix(" #n ")", FORM_MATRIX, 2, n                                                                            \
    }

static const weft__gpujs_type types[] = {
    {"Number", FORM_NUMBER, 0, 0},
    {"Float", FORM_NUMBER, 0, 0},
    {"Integer", FORM_NUMBER, 0, 0},
    {"LiteralInteger", FORM_NUMBER, 0, 0},
    {"Boolean", FORM_BOOLEAN, 0, 0},
    {"Array", FORM_ARRAY, 0, 0},
    {"Array2D", FORM_ARRAY, 2, 0},
    {"Array3D", FORM_ARRAY, 3, 0},
    {"Input", FORM_ARRAY, 0, 0},
    {"NumberTexture", FORM_ARRAY, 0, 1},
    {"MemoryOptimizedNumberTexture", FORM_ARRAY, 0, 1},
    {"ArrayTexture(1)", FORM_ARRAY, 0, 1},
    SMALL_ARRAYS(2),
    SMALL_ARRAYS(3),
    SMALL_ARRAYS(4),
    {"HTMLImage", FORM_IMAGE, 2, 4},
    {"HTMLCanvas", FORM_IMAGE, 2, 4},
    {"HTMLVideo", FORM_IMAGE, 2, 4},
    {"OffscreenCanvas", FORM_IMAGE, 2, 4},
    {"ImageBitmap", FORM_IMAGE, 2, 4},
    {"ImageData", FORM_IMAGE, 2, 4},
    {"HTMLImageArray", FORM_IMAGE, 3, 4},
};

const weft__gpujs_type *weft__gpujs_type_named(const char *name, weft_error **error) {
    for (size_t i = 0; i < WEFT__COUNT_OF(types); i++)
        if (strcmp(types[i].name, name) == 0) return &types[i];
    REFUSE(error,
           "'%.80s' is not a type: there are Number, Float, Integer, Boolean, Array, Array(n), Array1D(n) to "
           "Array3D(n), Matrix(n), and those of images and textures",
           name);
    return NULL;
}

const char *weft__gpujs_type_name(const weft__gpujs_type *type) { return type->name; }

uint32_t weft__gpujs_type_result_components(const weft__gpujs_type *type) {
    return type->form == FORM_VECTOR ? type->components : type->form <= FORM_BOOLEAN;
}

// Plain numbers whose rows are as long as the small arrays, as nested JavaScript arrays have them.
static void group_rows(const weft__gpujs_type *type, weft__js_input *input) {
    if (type->components < 2 || input->components || input->size[0] != type->components || input->dimensions < 2 ||
        (type->dimensions && input->dimensions != type->dimensions + 1))
        return;
    input->components = type->components;
    input->dimensions--;
    memcpy(input->size, (uint32_t[]){input->size[1], input->size[2], 0}, sizeof input->size);
}

static bool fit(const weft__gpujs_type *type, weft__js_input *input, bool has_vector) {
    bool is_array = input->kind == JS_INPUT_ARRAY;
    switch (type->form) {
    case FORM_NUMBER:
    case FORM_BOOLEAN:
        if (is_array || input->kind == JS_INPUT_VECTOR) return false;
        input->kind = type->form == FORM_NUMBER ? JS_INPUT_NUMBER : JS_INPUT_BOOLEAN;
        if (type->form == FORM_BOOLEAN) input->number = input->number < 0 || input->number > 0;
        return true;
    case FORM_VECTOR:
        if (!has_vector || (is_array ? input->size[0] : input->components) != type->components) return false;
        input->kind = JS_INPUT_VECTOR;
        input->components = type->components;
        input->element = WEFT_SCALAR_FLOAT;
        input->dimensions = input->size[0] = 0;
        return true;
    case FORM_MATRIX:
        return is_array && input->dimensions == 2 && !input->components && input->size[0] == type->components &&
               input->size[1] == type->components;
    default:
        // Plain bytes would be read upside down, and up to 255.
        if (!is_array || (type->form == FORM_IMAGE && !input->normalized)) return false;
        group_rows(type, input);
        return (!type->dimensions || type->dimensions == input->dimensions) &&
               (!type->components || type->components == (input->components ? input->components : 1));
    }
}

void weft__gpujs_apply_type(const weft__gpujs_type *type, weft__gpujs_operand *operand, weft_error **error) {
    if (!type || *error) return;
    weft__js_input fitted = operand->input;
    if (fit(type, &fitted, operand->has_vector)) {
        operand->input = fitted;
        return;
    }
    weft__text shape = {0};
    weft__gpujs_put_shape(&shape, &operand->input);
    bool is_on_device = type->form == FORM_VECTOR && fitted.dimensions == 1 && fitted.size[0] == type->components;
    REFUSE(error, "it is declared %s, but is %s%s", type->name, weft__text_string(&shape),
           is_on_device                                     ? " on the device: pass a vector"
           : type->form == FORM_IMAGE && !fitted.normalized ? ": pass an image"
                                                            : "");
    weft__text_free(&shape);
}
