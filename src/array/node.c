// The lifetime of arrays. Graphs can be any depth, so nothing here recurses.
#include "array/node.h"

#include "array/husks.h"
#include "base/text.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ANY UINT32_MAX
const weft__array_op_info weft__array_ops[WEFT__ARRAY_OP_COUNT] = {
#define OP(id, name, least, most, class, weight) {name, least, most, WEFT__CLASS_##class, weight},
#include "array/operations.def"
#undef OP
};

// What building gives when memory runs out. It is not counted, and its `error` only marks it as failed.
static weft_array no_memory = {.error = (weft_error *)&no_memory};

weft__family *weft__arrays_lock(uint32_t count, weft_array *const *arrays) {
    for (uint32_t i = 1; i < count; i++) weft__family_join(arrays[0]->family, arrays[i]->family);
    return count ? weft__family_lock(arrays[0]->family) : NULL;
}

static weft__family *head_of(const weft_array *array) { return weft__family_head(array->family); }

uint64_t weft__new_visit(const weft_array *array) { return ++head_of(array)->visits; }

// ---- Views ----

weft__view_path weft__array_path(const weft_array *array) {
    const weft__family *family = head_of(array);
    weft__view_path path = {.found_at = family->visits};
    while (array->is_view && !array->is_destroyed) {
        // A swizzle has the stride of whatever is under it.
        weft__view_path step = {array->operands[0].array, array->offset,
                                array->op == WEFT__ARRAY_VIEW ? array->stride : 0, 0};
        if (array->path.base && array->path.found_at >= family->view_destroyed_at) step = array->path;
        path.offset += step.offset;
        if (!path.stride) path.stride = step.stride;
        array = step.base;
    }
    path.base = (weft_array *)array;
    return path;
}

weft_array *weft__array_base(const weft_array *array) { return weft__array_path(array).base; }

weft__rows weft__array_rows(const weft_array *array) {
    weft__view_path path = weft__array_path(array);
    const weft_array *base = path.base;
    return (weft__rows){base->result.store, base->result.offset + path.offset,
                        path.stride ? path.stride : base->stride};
}

uint64_t weft__array_misalignment(const weft_array *array) {
    enum { WIDEST_ELEMENT = 4 };
    return (array->offset + (array->target ? array->target->buffer->offset : 0)) % WIDEST_ELEMENT;
}

static void find_base(weft_array *view) {
    view->operands[0].array->has_views = true;
    view->path = weft__array_path(view);
}

// ---- Dropping state ----

static void free_later(const weft_array *owner, weft__store *store) {
    if (!store) return;
    weft__family *family = head_of(owner);
    store->next = family->freed;
    family->freed = store;
}

void weft__array_drop_result(weft_array *array) {
    free_later(array, array->result.store);
    array->result.store = NULL;
    array->result_journal = NULL;
    array->is_evaluated = false;
}

void weft__array_drop_inner(weft_array *array, const weft__inner_result *which) {
    for (weft__inner_result **link = &array->inner, *inner; (inner = *link);) {
        if (which && inner != which) {
            link = &inner->next;
            continue;
        }
        *link = inner->next;
        free_later(array, inner->store);
        weft__free(inner);
    }
}

void weft__array_drop_host(weft_array *array) {
    if (array->host && weft__release(&array->host->references)) weft__free(array->host);
    array->host = NULL;
}

static void drop_target(weft_array *array) {
    free_later(array, array->target);
    array->target = NULL;
}

static void drop_everything(weft_array *array) {
    weft__array_drop_result(array);
    weft__array_drop_inner(array, NULL);
    weft__array_drop_host(array);
    drop_target(array);
}

// ---- Holds ----

void weft__array_hold(weft_array *array, weft__hold level) {
    for (weft__hold i = level; i < WEFT__HOLD_NONE; i++) array->holds[i]++;
}

static void weaken(weft_array *array, weft__hold from, weft__hold to) {
    bool fell = false;
    for (weft__hold i = from; i < to; i++) fell |= !--array->holds[i];
    if (!fell || array->is_listed) return;
    array->is_listed = true;
    weft__family *family = head_of(array);
    array->next = family->changed;
    family->changed = array;
}

static void loosen(weft_array *array, weft__hold level) {
    if (array->hold >= level) return;
    for (uint32_t i = 0; i < array->count; i++) weaken(array->operands[i].array, array->hold, level);
    array->hold = level;
}

