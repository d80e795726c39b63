// gpu.js's settings, from JSON. A saved kernel is such an object too, with a version and a source.
#include "base/number.h"
#include "gpujs/gpujs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const weft__gpujs_option_info weft__gpujs_options[OPTION_COUNT] = {
    [OPTION_IMMUTABLE] = {"immutable", NULL},
    [OPTION_GRAPHICAL] = {"graphical", NULL},
    [OPTION_DEBUG] = {"debug", NULL},
    [OPTION_LOOP_CAP] = {"loopMaxIterations", NULL},
    [OPTION_FIRST_IDLE] = {"pipeline", NULL},
    {"asyncMode", NULL},
    {"dynamicOutput", NULL},
    {"dynamicArguments", NULL},
    {"precision", (const char *const[]){"single", "unsigned", NULL}},
    {"tactic", (const char *const[]){"speed", "balanced", "precision", NULL}},
    {"strictIntegers", NULL},
    {"optimizeFloatMemory", NULL},
    {"fixIntegerDivisionAccuracy", NULL},
    {"useLegacyEncoder", NULL},
    {"floatTextures", NULL},
    {"hardcodeConstants", NULL},
    {"warnVarUsage", NULL},
};

typedef struct reading {
    weft_js_kernel *kernel;
    weft__arena arena;
    const char *title, *text;
    bool is_saved;
    weft_error *error;
} reading;

// ---- JSON ----

static void *enlarge(void *arena, void *old, size_t old_size, size_t size) {
    void *larger = weft__arena_allocate(arena, size, 1);
    return larger && old ? memcpy(larger, old, old_size) : larger;
}

static size_t number_length(const char *text) {
    if (strncmp(text, "true", 4) == 0) return 4;
    if (strncmp(text, "false", 5) == 0) return 5;
    if (*text == '\f' || *text == '\v') return 0;
    char *end;
    weft__parse_double(text, &end);
    return (size_t)(end - text);
}

// Puts the place before the message.
static void fail_with_at(reading *r, const char *at, weft_error *cause) {
    uint64_t line, column;
    if (!cause) return;
    weft__json_locate(r->text, at, &line, &column);
    weft__fail_while(&r->error, cause, "%s:%" PRIu64 ":%" PRIu64, r->title, line, column);
}

static bool fail_at(reading *r, const char *at, const char *message) {
    weft_error *cause = NULL;
    if (!r->error) REFUSE(&cause, "%s", message);
    fail_with_at(r, at, cause);
    return false;
}

static bool expect(reading *r, const json *value, json_kind kind, const char *message) {
    return value->kind == kind ? !r->error : fail_at(r, value->text, message);
}

static bool parse(reading *r, const char *text, size_t size, json *root) {
    if (size > WEFT__GPUJS_MAX_SAVED) {
        weft__fail(&r->error, WEFT_ERR_LIMIT, "%s is longer than the limit of %d MiB", r->title,
                   WEFT__GPUJS_MAX_SAVED >> 20);
        return false;
    }
    r->text = weft__arena_string(&r->arena, text, size);
    weft__json_reader reader = {r->text, size, enlarge, &r->arena, number_length, NULL, ""};
    if (r->text && weft__json_parse(&reader, root)) return expect(r, root, JSON_OBJECT, "expected an object");
    if (reader.failed_at) return fail_at(r, reader.failed_at, reader.failure);
    weft__fail_memory(&r->error);
    return false;
}

static const json *member(const json *object, const char *key) {
    for (uint64_t i = object->count; i-- > 0;)
        if (strcmp(object->items[i].key, key) == 0)
            return object->items[i].kind == JSON_NULL ? NULL : &object->items[i];
    return NULL;
}

static const char *string_member(reading *r, const json *object, const char *key) {
    const json *value = member(object, key);
    return value && expect(r, value, JSON_STRING, "expected a string") ? value->string : NULL;
}

static bool is_boolean(const json *value) {
    return value->kind == JSON_NUMBER && (*value->text == 't' || *value->text == 'f');
}

// JSON has no NaN and no infinity, so those are saved as strings.
static double read_number(reading *r, const json *value) {
    if (is_boolean(value)) return *value->text == 't';
    if (value->kind == JSON_STRING && strcmp(value->string, "NaN") == 0) return NAN;
    if (value->kind == JSON_STRING && strcmp(value->string + (*value->string == '-'), "Infinity") == 0)
        return *value->string == '-' ? -INFINITY : INFINITY;
    return expect(r, value, JSON_NUMBER, "expected a number") ? weft__parse_double(value->text, NULL) : 0;
}

