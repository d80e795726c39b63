// Expression trees, and building them without text.
#include "array/expression.h"

#include "base/text.h"
#include "runtime/runtime.h"

#include <string.h>

weft_expression *weft_expression_create(weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft_expression *expression = weft__allocate(sizeof *expression);
    if (expression)
        weft__references_init(&expression->references);
    else
        weft__fail_memory(error);
    return expression;
}

void weft_expression_retain(weft_expression *expression) {
    if (expression) weft__retain(&expression->references);
}

void weft_expression_release(weft_expression *expression) {
    if (!expression || !weft__release(&expression->references)) return;
    weft__arena_free(&expression->arena);
    weft__free(expression);
}

weft_term weft_expression_root(const weft_expression *expression) { return expression ? expression->terms.count : 0; }

bool weft__expression_append(weft_expression *expression, weft__term term, size_t text_length) {
    weft__arena *arena = &expression->arena;
    term.text = weft__arena_string(arena, term.text, text_length);
    if (term.count) term.arguments = weft__arena_copy(arena, term.arguments, term.count * sizeof(uint32_t));
    return term.text && (term.arguments || !term.count) && WEFT__PUSH(arena, expression->terms, term);
}

// `arguments` are public ids, which count from 1.
static weft_term add(const char *call, weft_expression *expression, weft__term term, const weft_term *arguments,
                     weft_error **error) {
    if (weft__pending(error)) return 0;
    if (!expression || !term.text || (term.count && !arguments)) {
        weft__fail_null(error, call, !expression ? "expression" : !term.text ? "text" : "arguments");
        return 0;
    }
    for (uint32_t i = 0; i < term.count; i++)
        if (!arguments[i] || arguments[i] > expression->terms.count) {
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s was given term %u, but the expression has terms 1 to %u",
                       call, arguments[i], expression->terms.count);
            return 0;
        }
    uint32_t *indices = weft__allocate(term.count * sizeof *indices);
    for (uint32_t i = 0; indices && i < term.count; i++) indices[i] = arguments[i] - 1;
    term.arguments = term.count ? indices : NULL;
    bool added = indices && weft__expression_append(expression, term, strlen(term.text));
    weft__free(indices);
    if (!added) weft__fail_memory(error);
    return added ? expression->terms.count : 0;
}

weft_term weft_expression_name(weft_expression *expression, const char *name, weft_error **error) {
    return add(__func__, expression, (weft__term){.kind = WEFT__TERM_NAME, .text = name}, NULL, error);
}

weft_term weft_expression_number(weft_expression *expression, double value, weft_error **error) {
    return add(__func__, expression, (weft__term){.kind = WEFT__TERM_NUMBER, .text = "", .number = value}, NULL, error);
}

weft_term weft_expression_call(weft_expression *expression, const char *function, uint32_t count,
                               const weft_term *arguments, weft_error **error) {
    weft__term term = {.kind = WEFT__TERM_CALL, .text = function, .count = count};
    return add(__func__, expression, term, arguments, error);
}

weft_term weft_expression_swizzle(weft_expression *expression, weft_term term, const char *lanes, weft_error **error) {
    return add(__func__, expression, (weft__term){.kind = WEFT__TERM_SWIZZLE, .text = lanes, .count = 1}, &term, error);
}

// `moved` is non-zero for the terms that are needed, and becomes their new indices.
static bool copy_needed(weft_expression *to, const weft_expression *from, uint32_t *moved) {
    if (from->source && !(to->source = weft__arena_duplicate(&to->arena, from->source))) return false;
    for (uint32_t i = 0; i < from->terms.count; i++) {
        if (!moved[i]) continue;
        weft__term term = from->terms.items[i];
        if (!weft__expression_append(to, term, strlen(term.text))) return false;
        moved[i] = to->terms.count - 1;
        uint32_t *arguments = (uint32_t *)to->terms.items[moved[i]].arguments;
        for (uint32_t k = 0; k < term.count; k++) arguments[k] = moved[arguments[k]];
    }
    return true;
}

weft_expression *weft__expression_prune(const weft_expression *expression, weft_error **error) {
    weft_expression *pruned = weft_expression_create(error);
    if (!pruned) return NULL;
    uint32_t count = expression->terms.count, *needed = weft__allocate(count * sizeof *needed);
    if (needed) {
        needed[count - 1] = 1;
        for (uint32_t i = count; i-- > 0;) {
            const weft__term *term = &expression->terms.items[i];
            for (uint32_t k = 0; needed[i] && k < term->count; k++) needed[term->arguments[k]] = 1;
        }
    }
    bool copied = needed && copy_needed(pruned, expression, needed);
    weft__free(needed);
    if (copied) return pruned;
    weft_expression_release(pruned);
    weft__fail_memory(error);
    return NULL;
}

weft_status weft__fail_at_term(weft_error **error, weft_status status, const char *label,
                               const weft_expression *expression, const weft__term *term, const char *format, ...) {
    weft__text message = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&message, format, arguments);
    va_end(arguments);
    if (message.failed) {
        status = weft__fail_memory(error);
    } else if (term->line) {
        weft__place place = {label, expression->source, strlen(expression->source), term->line, term->column};
        status = weft__fail_at(error, status, place, weft__text_string(&message));
    } else {
        status = weft__fail(error, status, "%s: error: %s", label, weft__text_string(&message));
    }
    weft__text_free(&message);
    return status;
}

uint32_t weft__swizzle_lanes(const char *text, uint32_t lanes[4]) {
    static const char letters[] = "xyzw";
    uint32_t count = 0;
    for (; text[count]; count++) {
        const char *letter = strchr(letters, text[count]);
        if (!letter || count == 4) return 0;
        lanes[count] = (uint32_t)(letter - letters);
    }
    return count;
}