static void settle(weft__family *family) {
    while (family->changed) {
        weft_array *array = family->changed;
        family->changed = array->next;
        array->is_listed = false;
        if (array->holds[WEFT__HOLD_RESULT]) continue;
        if (array->holds[WEFT__HOLD_RECIPE]) {
            // Only a recomputation can reach it now, so it keeps just what could not be recomputed.
            if (!array->count || array->hold > WEFT__HOLD_RECIPE) continue;
            // That must not write to its target, which may hold another array by then. Views of its bytes rely on the
            // target's layout, so for them the result stays.
            if (!array->target || !array->is_viewed) {
                weft__array_drop_result(array);
                drop_target(array);
            }
            weft__array_drop_inner(array, NULL);
            loosen(array, WEFT__HOLD_RECIPE);
            continue;
        }
        drop_everything(array);
        loosen(array, array->holds[WEFT__HOLD_IDENTITY] ? WEFT__HOLD_IDENTITY : WEFT__HOLD_NONE);
        if (array->holds[WEFT__HOLD_IDENTITY]) continue;
        if (array->owns_operands) weft__free(array->operands);
        weft_row_function_release(array->function);
        weft_error_release(array->error);
        weft__family_release(array->family);
        weft__free(array);
    }
}

void weft__array_relink(weft_array *array, weft__link *links, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) weft__array_hold(links[i].array, WEFT__HOLD_IDENTITY);
    loosen(array, WEFT__HOLD_NONE);
    if (array->owns_operands) weft__free(array->operands);
    array->operands = links;
    array->count = count;
    array->owns_operands = true;
    array->hold = WEFT__HOLD_IDENTITY;
}

void weft__array_let_go(weft_array *array, weft__hold level) {
    weft__family *family = head_of(array);
    bool leaves_husk = level <= WEFT__HOLD_RECIPE && array->holds[WEFT__HOLD_RECIPE] == 1 &&
                       array->holds[WEFT__HOLD_IDENTITY] > 1 && array->count;
    if (leaves_husk) {
        weaken(array, level, WEFT__HOLD_IDENTITY);
        settle(family);
        weft__skip_dead_ancestors(array);
        level = WEFT__HOLD_IDENTITY;
    }
    weaken(array, level, WEFT__HOLD_NONE);
    settle(family);
}

void weft__array_loosen(weft_array *array, weft__hold level) {
    if (array->hold >= level) return;
    weft__family *family = head_of(array);
    loosen(array, level);
    settle(family);
    if (level != WEFT__HOLD_IDENTITY || !array->count) return;
    weft__skip_dead_ancestors(array);
    settle(family);
}

void weft__array_destroy(weft_array *array) {
    if (array->is_view && array->has_views) head_of(array)->view_destroyed_at = weft__new_visit(array);
    array->is_destroyed = true;
    drop_everything(array);
    weft__array_loosen(array, WEFT__HOLD_IDENTITY);
}

void weft_array_retain(weft_array *array) {
    if (!array || array == &no_memory) return;
    weft__family *family = weft__family_lock(array->family);
    weft__array_hold(array, WEFT__HOLD_HANDLE);
    weft__family_unlock(family);
}

void weft_array_release(weft_array *array) {
    if (!array || array == &no_memory) return;
    weft__family *family = weft__family_lock(array->family);
    weft__array_let_go(array, WEFT__HOLD_HANDLE);
    weft__family_unlock(family);
}

void weft_array_destroy(weft_array *array) {
    if (!array || array->error) return;
    weft__family *family = weft__family_lock(array->family);
    weft__array_destroy(array);
    weft__family_unlock(family);
}

// ---- Building ----

// The operands, the payload and the label follow the array. With no `relative`, it starts a family.
static weft_array *allocate(const weft_array *shape, uint32_t count, const weft_array *relative) {
    size_t label_size = shape->label ? strlen(shape->label) + 1 : 0;
    weft_array *array = weft__allocate(sizeof *array + count * sizeof(weft__link) + shape->payload_size + label_size);
    if (!array) return NULL;
    memcpy(array, shape, offsetof(weft_array, holds));
    array->family = relative ? head_of(relative) : weft__family_create();
    if (!array->family) {
        weft__free(array);
        return NULL;
    }
    if (relative) weft__retain(&array->family->references);
    array->count = count;
    array->operands = (weft__link *)(array + 1);
    array->payload = array->operands + count;
    if (shape->payload_size) memcpy(array->payload, shape->payload, shape->payload_size);
    if (label_size) array->label = memcpy((char *)array->payload + shape->payload_size, shape->label, label_size);
    array->offset = shape->offset;
    array->stride = shape->stride ? shape->stride : weft__row_bytes(shape);
    array->hold = WEFT__HOLD_RESULT;
    weft_row_function_retain(array->function);
    weft__array_hold(array, WEFT__HOLD_HANDLE);
    return array;
}