static uint32_t read_count(reading *r, const json *value) {
    double number = value ? read_number(r, value) : 0;
    if (!value || (number >= 0 && number <= UINT32_MAX && number == floor(number) && !is_boolean(value)))
        return (uint32_t)number;
    return fail_at(r, value->text, "expected a whole number from 0 to 4294967295");
}

// [x], [x, y], [x, y, z] or {x, y, z}.
static void read_size(reading *r, const json *value, uint32_t size[3]) {
    static const char *const axes[] = {"x", "y", "z"};
    if (value->kind != JSON_OBJECT && (value->kind != JSON_LIST || value->count < 1 || value->count > 3))
        fail_at(r, value->text, "expected a list of 1 to 3 sizes, or an object with x, y and z");
    for (uint32_t axis = 0; axis < 3 && !r->error; axis++) {
        const json *extent = value->kind == JSON_OBJECT ? member(value, axes[axis])
                             : axis < value->count      ? &value->items[axis]
                                                        : NULL;
        size[axis] = read_count(r, extent);
        if (axis && extent && !size[axis]) fail_at(r, extent->text, "a size cannot be 0");
    }
}

// ---- Constants ----

static void flatten(reading *r, const json *list, uint32_t depth, const uint32_t *extents, double **to) {
    if (!depth) {
        *(*to)++ = read_number(r, list);
        return;
    }
    if (list->kind != JSON_LIST || list->count != *extents) fail_at(r, list->text, "this array is not rectangular");
    for (uint64_t i = 0; list->items && i < list->count && !r->error; i++)
        flatten(r, &list->items[i], depth - 1, extents + 1, to);
}

// Whole numbers that float32 would round become integers, in place, if one type of 32 bits holds them all.
static weft_scalar keep_exact(double *numbers, size_t count) {
    bool would_round = false, fits_int = true, fits_uint = true;
    for (size_t i = 0; i < count; i++) {
        double x = numbers[i];
        fits_int &= x >= INT32_MIN && x <= INT32_MAX;
        fits_uint &= x >= 0 && x <= UINT32_MAX;
        if (!(fits_int || fits_uint) || x != trunc(x) || (x == 0 && signbit(x))) return WEFT_SCALAR_DOUBLE;
        would_round |= (float)x != x;
    }
    if (!would_round) return WEFT_SCALAR_DOUBLE;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = (uint32_t)(int64_t)numbers[i];
        memcpy((unsigned char *)numbers + i * sizeof word, &word, sizeof word);
    }
    return fits_int ? WEFT_SCALAR_INT : WEFT_SCALAR_UINT;
}

// A fourth level of lists is that of small arrays.
static weft_js_value read_nested(reading *r, const json *list) {
    weft_js_value value = {.kind = WEFT_JS_KIND_ARRAY, .element = WEFT_SCALAR_DOUBLE};
    uint32_t extents[4], depth = 0;
    double count = 1;
    for (const json *level = list; level && level->kind == JSON_LIST && depth < 4; level = level->items) {
        extents[depth++] = (uint32_t)level->count;
        count *= (double)level->count;
    }
    // Each number takes a byte of text at least, which bounds what a ragged array can ask for.
    if (count > (double)strlen(r->text)) fail_at(r, list->text, "this array is not rectangular");
    if (depth > 1 && count == 0) fail_at(r, list->text, "the rows of an array cannot be empty");
    double *numbers = r->error ? NULL : WEFT__NEW(&r->arena, double, (size_t)count), *next = numbers;
    if (!numbers) {
        weft__fail_memory(&r->error);
        return value;
    }
    flatten(r, list, depth, extents, &next);
    value.element = keep_exact(numbers, (size_t)count);
    if (depth == 4) value.components = extents[--depth];
    for (uint32_t axis = 0; axis < depth; axis++) value.size[axis] = extents[depth - 1 - axis];
    value.as.data = numbers;
    return value;
}

static const void *decode_base64(reading *r, const json *value, uint64_t size) {
    const char *text = value->string;
    size_t length = strspn(text, weft__gpujs_base64_digits);
    if (length != (size * 4 + 2) / 3 || text[length + strspn(text + length, "=")])
        fail_at(r, value->text, "this is not the Base64 of as many bytes as the size needs");
    unsigned char *bytes = r->error ? NULL : weft__arena_allocate(&r->arena, size, 1), *to = bytes;
    if (!bytes) weft__fail_memory(&r->error);
    for (uint32_t bits = 0, count = 0; bytes && length-- > 0;) {
        bits = bits << 6 | (uint32_t)(strchr(weft__gpujs_base64_digits, *text++) - weft__gpujs_base64_digits);
        count += 6;
        if (count < 8) continue;
        count -= 8;
        *to++ = (unsigned char)(bits >> count);
    }
    return bytes;
}

static weft_js_value read_described(reading *r, const json *object) {
    const json *vector = member(object, "vector"), *size = member(object, "size"), *data = member(object, "base64");
    if (vector && expect(r, vector, JSON_LIST, "expected a list")) {
        weft_js_value value = read_nested(r, vector);
        if (value.size[1]) fail_at(r, vector->text, "expected a list of numbers");
        return (weft_js_value){WEFT_JS_KIND_VECTOR, value.element, {0}, value.size[0], value.as};
    }
    weft_js_value value = {.kind = WEFT_JS_KIND_ARRAY, .components = read_count(r, member(object, "components"))};
    const char *element = string_member(r, object, "element");
    if (!size || !data || !element || data->kind != JSON_STRING) {
        fail_at(r, object->text,
                "a constant is a number, a boolean, a list, or an object with size, element and base64");
        return value;
    }
    read_size(r, size, value.size);
    if (strcmp(element, "pixel") == 0) value.kind = WEFT_JS_KIND_IMAGE;
    for (weft_scalar scalar = WEFT_SCALAR_BOOL; scalar <= WEFT_SCALAR_DOUBLE; scalar++)
        if (strcmp(element, weft_type_name(weft_scalar_type(scalar))) == 0) value.element = scalar;
    if (!value.element && value.kind != WEFT_JS_KIND_IMAGE) fail_at(r, object->text, "its element is not a known type");
    value.as.data = decode_base64(r, data, weft_js_value_size(&value));
    return value;
}

static void set_constants(reading *r, const json *object, weft_error **cause) {
    for (uint64_t i = 0; expect(r, object, JSON_OBJECT, "expected an object") && i < object->count; i++) {
        const json *item = &object->items[i];
        weft_js_value value = item->kind == JSON_LIST     ? read_nested(r, item)
                              : item->kind == JSON_OBJECT ? read_described(r, item)
                                                          : WEFT_JS_VALUE(read_number(r, item));
        if (is_boolean(item)) value.kind = WEFT_JS_KIND_BOOLEAN;
        if (!r->error) weft_js_kernel_set_constant(r->kernel, item->key, &value, cause);
    }
}

// ---- Types ----

static const weft__gpujs_type *read_type(reading *r, const json *name) {
    if (name->kind == JSON_NULL || !expect(r, name, JSON_STRING, "expected the name of a type")) return NULL;
    weft_error *cause = NULL;
    const weft__gpujs_type *type = weft__gpujs_type_named(name->string, &cause);
    fail_with_at(r, name->text, cause);
    return type;
}

static bool expect_types(reading *r, const json *types) {
    return types->kind == JSON_LIST ? !r->error
                                    : expect(r, types, JSON_OBJECT, "expected a list or an object of types");
}

static void set_constant_types(reading *r, const json *object, weft_error **cause) {
    for (uint64_t i = 0; expect(r, object, JSON_OBJECT, "expected an object") && i < object->count; i++) {
        const weft__gpujs_type *type = read_type(r, &object->items[i]);
        weft__gpujs_named *constant =
            r->error ? NULL : weft__gpujs_kernel_constant(r->kernel, object->items[i].key, cause);
        if (constant) constant->type = type;
    }
}

static void set_argument_types(reading *r, const json *types, weft_error **cause) {
    weft_js_kernel *kernel = r->kernel;
    weft__gpujs_kernel_changed(kernel);
    for (uint64_t i = 0; expect_types(r, types) && i < types->count && !*cause; i++) {
        const json *item = &types->items[i];
        const weft__gpujs_type *type = read_type(r, item);
        uint64_t index = item->key ? 0 : i;
        while (item->key && index < kernel->parameter_count && strcmp(kernel->parameters[index].name, item->key) != 0)
            index++;
        if (index < kernel->parameter_count)
            kernel->parameters[index].type = type;
        else if (item->key)
            REFUSE(cause, "%s has no parameter '%s'", kernel->title, item->key);
        else
            REFUSE(cause, "there are %" PRIu64 " types, but %s takes %u", types->count, kernel->title,
                   kernel->parameter_count);
    }
}