weft_array *weft__array_make(const weft_array *shape, uint64_t length, uint32_t count, weft_array *const *operands) {
    if (shape->size > WEFT__MOST_ELEMENTS || length > WEFT__MOST_ELEMENTS / shape->size)
        return weft__array_refuse(
            WEFT_ERR_LIMIT, "%s: %" PRIu64 " rows of %u lanes are past the limit of 2^31 - 1 elements: use chunks",
            weft__array_ops[shape->op].name, length, shape->size);
    weft_array *array = allocate(shape, count, count ? operands[0] : NULL);
    if (!array) return &no_memory;
    array->length = (uint32_t)length;
    if (!count) return array;
    bool is_arithmetic = weft__is_arithmetic(array->op);
    array->is_uniform = is_arithmetic;
    weft__family *family = weft__arrays_lock(count, operands);
    for (uint32_t i = 0; i < count; i++) {
        weft_array *operand = operands[i];
        bool is_inner = is_arithmetic && weft__is_arithmetic(operand->op) && !operand->is_sealed;
        array->is_uniform &= is_inner ? operand->is_uniform : operand->size == 1 && operand->op != WEFT__ARRAY_LIST;
        array->operands[i] = (weft__link){operand, is_inner};
        weft__array_hold(operand, WEFT__HOLD_RESULT);
    }
    if (array->is_view) find_base(array);
    weft__family_unlock(family);
    return array;
}

weft_array *weft__array_remake(const weft_array *original, weft_array *const *operands) {
    weft_array *array = allocate(original, original->count, original);
    if (!array) return NULL;
    array->is_viewed = original->is_viewed;
    if (original->target) array->offset = original->is_viewed ? weft__array_misalignment(original) : 0;
    if (original->target && !original->is_viewed) array->stride = weft__row_bytes(array);
    if ((array->host = original->host)) weft__retain(&array->host->references);
    for (uint32_t i = 0; i < array->count; i++) {
        array->operands[i] = (weft__link){operands[i], original->operands[i].is_inner};
        weft__array_hold(operands[i], WEFT__HOLD_RESULT);
    }
    if (array->is_view) find_base(array);
    return array;
}

weft_array *weft__array_failed(weft_error *cause) {
    weft_array *array = cause ? allocate(&(weft_array){.error = cause}, 0, NULL) : NULL;
    if (!array) weft_error_release(cause);
    return array ? array : &no_memory;
}

weft_array *weft__array_refuse(weft_status status, const char *format, ...) {
    weft__text text = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&text, format, arguments);
    va_end(arguments);
    weft_error *cause = NULL;
    if (!text.failed) weft__fail(&cause, status, "%s", weft__text_string(&text));
    weft__text_free(&text);
    return weft__array_failed(cause);
}

weft__array_title weft__title_of(const weft_array *array) {
    weft__array_title title;
    char shape[80];
    const char *type = array->is_doubles ? "float64" : weft_dtype_name(array->dtype);
    const char *normalized = array->is_normalized ? "normalized " : "";
    uint32_t size = array->is_doubles ? array->size / 2 : array->size;
    if (array->is_constant)
        snprintf(shape, sizeof shape, "a constant row of %u %s%s", size, normalized, type);
    else
        snprintf(shape, sizeof shape, "%u x %u %s%s", array->length, size, normalized, type);
    if (array->label)
        snprintf(title.text, sizeof title.text, "'%.64s' (%s)", array->label, shape);
    else if (array->op == WEFT__ARRAY_NUMBER)
        snprintf(title.text, sizeof title.text, "the number %.10g", *(const double *)array->payload);
    else if (array->op == WEFT__ARRAY_LIST)
        snprintf(title.text, sizeof title.text, "a list of %u", size);
    else if (weft__array_ops[array->op].class == WEFT__CLASS_LEAF)
        snprintf(title.text, sizeof title.text, "an unnamed array (%s)", shape);
    else
        snprintf(title.text, sizeof title.text, "the result of %s (%s)", weft__array_ops[array->op].name, shape);
    return title;
}

// ---- Queries ----

weft_status weft_array_check(const weft_array *array, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!array) return weft__fail_null(error, __func__, "array");
    if (array == &no_memory) return weft__fail_memory(error);
    weft_error_retain(array->error);
    return weft__fail_with(error, array->error);
}

weft_dtype weft_array_dtype(const weft_array *array) { return array ? array->dtype : WEFT_DTYPE_DEFAULT; }
uint32_t weft_array_size(const weft_array *array) { return array ? array->size : 0; }
uint64_t weft_array_length(const weft_array *array) { return array ? array->length : 0; }

weft_array_flags weft_array_get_flags(const weft_array *array) {
    if (!array) return 0;
    return (array->is_normalized ? WEFT_ARRAY_NORMALIZED : 0) | (array->is_constant ? WEFT_ARRAY_CONSTANT : 0);
}

const char *weft_array_format(const weft_array *array) {
    return array ? weft__format_name(array->dtype, array->size, array->is_normalized) : NULL;
}

weft_bool weft_array_is_evaluated(const weft_array *array) {
    if (!array || array->error) return false;
    weft__family *family = weft__family_lock(array->family);
    bool is_evaluated = weft__array_base(array)->is_evaluated;
    weft__family_unlock(family);
    return is_evaluated;
}

weft_bool weft_array_is_destroyed(const weft_array *array) {
    if (!array || array->error) return false;
    weft__family *family = weft__family_lock(array->family);
    bool is_destroyed = array->is_destroyed;
    weft__family_unlock(family);
    return is_destroyed;
}