static void set_return_type(reading *r, const json *name, weft_error **cause) {
    const weft__gpujs_type *type = read_type(r, name);
    if (type && !weft__gpujs_type_result_components(type)) REFUSE(cause, "a kernel cannot return %s", name->string);
    if (r->error || *cause) return;
    r->kernel->return_type = type;
    weft__gpujs_kernel_changed(r->kernel);
}

// ---- Functions ----

// A source, or an object with one. Its types are only checked, since each call of a helper has its own.
static weft_js_function_desc read_function(reading *r, const json *item) {
    if (item->kind == JSON_STRING) return *WEFT_JS_FUNCTION_DESC(.source = item->string);
    if (!expect(r, item, JSON_OBJECT, "expected a function's source, or an object")) return *WEFT_JS_FUNCTION_DESC();
    const json *result = member(item, "returnType"), *types = member(item, "argumentTypes");
    if (result) read_type(r, result);
    for (uint64_t i = 0; types && expect_types(r, types) && i < types->count; i++) read_type(r, &types->items[i]);
    return *WEFT_JS_FUNCTION_DESC(.source = string_member(r, item, "source"), .name = string_member(r, item, "name"),
                                  .path = string_member(r, item, "path"));
}

static void add_functions(reading *r, const json *list, bool are_native, weft_error **cause) {
    if (list->kind != JSON_OBJECT) expect(r, list, JSON_LIST, "expected a list of functions");
    for (uint64_t i = 0; i < list->count && !r->error; i++) {
        weft_js_function_desc desc = read_function(r, &list->items[i]);
        desc.native = are_native;
        if (!desc.name) desc.name = list->items[i].key;
        if (!r->error) weft_js_kernel_add_function(r->kernel, &desc, cause);
    }
}

static void set_functions(reading *r, const json *list, weft_error **cause) { add_functions(r, list, false, cause); }
static void set_natives(reading *r, const json *list, weft_error **cause) { add_functions(r, list, true, cause); }

static void set_sub_kernels(reading *r, const json *list, weft_error **cause) {
    if (list->kind != JSON_OBJECT) expect(r, list, JSON_LIST, "expected a list or an object of functions");
    for (uint64_t i = 0; i < list->count && !r->error; i++) {
        const json *item = &list->items[i];
        weft_js_function_desc desc = read_function(r, item);
        const char *key = item->kind == JSON_OBJECT && !item->key ? string_member(r, item, "property") : item->key;
        if (!r->error) weft_js_kernel_add_sub_kernel(r->kernel, key, &desc, cause);
    }
}

static void set_injected(reading *r, const json *text, weft_error **cause) {
    if (expect(r, text, JSON_STRING, "expected a string")) weft_js_kernel_inject_native(r->kernel, text->string, cause);
}

// ---- The rest ----

static void set_output(reading *r, const json *value, weft_error **cause) {
    uint32_t size[3] = {0};
    read_size(r, value, size);
    if (!r->error) weft_js_kernel_set_output(r->kernel, size[0], size[1], size[2], cause);
}

static void set_seed(reading *r, const json *value, weft_error **cause) {
    double seed = read_number(r, value);
    if (!r->error) weft_js_kernel_set_random_seed(r->kernel, seed, cause);
}

static void refuse_instance_setting(reading *r, const json *value, weft_error **cause) {
    (void)r;
    REFUSE(cause, "'%s' belongs to the instance: give weft_js_create() a mode, a device or a stream", value->key);
}

static void refuse_canvas(reading *r, const json *value, weft_error **cause) {
    (void)r, (void)value;
    REFUSE(cause, "'canvas' cannot be written in JSON: show a result with weft_js_texture_present()");
}

static void set_option(reading *r, weft__gpujs_option option, const json *value) {
    const char *const *words = weft__gpujs_options[option].words;
    uint32_t number = 0;
    if (option == OPTION_LOOP_CAP) {
        number = read_count(r, value);
    } else if (!words) {
        number = read_number(r, value) != 0;
    } else {
        weft__text message = {0};
        for (uint32_t i = 0; words[i]; i++) {
            if (value->string && strcmp(value->string, words[i]) == 0) number = i + 1;
            weft__text_format(&message, "%s\"%s\"", !i ? "expected " : words[i + 1] ? ", " : " or ", words[i]);
        }
        if (!number) fail_at(r, value->text, weft__text_string(&message));
        weft__text_free(&message);
    }
    if (!r->error) weft__gpujs_kernel_set_option(r->kernel, option, number);
}

static const struct {
    const char *name;
    void (*set)(reading *r, const json *value, weft_error **cause);
} setters[] = {
    {"output", set_output},
    {"dimensions", set_output},
    {"constants", set_constants},
    {"constantTypes", set_constant_types},
    {"argumentTypes", set_argument_types},
    {"returnType", set_return_type},
    {"functions", set_functions},
    {"nativeFunctions", set_natives},
    {"injectedNative", set_injected},
    {"subKernels", set_sub_kernels},
    {"randomSeed", set_seed},
    {"mode", refuse_instance_setting},
    {"canvas", refuse_canvas},
    {"context", refuse_instance_setting},
};

static void apply(reading *r, const json *setting, weft_error **cause) {
    const char *name = strcmp(setting->key, "outputToTexture") == 0 ? "pipeline" : setting->key;
    if (r->is_saved && (strcmp(name, "version") == 0 || strcmp(name, "source") == 0 || strcmp(name, "path") == 0))
        return;
    bool is_given = setting->kind != JSON_NULL;
    for (weft__gpujs_option option = 0; option < OPTION_COUNT; option++) {
        if (strcmp(weft__gpujs_options[option].name, name) != 0) continue;
        if (is_given) set_option(r, option, setting);
        return;
    }
    for (size_t i = 0; i < WEFT__COUNT_OF(setters) && !r->kernel->combined; i++) {
        if (strcmp(setters[i].name, name) != 0) continue;
        if (is_given) setters[i].set(r, setting, cause);
        return;
    }
    REFUSE(cause, "'%.80s' is not a setting of %s", name, r->kernel->combined ? "a combined kernel" : "a kernel");
}

static void apply_all(reading *r, const json *settings) {
    for (uint64_t i = 0; i < settings->count && !r->error; i++) {
        weft_error *cause = NULL;
        apply(r, &settings->items[i], &cause);
        fail_with_at(r, settings->items[i].text, cause);
    }
}

weft_status weft_js_kernel_configure(weft_js_kernel *kernel, const char *settings, weft_error **error) {
    if (!settings && !weft__pending(error)) return weft__fail_null(error, __func__, "settings");
    weft_status status = weft__gpujs_kernel_enter(kernel, __func__, true, error);
    if (status || !settings) return status;
    weft__float_mode mode = weft__float_mode_enter();
    reading r = {.kernel = kernel, .title = "<settings>"};
    json root;
    if (parse(&r, settings, strlen(settings), &root)) apply_all(&r, &root);
    weft__arena_free(&r.arena);
    weft__float_mode_leave(mode);
    return weft__gpujs_leave(kernel->js, r.error, error);
}

static void load(reading *r, weft_js *js, const json *root) {
    const json *version = member(root, "version");
    if (!version) fail_at(r, root->text, "this has no \"version\", so Weft did not save it");
    uint32_t number = read_count(r, version);
    if (number > WEFT__GPUJS_SAVED_VERSION)
        weft__fail(&r->error, WEFT_ERR_UNSUPPORTED, "the saved kernel has version %u, but this Weft reads up to %d",
                   number, WEFT__GPUJS_SAVED_VERSION);
    if (version && !number) fail_at(r, version->text, "versions start at 1");
    const char *source = string_member(r, root, "source"), *path = string_member(r, root, "path");
    if (!source) fail_at(r, root->text, "this has no \"source\"");
    r->kernel = weft__gpujs_kernel_make(js, true, &r->error);
    if (!r->kernel || !source) return;
    weft__gpujs_kernel_set_source(r->kernel, source, strlen(source), path, &r->error);
    apply_all(r, root);
}

weft_js_kernel *weft_js_kernel_from_json(weft_js *js, const char *text, size_t size, weft_error **error) {
    if (weft__gpujs_enter(js, __func__, error)) return NULL;
    weft__float_mode mode = weft__float_mode_enter();
    reading r = {.title = "<saved kernel>", .is_saved = true};
    json root;
    if (!text)
        weft__fail_null(&r.error, __func__, "text");
    else if (parse(&r, text, size ? size : strlen(text), &root))
        load(&r, js, &root);
    weft__arena_free(&r.arena);
    weft__float_mode_leave(mode);
    if (r.error) weft_js_kernel_release(r.kernel);
    return weft__gpujs_leave(js, r.error, error) ? NULL : r.kernel;
}
